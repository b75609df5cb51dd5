//! Streams one page of a joined list. Every namespace is read at the revision of the first.
//!
//! A namespace that answers 403 is left out. Any other failure fails the list, because a client
//! takes what a list lacks for deleted.

use std::collections::{BTreeSet, VecDeque};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::{Bytes, BytesMut};
use futures::{StreamExt, TryStreamExt, future::join_all, stream};
use http::HeaderValue;
use http_body_util::BodyExt;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Join, Namespaces,
    scanner::Scanner,
    version::{Version, mark_of},
};
use crate::{
    cluster::upstream::Body,
    domain::{denials::audit::UNFILED, manifest::text},
    gateway::{
        agent::{ANSWER_WITHIN, in_time},
        reply::{LONGEST_STATUS, Refusal, Reply, json_reply, read_whole, streamed, whole},
    },
};

pub const AT_ONCE: usize = 8;
/// A failure within this much is answered with its status. A later one cuts the reply off.
const HELD_BACK: usize = 256 << 10;
/// A revision means just that one only in a call that has a limit.
const NO_LIMIT: usize = 1_000_000_000;
const METADATA_ONLY: HeaderValue = HeaderValue::from_static(
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
);

/// Where a list goes on. The client holds it, as `continue`.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// The mark of the namespaces that the indices below are into.
    granted: u64,
    /// None for an API without versions, such as that of metrics.
    revision: Option<u64>,
    forbidden: BTreeSet<usize>,
    next: usize,
    /// The API server's own `continue` within that namespace.
    within: String,
}

struct Page {
    join: Join,
    namespaces: Namespaces,
    cursor: Cursor,
    /// Only the first page may find a namespace forbidden, since its version says which are.
    is_first: bool,
    /// How many more items fit.
    room: usize,
    /// How many have been read of the present namespace.
    count_here: usize,
    /// How many the next namespace is likely to have, by the last few.
    guess: usize,
    /// The answers for the namespaces from `cursor.next` on, unread.
    ahead: VecDeque<Option<Result<Body, Refusal>>>,
    reading: Option<(Body, Scanner)>,
    /// The first answer, without its items.
    head: Option<Map<String, Value>>,
    first_refusal: Option<Refusal>,
    has_items: bool,
    is_over: bool,
}

pub async fn answer(join: Join, namespaces: Namespaces) -> Result<Reply, Refusal> {
    let mut page = Box::new(Page::new(join, namespaces)?);
    let mut start = BytesMut::new();
    while start.len() < HELD_BACK {
        match page.next_chunk().await? {
            Some(chunk) => start.extend(chunk),
            None => return Ok(json_reply(whole(start))),
        }
    }
    let rest = stream::try_unfold(page, async |mut page| {
        Ok::<_, Refusal>(page.next_chunk().await?.map(|chunk| (chunk, page)))
    });
    Ok(json_reply(streamed(stream::iter([Ok(start.freeze())]).chain(rest).err_into())))
}

impl Cursor {
    fn decode(text: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok()
    }

    fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(json!(self).to_string())
    }
}

impl Page {
    fn new(join: Join, namespaces: Namespaces) -> Result<Self, Refusal> {
        let granted = mark_of(namespaces.iter());
        let given = join.query.get("continue");
        let is_first = given.is_empty();
        let cursor = if is_first {
            Cursor { granted, revision: exact_revision(&join), ..Cursor::default() }
        } else {
            let cursor = Cursor::decode(given).filter(|cursor| cursor.granted == granted);
            cursor.ok_or_else(changed)?
        };
        Ok(Self {
            room: join.limit()?.unwrap_or(NO_LIMIT),
            join,
            namespaces,
            cursor,
            is_first,
            count_here: 0,
            guess: 0,
            ahead: VecDeque::new(),
            reading: None,
            head: None,
            first_refusal: None,
            has_items: false,
            is_over: false,
        })
    }

    async fn next_chunk(&mut self) -> Result<Option<Bytes>, Refusal> {
        while !self.is_over {
            if self.reading.is_some() {
                if let Some(items) = self.read_on().await? {
                    return Ok(Some(items));
                }
            } else if let Some(answer) = self.ahead.pop_front() {
                self.begin_namespace(answer)?;
            } else if self.has_more() && self.room > 0 {
                self.ask_ahead().await;
            } else {
                self.is_over = true;
                return self.ending().await.map(Some);
            }
        }
        Ok(None)
    }

    fn has_more(&self) -> bool {
        self.cursor.next < self.namespaces.len()
    }

    /// Asks as many namespaces at once as are likely to fit. They share the room, so that the page
    /// cannot overflow.
    async fn ask_ahead(&mut self) {
        let likely_to_fit = self.room / (self.guess + self.guess / 4 + 1);
        // The first answer gives the revision for the rest.
        let goes_alone = self.head.is_none() || !self.cursor.within.is_empty();
        let count = if goes_alone { 1 } else { likely_to_fit.clamp(1, AT_ONCE) };
        let indices = self.cursor.next..self.namespaces.len().min(self.cursor.next + count);
        let limit = self.room / indices.len();
        let (join, cursor, namespaces) = (&self.join, &self.cursor, &self.namespaces);
        let ask = |index: usize| async move {
            if cursor.forbidden.contains(&index) {
                return None;
            }
            let (path, mut query) = join.part(&namespaces[index]);
            query = query.with("limit", limit);
            if index == cursor.next && !cursor.within.is_empty() {
                query = query.with("continue", &cursor.within);
            } else if let Some(revision) = cursor.revision {
                query = query.with("resourceVersion", revision);
            }
            Some(join.agent.get(&path, &query, &join.accept).await)
        };
        self.ahead = join_all(indices.map(ask)).await.into();
    }

