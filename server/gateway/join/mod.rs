//! Answers a cluster-wide list or watch with one call for each of the caller's namespaces.
//!
//! A list reads every namespace at one revision. A watch goes on only from a [`Version`] that says
//! where each namespace stands. From any other it answers 410, and the client lists again.

mod list;
mod namespaces;
pub mod review;
mod scanner;
mod selectors;
mod version;
mod watch;
mod watch_part;

use std::sync::Arc;

use futures::stream::BoxStream;
use http::{HeaderMap, HeaderValue, StatusCode, header};
pub use version::{Checkpoints, Version};
pub use watch_part::OpenParts;

use super::{
    agent::{Agent, JSON},
    call::{Call, Target},
    query::Query,
    reply::{Refusal, Reply, json_reply, whole},
};
use crate::domain::{
    denials::audit::UNFILED, operators::sidecar::MOST_NAMESPACES, values::names::NamespaceName,
};

pub type Namespaces = Arc<[NamespaceName]>;

/// How one namespace's part of the answer is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// The resource is namespaced.
    InEach,
    /// Namespaces, for a caller who may list them all.
    ByField,
    /// Namespaces, for a caller whose RoleBindings let them read only each by its name.
    ByName,
}

pub struct Join {
    agent: Agent,
    target: Target,
    way: Way,
    query: Query,
    /// The caller's, with JSON for every other format.
    accept: HeaderValue,
    open_parts: Option<OpenParts>,
}

impl Join {
    pub fn new(agent: Agent, call: &Call, target: &Target, way: Way, headers: &HeaderMap) -> Self {
        let accept = in_json(headers.get(header::ACCEPT));
        Self {
            agent,
            target: target.clone(),
            way,
            query: call.query.clone(),
            accept,
            open_parts: None,
        }
    }

    /// For a person, who is often refused a kind in some of their namespaces and has asked nothing
    /// of those. The cluster's audit events then file no denial for each.
    pub fn filing_no_denials(self) -> Self {
        Self { query: self.query.with(UNFILED, true), ..self }
    }

    /// A watch adds each part that the API server lets it open to `open_parts`.
    pub fn reporting_to(self, open_parts: OpenParts) -> Self {
        Self { open_parts: Some(open_parts), ..self }
    }

    /// `changes` gives each later set of namespaces. A watch ends when that does.
    pub async fn answer(
        self,
        namespaces: Namespaces,
        changes: BoxStream<'static, Namespaces>,
    ) -> Result<Reply, Refusal> {
        if namespaces.len() > MOST_NAMESPACES {
            return Err(too_many());
        }
        if namespaces.is_empty() && self.way != Way::ByName {
            let why = format!("{} is forbidden: you hold no namespace here", self.target.resource);
            return Err(Refusal::new(StatusCode::FORBIDDEN, why));
        }
        let namespaces = self.in_order(&namespaces);
        if self.target.verb == "watch" {
            return match Box::pin(watch::open(self, namespaces, changes)).await {
                // An API server says this in an event, and some clients know it in no other way.
                Err(gone) if gone.code == StatusCode::GONE => Ok(json_reply(whole(gone.event()))),
                other => other,
            };
        }
        match self.way {
            Way::InEach | Way::ByField => list::answer(self, namespaces).await,
            Way::ByName => namespaces::list(&self, &namespaces).await,
        }
    }

    /// The API server sorts by `NAMESPACE/NAME`, so `a-b` comes before `a`.
    fn in_order(&self, namespaces: &[NamespaceName]) -> Namespaces {
        let separator = if self.way == Way::InEach { "/" } else { "" };
        let mut sorted = namespaces.to_vec();
        sorted.sort_by_cached_key(|name| format!("{name}{separator}"));
        sorted.into()
    }

    /// What RBAC judges one namespace's part by.
    fn target_in(&self, namespace: &NamespaceName) -> Target {
        let mut target = Target { namespace: namespace.to_string(), ..self.target.clone() };
        if self.way != Way::InEach {
            target.name = namespace.to_string();
        }
        target
    }

    /// The path that lists or watches one namespace's part, and the caller's selectors for it.
    fn part(&self, namespace: &NamespaceName) -> (String, Query) {
        let root = self.target.root();
        let query = self.query.only(&["labelSelector", "fieldSelector", "includeObject", UNFILED]);
        match self.way {
            Way::InEach => {
                (format!("{root}/namespaces/{namespace}/{}", self.target.resource), query)
            }
            Way::ByField => {
                let fields = format!("metadata.name={namespace},{}", query.get("fieldSelector"));
                (format!("{root}/namespaces"), query.with("fieldSelector", fields))
            }
            Way::ByName => {
                let query = query.only(&["labelSelector", "includeObject", UNFILED]);
                (format!("{root}/watch/namespaces/{namespace}"), query)
            }
        }
    }

    /// How many items a page may have. None is no limit.
    fn limit(&self) -> Result<Option<usize>, Refusal> {
        let limit = match self.query.get("limit") {
            "" => 0,
            text => text.parse().map_err(|_| Refusal::bad_request("limit must be a number."))?,
        };
        Ok(Some(limit).filter(|limit| *limit > 0))
    }
}

fn too_many() -> Refusal {
    Refusal::bad_request(format!(
        "A list of all namespaces joins at most {MOST_NAMESPACES}, and you hold more. Name one."
    ))
}

/// Clients choose their decoder by the reply's type, so those that ask for protobuf take JSON too.
fn in_json(accept: Option<&HeaderValue>) -> HeaderValue {
    let choices = accept.and_then(|value| value.to_str().ok()).unwrap_or_default().split(',');
    let in_json = choices.map(|choice| match choice.split_once(';') {
        Some((_, parameters)) => format!("application/json;{parameters}"),
        None => "application/json".to_owned(),
    });
    in_json.collect::<Vec<_>>().join(",").try_into().unwrap_or(JSON)
}
