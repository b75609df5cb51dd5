//! One namespace's part of a joined watch, as a stream of its events.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use http_body_util::BodyExt;
use serde::Deserialize;
use tokio::time::sleep;

use super::Join;
use crate::{
    cluster::upstream::Body,
    domain::values::names::NamespaceName,
    gateway::{call::Target, reply::Refusal},
};

/// An object is at most 3 MiB as it is sent, and more with its defaults and managers.
const LONGEST_EVENT: usize = 16 << 20;
/// A namespace that is forbidden is asked about again after this long, and then ever more rarely.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Its last signal is always `Ended`.
pub type Part = BoxStream<'static, (NamespaceName, Signal)>;

/// The parts of one watch that the API server has allowed.
#[derive(Clone, Default)]
pub struct OpenParts(Arc<Mutex<Vec<Target>>>);

impl OpenParts {
    fn add(&self, part: Target) {
        self.0.lock().expect("no holder panics").push(part);
    }

    /// Those whose namespace is wanted.
    pub fn within(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Target> {
        let all = self.0.lock().expect("no holder panics");
        all.iter().filter(|part| is_wanted(&part.namespace)).cloned().collect()
    }
}

pub enum Signal {
    /// It has started late, from the objects that are there.
    Started,
    /// With its newline.
    Line(Bytes),
    Ended,
}

/// What a proxy needs to know of an event.
#[derive(Deserialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub sort: EventType,
    pub object: Subject,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum EventType {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subject {
    pub api_version: String,
    pub kind: String,
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    resource_version: String,
}

impl Subject {
    pub fn revision(&self) -> Option<u64> {
        self.metadata.resource_version.parse().ok()
    }
}

/// Without a revision, it starts with an event for each object that is there.
pub async fn open(
    join: &Join,
    namespace: &NamespaceName,
    from: Option<u64>,
) -> Result<Body, Refusal> {
    let (path, mut query) = join.part(namespace);
    query = query.with("watch", true).with("allowWatchBookmarks", from.is_some());
    // Over an old etcd, an API server fails a watch with no version, or from 0 with bookmarks.
    query = query.with("resourceVersion", from.unwrap_or(0));
    if let Some(seconds) = join.timeout_seconds() {
        query = query.with("timeoutSeconds", seconds);
    }
    let body = join.agent.get(&path, &query, &join.accept).await?;
    if let Some(open_parts) = &join.open_parts {
        open_parts.add(join.target_in(namespace));
    }
    Ok(body)
}

pub fn of_open(namespace: NamespaceName, body: Body) -> Part {
    named(namespace, lines(body))
}

/// For a namespace that is new to the client. It waits for as long as that is forbidden.
pub fn late(join: Arc<Join>, namespace: NamespaceName) -> Part {
    let name = namespace.clone();
    let opened = Box::pin(async move { open_once_allowed(&join, &name).await });
    let signals = stream::once(opened).flat_map(|opened| match opened {
        Ok(body) => stream::iter([Signal::Started]).chain(lines(body)).boxed(),
        Err(_) => stream::empty().boxed(),
    });
    named(namespace, signals.boxed())
}

async fn open_once_allowed(join: &Join, namespace: &NamespaceName) -> Result<Body, Refusal> {
    let target = join.target_in(namespace);
    let mut pause = FIRST_PAUSE;
    loop {
        if join.agent.may(&target).await? {
            match open(join, namespace, None).await {
                Err(refusal) if refusal.is_forbidden() => {}
                other => return other,
            }
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

fn named(namespace: NamespaceName, signals: BoxStream<'static, Signal>) -> Part {
    let all = signals.chain(stream::iter([Signal::Ended]));
    all.map(move |signal| (namespace.clone(), signal)).boxed()
}

/// It ends at a fault, and drops a line that was cut short. A quiet watch holds no buffer.
fn lines(body: Body) -> BoxStream<'static, Signal> {
    let start = (body.into_data_stream(), Bytes::new());
    let next_line = stream::unfold(start, async |(mut chunks, mut unread): (_, Bytes)| {
        let mut line = Vec::new();
        while line.len() <= LONGEST_EVENT {
            if let Some(end) = memchr::memchr(b'\n', &unread) {
                line.extend_from_slice(&unread.split_to(end + 1));
                if unread.is_empty() {
                    // Even an empty slice would keep the connection's buffer alive.
                    unread = Bytes::new();
                }
                return Some((Signal::Line(line.into()), (chunks, unread)));
            }
            line.extend_from_slice(&unread);
            unread = chunks.try_next().await.ok()??;
        }
        None
    });
    next_line.boxed()
}
