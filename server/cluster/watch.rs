//! Follows every object of a kind.

use std::{sync::Arc, time::Duration};

use futures::{
    FutureExt, Stream, StreamExt,
    stream::{self, BoxStream},
};
use kube::{
    Api,
    api::ApiResource,
    runtime::watcher::{self, Event},
};
use serde_json::Value;
use tokio::time::Instant;

use super::{Client, Fault, Kind, Resource, collection::PAGE, contact::Contact, watched::Watched};

pub enum Seen {
    /// A listing begins: every object that exists follows as `Present`.
    Listing,
    /// The listing is complete.
    Listed,
    Present(Value),
    Deleted(Value),
}

/// Which objects of a kind are followed. What is empty selects all.
pub(crate) struct Selection<'a> {
    pub namespace: &'a str,
    pub labels: &'a str,
    pub fields: &'a str,
}

/// The client library allows a little more than this.
pub(crate) const LONGEST_WATCH: Duration = Duration::from_secs(290);
/// A watch that lasts this long has worked, though it may have had nothing to tell.
const STEADY: Duration = Duration::from_secs(20);

impl Client {
    /// After a fault the stream resumes by itself, with a pause that grows while it goes on failing.
    pub fn watch(
        &self,
        kind: Kind,
        labels: &str,
        fields: &str,
    ) -> impl Stream<Item = Result<Seen, Fault>> + Send + use<> {
        self.watch_in_spans(kind, labels, fields, LONGEST_WATCH)
    }

    /// The API server ends each call after `span`, and the next goes on from there. So a call that
    /// is silent for longer has lost its connection, and gets a new one.
    pub(crate) fn watch_in_spans(
        &self,
        kind: Kind,
        labels: &str,
        fields: &str,
        span: Duration,
    ) -> impl Stream<Item = Result<Seen, Fault>> + Send + use<> {
        self.watch_selection(kind.into(), &Selection { namespace: "", labels, fields }, span)
    }

    pub(crate) fn watch_selection(
        &self,
        kind: Resource,
        selection: &Selection<'_>,
        span: Duration,
    ) -> impl Stream<Item = Result<Seen, Fault>> + Send + use<> {
        let (group, version) = kind.group_and_version();
        let resource = ApiResource {
            group: group.into(),
            version: version.into(),
            api_version: kind.api_version.clone(),
            kind: kind.kind.clone(),
            plural: kind.plural.clone(),
        };
        let api = match selection.namespace {
            "" => Api::all_with(self.inner.clone(), &resource),
            namespace => Api::namespaced_with(self.inner.clone(), namespace, &resource),
        };
        let config = watcher::Config::default().labels(selection.labels).fields(selection.fields);
        let config = config.page_size(PAGE).timeout(span.min(LONGEST_WATCH).as_secs() as u32);
        let events = watcher::watcher(api.clone(), config.clone()).boxed();
        let contact = self.contact.clone();
        let watcher =
            Watcher { kind, api, config, events, contact, phase: Phase::Following, failures: 0 };
        stream::unfold(watcher, Watcher::next)
    }
}

/// The library's watcher, with a back-off, and with the deadline that its listings lack.
struct Watcher {
    kind: Resource,
    api: Api<Watched>,
    config: watcher::Config,
    events: BoxStream<'static, watcher::Result<Event<Watched>>>,
    contact: Arc<Contact>,
    phase: Phase,
    /// In a row.
    failures: u32,
}

#[derive(PartialEq)]
enum Phase {
    Listing,
    Following,
    BackingOff,
}

impl Watcher {
    async fn next(mut self) -> Option<(Result<Seen, Fault>, Self)> {
        if self.phase == Phase::BackingOff {
            self.failures = self.contact.back_off(self.failures).await;
        }
        let asked = Instant::now();
        let seen = self.poll().await?;
        if asked.elapsed() > STEADY && self.phase != Phase::Listing {
            self.failures = 0;
        }
        self.phase = match &seen {
            Ok(Seen::Listing) => Phase::Listing,
            Ok(Seen::Present(_)) if self.phase == Phase::Listing => Phase::Listing,
            // A listing may work each time, and the watch after it fail.
            Ok(Seen::Listed) => Phase::Following,
            Ok(Seen::Present(_) | Seen::Deleted(_)) => {
                self.failures = 0;
                Phase::Following
            }
            Err(fault) => {
                self.failures += 1;
                let has_only_expired = fault.is(410) && self.failures == 1;
                if has_only_expired { Phase::Following } else { Phase::BackingOff }
            }
        };
        Some((seen, self))
    }

    async fn poll(&mut self) -> Option<Result<Seen, Fault>> {
        if self.phase != Phase::Listing {
            return Some(seen(&self.kind, self.events.next().await?));
        }
        match Client::in_time(self.events.next().map(Ok)).await {
            Ok(event) => Some(seen(&self.kind, event?)),
            Err(late) => {
                self.events = watcher::watcher(self.api.clone(), self.config.clone()).boxed();
                Some(Err(late))
            }
        }
    }
}

fn seen(kind: &Resource, event: watcher::Result<Event<Watched>>) -> Result<Seen, Fault> {
    match event {
        Ok(Event::Init) => Ok(Seen::Listing),
        Ok(Event::InitDone) => Ok(Seen::Listed),
        Ok(Event::InitApply(object) | Event::Apply(object)) => {
            Ok(Seen::Present(json(kind, object)))
        }
        Ok(Event::Delete(object)) => Ok(Seen::Deleted(json(kind, object))),
        Err(watcher::Error::WatchError(status)) => Err(kube::Error::Api(status).into()),
        Err(error) => Err(Fault::unanswered(&error.into())),
    }
}

fn json(kind: &Resource, object: Watched) -> Value {
    let mut value = Value::from(object.fields);
    // The items of a list come without their type.
    value["kind"] = kind.kind.as_str().into();
    value["apiVersion"] = kind.api_version.as_str().into();
    value
}
