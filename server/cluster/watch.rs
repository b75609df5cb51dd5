//! Follows every object of a kind.

use std::time::Duration;

use futures::{
    FutureExt, Stream, StreamExt,
    stream::{self, BoxStream},
};
use kube::{
    Api,
    api::{ApiResource, DynamicObject},
    runtime::watcher::{self, Event},
};
use serde_json::Value;

use super::{Client, Fault, Kind, Resource, objects::PAGE};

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

impl Client {
    /// After a fault the stream resumes by itself when it is polled again.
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
            "" => Api::all_with(self.0.clone(), &resource),
            namespace => Api::namespaced_with(self.0.clone(), namespace, &resource),
        };
        let config = watcher::Config::default().labels(selection.labels).fields(selection.fields);
        let config = config.page_size(PAGE).timeout(span.min(LONGEST_WATCH).as_secs() as u32);
        stream::unfold(Watcher::open(kind, api, config), Watcher::next)
    }
}

/// The library's watcher, with the deadline that its listings lack.
struct Watcher {
    kind: Resource,
    api: Api<DynamicObject>,
    config: watcher::Config,
    events: BoxStream<'static, watcher::Result<Event<DynamicObject>>>,
    is_listing: bool,
}

impl Watcher {
    fn open(kind: Resource, api: Api<DynamicObject>, config: watcher::Config) -> Self {
        let events = watcher::watcher(api.clone(), config.clone()).boxed();
        Self { kind, api, config, events, is_listing: false }
    }

    async fn next(mut self) -> Option<(Result<Seen, Fault>, Self)> {
        let event = if self.is_listing {
            match Client::in_time(self.events.next().map(Ok)).await {
                Ok(event) => event?,
                Err(late) => {
                    return Some((Err(late), Self::open(self.kind, self.api, self.config)));
                }
            }
        } else {
            self.events.next().await?
        };
        self.is_listing = matches!(event, Ok(Event::Init | Event::InitApply(_)));
        Some((seen(&self.kind, event), self))
    }
}

fn seen(kind: &Resource, event: watcher::Result<Event<DynamicObject>>) -> Result<Seen, Fault> {
    match event {
        Ok(Event::Init) => Ok(Seen::Listing),
        Ok(Event::InitDone) => Ok(Seen::Listed),
        Ok(Event::InitApply(object) | Event::Apply(object)) => {
            Ok(Seen::Present(json(kind, object)))
        }
        Ok(Event::Delete(object)) => Ok(Seen::Deleted(json(kind, object))),
        Err(watcher::Error::WatchError(status)) => Err(kube::Error::Api(status).into()),
        Err(error) => Err(Fault::passing(error.to_string())),
    }
}

fn json(kind: &Resource, mut object: DynamicObject) -> Value {
    object.metadata.managed_fields = None;
    let mut value = serde_json::to_value(object).unwrap_or_default();
    // The items of a list come without their type.
    value["kind"] = kind.kind.as_str().into();
    value["apiVersion"] = kind.api_version.as_str().into();
    value
}
