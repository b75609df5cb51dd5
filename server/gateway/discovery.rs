//! Knows which resources are namespaced, from the API server's discovery.

use std::{
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use hashlink::LruCache;
use http::StatusCode;
use serde::Deserialize;

use super::{
    agent::{Agent, JSON},
    call::Target,
    query::Query,
    reply::Refusal,
};

/// A CRD can be made again with another scope.
const KEPT_FOR: Duration = Duration::from_secs(60);
const MOST_GROUPS: usize = 500;

/// By the path of a group's version.
pub struct Discovery(Mutex<LruCache<String, (Instant, Resources)>>);

#[derive(Deserialize)]
struct Resources {
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
struct Resource {
    name: String,
    namespaced: bool,
}

impl Default for Discovery {
    fn default() -> Self {
        Self(LruCache::new(MOST_GROUPS).into())
    }
}

impl Discovery {
    /// False too for a resource that the cluster does not serve.
    pub async fn is_namespaced(&self, agent: &Agent, target: &Target) -> Result<bool, Refusal> {
        let root = target.root();
        if let Some((read_at, known)) = self.groups().get(&root)
            && read_at.elapsed() < KEPT_FOR
            && let Some(namespaced) = known.scope_of(target)
        {
            return Ok(namespaced);
        }
        let found: Resources = match agent.read(&root, &Query::default(), &JSON).await {
            Err(refusal) if refusal.code == StatusCode::NOT_FOUND => return Ok(false),
            other => other?,
        };
        let namespaced = found.scope_of(target).unwrap_or(false);
        self.groups().insert(root, (Instant::now(), found));
        Ok(namespaced)
    }

    fn groups(&self) -> MutexGuard<'_, LruCache<String, (Instant, Resources)>> {
        self.0.lock().expect("no holder panics")
    }
}

impl Resources {
    fn scope_of(&self, target: &Target) -> Option<bool> {
        self.resources.iter().find(|it| it.name == target.resource).map(|it| it.namespaced)
    }
}