    /// `answer` is none for a namespace that an earlier page found forbidden.
    fn begin_namespace(&mut self, answer: Option<Result<Body, Refusal>>) -> Result<(), Refusal> {
        match answer {
            Some(Ok(body)) => self.reading = Some((body, Scanner::default())),
            Some(Err(refusal)) if !refusal.is_forbidden() => return Err(refusal),
            Some(Err(_)) if !self.is_first || !self.cursor.within.is_empty() => {
                return Err(changed());
            }
            Some(Err(refusal)) => {
                self.first_refusal.get_or_insert(refusal);
                self.cursor.forbidden.insert(self.cursor.next);
                self.cursor.next += 1;
            }
            None => self.cursor.next += 1,
        }
        Ok(())
    }

    /// Reads one chunk of the present namespace's answer, and returns the items in it, if any.
    async fn read_on(&mut self) -> Result<Option<Bytes>, Refusal> {
        let Some((mut body, mut scanner)) = self.reading.take() else { return Ok(None) };
        let frame = async { body.frame().await.transpose().map_err(Refusal::cut_short) };
        let Some(frame) = in_time(ANSWER_WITHIN, frame).await? else {
            return self.end_namespace(scanner).map(|()| None);
        };
        let is_first_here = scanner.count == 0;
        let mut items = scanner.push(&frame.into_data().unwrap_or_default())?;
        if is_first_here && !items.is_empty() {
            let lead =
                if self.has_items { ",".into() } else { opening(scanner.key.unwrap_or("items")) };
            items = [lead.as_bytes(), &items].concat().into();
            self.has_items = true;
        }
        self.reading = Some((body, scanner));
        Ok(Some(items).filter(|items| !items.is_empty()))
    }

    fn end_namespace(&mut self, scanner: Scanner) -> Result<(), Refusal> {
        self.room = self.room.saturating_sub(scanner.count);
        self.count_here += scanner.count;
        let head = scanner.finish()?;
        let metadata = head.get("metadata").unwrap_or(&Value::Null);
        self.cursor.revision =
            self.cursor.revision.or(text(&metadata["resourceVersion"]).parse().ok());
        self.cursor.within = text(&metadata["continue"]).into();
        if self.cursor.within.is_empty() {
            self.cursor.next += 1;
            self.guess = std::mem::take(&mut self.count_here).max(self.guess / 2);
        } else {
            // The rest of this namespace comes first, and may take the others' room.
            self.ahead.clear();
        }
        self.head.get_or_insert(head);
        Ok(())
    }

    /// The metadata comes after the items, because only now is it known.
    async fn ending(&mut self) -> Result<Bytes, Refusal> {
        let Some(mut head) = self.head.take() else {
            return Err(self.first_refusal.take().unwrap_or_else(changed));
        };
        if self.is_first {
            self.find_the_other_forbidden().await?;
        }
        while self.cursor.forbidden.contains(&self.cursor.next) {
            self.cursor.next += 1;
        }
        let mut metadata = json!({});
        if let Some(revision) = self.cursor.revision {
            let all = self.namespaces.iter().enumerate();
            let covered = all.filter(|(index, _)| !self.cursor.forbidden.contains(index));
            let mark = mark_of(covered.map(|(_, namespace)| namespace));
            metadata["resourceVersion"] = Version { revision, mark }.to_string().into();
        }
        if self.has_more() {
            metadata["continue"] = self.cursor.encode().into();
        }
        head.insert("metadata".into(), metadata);
        let key =
            if head.get("kind").is_some_and(|kind| kind == "Table") { "rows" } else { "items" };
        let lead = if self.has_items { String::new() } else { opening(key) };
        let fields = Value::from(head).to_string();
        Ok(format!("{lead}],{}\n", &fields[1..]).into())
    }

    /// Clients watch from the version of the first page, so that must know of the later ones.
    async fn find_the_other_forbidden(&mut self) -> Result<(), Refusal> {
        let unasked = self.cursor.next + usize::from(!self.cursor.within.is_empty());
        let (join, namespaces) = (&self.join, &self.namespaces);
        let probe = |index: usize| async move {
            let (path, query) = join.part(&namespaces[index]);
            let query = query.only(&["fieldSelector", UNFILED]).with("limit", 1);
            match join.agent.get(&path, &query, &METADATA_ONLY).await {
                Ok(body) => {
                    // A connection is used again only once its reply is read.
                    let _read = in_time(ANSWER_WITHIN, read_whole(body, LONGEST_STATUS)).await;
                    Ok(None)
                }
                Err(refusal) if refusal.is_forbidden() => Ok(Some(index)),
                Err(refusal) => Err(refusal),
            }
        };
        let probes = stream::iter(unasked..namespaces.len()).map(probe).buffer_unordered(AT_ONCE);
        let forbidden: Vec<_> = probes.try_collect().await?;
        self.cursor.forbidden.extend(forbidden.into_iter().flatten());
        Ok(())
    }
}

/// Any other list is read at the latest revision, which is never older than what was asked for.
fn exact_revision(join: &Join) -> Option<u64> {
    if join.query.get("resourceVersionMatch") != "Exact" {
        return None;
    }
    let given = join.query.get("resourceVersion");
    Version::parse(given).map(|version| version.revision).or(given.parse().ok())
}

fn opening(key: &str) -> String {
    format!("{{\"{key}\":[")
}

pub fn changed() -> Refusal {
    Refusal::expired("your namespaces have changed since the list was read")
}
