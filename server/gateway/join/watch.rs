//! Joins the watches of several namespaces into one.
//!
//! A namespace that is added, or no longer forbidden, joins in with an event for each of its
//! objects. One that is taken away ends the watch with 410. Bookmarks let a client go on from where
//! each namespace stood.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use futures::{
    StreamExt,
    stream::{self, BoxStream, SelectAll},
};
use http::StatusCode;
use serde_json::json;
use tokio::time::{Instant, sleep_until};

use super::{
    Join, Namespaces, Way,
    list::{AT_ONCE, changed},
    namespaces::Snapshot,
    selectors::Selector,
    too_many,
    version::{Checkpoint, Version, mark_of},
    watch_part::{self, Event, EventType, Part, Signal, Subject},
};
use crate::{
    domain::{operators::sidecar::MOST_NAMESPACES, values::names::NamespaceName},
    gateway::{
        call::Target,
        reply::{Refusal, Reply, json_reply, streamed},
    },
};

/// An API server ends every watch within an hour.
const LONGEST_SECONDS: u64 = 3600;
/// Once one namespace's watch has ended, the others get this long for their last bookmarks.
const DRAIN: Duration = Duration::from_secs(1);
const BOOKMARK_AFTER_EVENT: Duration = Duration::from_secs(1);
const BOOKMARK_IN_QUIET: Duration = Duration::from_secs(30);

/// What the client has already.
enum Start {
    Nothing,
    List(Version),
    Bookmark(Arc<Checkpoint>),
}

struct Watch {
    join: Arc<Join>,
    changes: BoxStream<'static, Namespaces>,
    /// With those that are forbidden for now.
    namespaces: BTreeSet<NamespaceName>,
    parts: SelectAll<Part>,
    /// Of each namespace that has started: the revision up to which the client has its events. The
    /// objects that are there come in no order, so for one that started with those it is unknown.
    positions: BTreeMap<NamespaceName, Option<u64>>,
    /// Of Namespaces by name: the revision of each that the client has listed.
    listed: BTreeMap<NamespaceName, u64>,
    /// The last event's, whose kind a bookmark must have.
    subject: Option<Subject>,
    last_bookmark: Option<Version>,
    bookmark_due: Option<Instant>,
    deadline: Instant,
    is_over: bool,
}

pub async fn open(
    join: Join,
    namespaces: Namespaces,
    changes: BoxStream<'static, Namespaces>,
) -> Result<Reply, Refusal> {
    let start = Start::of(&join)?;
    let lifetime = Duration::from_secs(join.timeout_seconds().unwrap_or(LONGEST_SECONDS));
    let mut watch = Box::new(Watch {
        namespaces: join.selected(&namespaces)?,
        join: join.into(),
        changes,
        parts: SelectAll::new(),
        positions: BTreeMap::new(),
        listed: BTreeMap::new(),
        subject: None,
        last_bookmark: None,
        bookmark_due: None,
        deadline: Instant::now() + lifetime + DRAIN,
        is_over: false,
    });
    let refused = watch.open_parts(&start).await?;
    if !watch.continues(&start, &namespaces).await? {
        return Err(watch.join.why_not(refused).await?);
    }
    let lines =
        stream::unfold(watch, async |mut watch| Some((Ok(watch.next_line().await?), watch)));
    Ok(json_reply(streamed(lines)))
}

impl Join {
    pub(super) fn timeout_seconds(&self) -> Option<u64> {
        let seconds: u64 = self.query.get("timeoutSeconds").parse().ok()?;
        (seconds > 0).then_some(seconds.min(LONGEST_SECONDS))
    }

    /// Listing again would not help a caller who may list a namespace and not watch it.
    async fn why_not(&self, refused: Vec<(NamespaceName, Refusal)>) -> Result<Refusal, Refusal> {
        for (namespace, refusal) in refused {
            let target = Target { namespace: namespace.to_string(), ..self.target.clone() };
            if self.agent.may_list(&target).await? {
                return Ok(refusal);
            }
        }
        Ok(changed())
    }

    /// A watch by name takes no selector of fields, so one of names chooses among the namespaces.
    fn selected(&self, namespaces: &[NamespaceName]) -> Result<BTreeSet<NamespaceName>, Refusal> {
        let mut selected: BTreeSet<_> = namespaces.iter().cloned().collect();
        if self.way == Way::ByName {
            let fields = Selector::of_fields(self.query.get("fieldSelector"), &["metadata.name"])?;
            selected.retain(|name| fields.matches(&json!({"metadata.name": name})));
        }
        Ok(selected)
    }
}

impl Start {
    fn of(join: &Join) -> Result<Self, Refusal> {
        if join.query.flag("sendInitialEvents") {
            let why = "sendInitialEvents is not supported across namespaces: list, and then watch";
            return Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, why));
        }
        let given = join.query.get("resourceVersion");
        if matches!(given, "" | "0") {
            return Ok(Self::Nothing);
        }
        let unknown = || Refusal::expired("it does not say where each namespace stands");
        let version = Version::parse(given).ok_or_else(unknown)?;
        Ok(join.agent.backend.checkpoints.get(version).map_or(Self::List(version), Self::Bookmark))
    }

    fn position(&self, namespace: &NamespaceName, way: Way) -> Option<u64> {
        match self {
            Self::Nothing => None,
            Self::List(version) => Some(version.revision).filter(|_| way != Way::ByName),
            Self::Bookmark(checkpoint) => checkpoint.position(namespace),
        }
    }
}

impl Watch {
    /// Returns the namespaces that are forbidden, unless all are.
    async fn open_parts(
        &mut self,
        start: &Start,
    ) -> Result<Vec<(NamespaceName, Refusal)>, Refusal> {
        let join = &self.join;
        let open = |namespace: NamespaceName| async move {
            let position = start.position(&namespace, join.way);
            (watch_part::open(join, &namespace, position).await, namespace, position)
        };
        let mut answers = stream::iter(self.namespaces.clone()).map(open).buffer_unordered(AT_ONCE);
        let mut refused = Vec::new();
        while let Some((answer, namespace, position)) = answers.next().await {
            match answer {
                Ok(body) => {
                    self.positions.insert(namespace.clone(), position);
                    self.parts.push(watch_part::of_open(namespace, body));
                }
                Err(refusal) if refusal.is_forbidden() => {
                    refused.push((namespace.clone(), refusal));
                    self.parts.push(watch_part::late(join.clone(), namespace));
                }
                Err(refusal) => return Err(refusal),
            }
        }
        match refused.first() {
            Some((_, refusal)) if self.positions.is_empty() => Err(refusal.clone()),
            Some(_) | None => Ok(refused),
        }
    }

    /// Whether the watches that are open cover what the client has.
    async fn continues(&mut self, start: &Start, all: &[NamespaceName]) -> Result<bool, Refusal> {
        Ok(match start {
            Start::Nothing => true,
            // They are read after their watches have opened, so no change falls between.
            Start::List(version) if self.join.way == Way::ByName => {
                let now = Snapshot::take(&self.join, all).await?;
                self.listed = now.revisions().map(|(name, at)| (name.clone(), at)).collect();
                let are_watched = self.listed.keys().all(|name| self.positions.contains_key(name));
                now.version() == *version && are_watched
            }
            Start::List(version) => mark_of(self.positions.keys()) == version.mark,
            Start::Bookmark(checkpoint) => {
                self.positions.values().flatten().count() == checkpoint.namespace_count()
            }
        })
    }

    async fn next_line(&mut self) -> Option<Bytes> {
        while !self.is_over {
            let alarm = self.bookmark_due.map_or(self.deadline, |due| due.min(self.deadline));
            let line = tokio::select! {
                biased;
                namespaces = self.changes.next() => match namespaces {
                    Some(namespaces) => self.follow(&namespaces).err().map(|it| self.fail(&it)),
                    None => self.close(),
                },
                () = sleep_until(alarm) => {
                    if alarm == self.deadline { self.close() } else { self.bookmark() }
                }
                Some((namespace, signal)) = self.parts.next() => self.take(namespace, signal),
            };
            if line.is_some() {
                return line;
            }
        }
        None
    }

    fn follow(&mut self, namespaces: &[NamespaceName]) -> Result<(), Refusal> {
        if namespaces.len() > MOST_NAMESPACES {
            return Err(too_many());
        }
        let namespaces = self.join.selected(namespaces)?;
        if !namespaces.is_superset(&self.namespaces) {
            return Err(changed());
        }
        for added in namespaces.difference(&self.namespaces) {
            self.parts.push(watch_part::late(self.join.clone(), added.clone()));
        }
        self.namespaces = namespaces;
        Ok(())
    }

    fn take(&mut self, namespace: NamespaceName, signal: Signal) -> Option<Bytes> {
        match signal {
            Signal::Line(line) => return self.pass_on(&namespace, line),
            Signal::Started => drop(self.positions.insert(namespace, None)),
            Signal::Ended => self.deadline = self.deadline.min(Instant::now() + DRAIN),
        }
        None
    }

    fn pass_on(&mut self, namespace: &NamespaceName, line: Bytes) -> Option<Bytes> {
        let Ok(Event { sort, object }) = serde_json::from_slice(&line) else {
            return Some(self.fail(&Refusal::expired("an event could not be read")));
        };
        if sort == EventType::Error {
            self.is_over = true;
            return Some(line);
        }
        let revision = object.revision();
        self.subject = Some(object);
        let position = self.positions.get_mut(namespace)?;
        if sort == EventType::Bookmark {
            *position = revision;
            self.bookmark_within(BOOKMARK_IN_QUIET);
            return None;
        }
        *position = position.and(revision);
        self.bookmark_within(BOOKMARK_AFTER_EVENT);
        let is_listed = self.listed.get(namespace).is_some_and(|listed| revision <= Some(*listed));
        (!is_listed || sort == EventType::Deleted).then_some(line)
    }

    fn bookmark_within(&mut self, wait: Duration) {
        let latest = Instant::now() + wait;
        self.bookmark_due = Some(self.bookmark_due.map_or(latest, |due| due.min(latest)));
    }

    /// None where the client takes no bookmarks, nothing is new, or some position is unknown.
    fn bookmark(&mut self) -> Option<Bytes> {
        self.bookmark_due.take().filter(|_| self.join.query.flag("allowWatchBookmarks"))?;
        let Subject { api_version, kind, .. } = self.subject.as_ref()?;
        let positions = self.positions.iter().map(|(name, position)| Some((name, (*position)?)));
        let positions: Vec<_> = positions.collect::<Option<_>>()?;
        let version = self.join.agent.backend.checkpoints.replace(self.last_bookmark, &positions);
        self.last_bookmark = Some(version);
        let metadata = json!({"resourceVersion": version.to_string()});
        let object = json!({"kind": kind, "apiVersion": api_version, "metadata": metadata});
        Some(format!("{}\n", json!({"type": "BOOKMARK", "object": object})).into())
    }

    fn close(&mut self) -> Option<Bytes> {
        self.is_over = true;
        self.bookmark()
    }

    fn fail(&mut self, refusal: &Refusal) -> Bytes {
        self.is_over = true;
        refusal.event()
    }
}
