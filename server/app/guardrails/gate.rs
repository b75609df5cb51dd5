//! Answers admission reviews from memory, and hands on what it refused.

use std::{
    collections::HashMap,
    sync::{Arc, MutexGuard},
    time::Duration,
};

use serde_json::Value;
use tokio::sync::{Mutex, Notify, broadcast, watch};

use crate::{
    access::certificates::Presented,
    domain::{
        admission::{
            Attempt, Enforcement, PodDefaults, Rules, Violation,
            install::{Hook, PROBE_ANSWER},
            review::Answer,
        },
        bundles::PROVIDER,
        clipped,
        values::{labels, names::ClusterName},
    },
};

/// How long a review about a namespace that is not known yet waits for it to be loaded.
const CATCH_UP: Duration = Duration::from_millis(500);
const MOST_UNREAD: usize = 1024;

/// What the webhooks know of one cluster.
pub struct Known {
    pub cluster: ClusterName,
    /// Leasehold's own user name there.
    pub account: Option<String>,
    /// What `rules` were compiled from.
    pub policies: Vec<Value>,
    pub rules: Arc<Rules>,
    /// Each managed Namespace as its latest revision has it.
    pub namespaces: HashMap<String, Arc<Value>>,
}

/// A write that the validating webhook refused, warned of or audited.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub cluster: ClusterName,
    pub namespace: String,
    pub user: String,
    pub kind: String,
    pub name: String,
    pub guardrail: String,
    pub message: String,
    pub enforcement: Enforcement,
    pub dry_run: bool,
}

pub struct Gate {
    /// Where API servers reach the webhooks.
    pub url: url::Url,
    pub certificate: Arc<Presented>,
    /// By the id of each cluster's record.
    pub(super) known: watch::Sender<HashMap<String, Arc<Known>>>,
    /// By the same ids: whether the cluster has sent a review, or was ever expected to. Nothing is
    /// loaded for the others.
    asks: std::sync::Mutex<HashMap<String, bool>>,
    /// Held while loading, so that an older reading never replaces a newer one.
    pub(super) loading: Mutex<()>,
    pub(super) behind: Notify,
    refusals: broadcast::Sender<Refusal>,
}

impl Gate {
    pub fn new(url: url::Url) -> Self {
        let (known, refusals) = (watch::Sender::default(), broadcast::Sender::new(MOST_UNREAD));
        Self {
            url,
            certificate: Arc::default(),
            known,
            asks: Default::default(),
            loading: Mutex::default(),
            behind: Notify::new(),
            refusals,
        }
    }

    /// This replica's refusals from now on. The webhook never waits: a reader that falls behind
    /// loses the oldest.
    pub fn refusals(&self) -> broadcast::Receiver<Refusal> {
        self.refusals.subscribe()
    }

    pub fn learn(&self, site: String, known: Known) {
        self.known.send_modify(|sites| drop(sites.insert(site, known.into())));
    }

    pub fn known(&self, site: &str) -> Option<Arc<Known>> {
        self.known.borrow().get(site).cloned()
    }

    pub(super) fn asks(&self) -> MutexGuard<'_, HashMap<String, bool>> {
        self.asks.lock().expect("no holder panics")
    }

    pub async fn answer(&self, hook: Hook, site: &str, attempt: &Attempt) -> Answer {
        if attempt.is("namespaces")
            && attempt.object["metadata"]["labels"][labels::PROBE].is_string()
        {
            return Answer::refuse(format!("{PROBE_ANSWER}{}", attempt.user()));
        }
        let name = attempt.namespace();
        let has = |known: &Arc<Known>| known.namespaces.contains_key(name);
        let mut known = self.known(site);
        if !known.as_ref().is_some_and(has) {
            // Anyone can name a site, so this adds none.
            if let Some(asks) = self.asks().get_mut(site) {
                *asks = true;
            }
            let mut changes = self.known.subscribe();
            self.behind.notify_one();
            drop(
                tokio::time::timeout(
                    CATCH_UP,
                    changes.wait_for(|sites| sites.get(site).is_some_and(has)),
                )
                .await,
            );
            known = self.known(site);
        }
        match known.as_ref().map(|known| (known, known.namespaces.get(name))) {
            Some((known, Some(namespace))) if hook == Hook::Validate => {
                self.validate(known, attempt, namespace)
            }
            Some((_, Some(namespace))) => {
                Answer::patched(&PodDefaults::of(namespace).patch(attempt))
            }
            Some((known, None))
                if [known.account.as_deref(), Some(PROVIDER)].contains(&Some(attempt.user())) =>
            {
                Answer::allow()
            }
            _ => Answer::refuse(
                "This replica of Leasehold does not know the namespace yet. Try again.".into(),
            ),
        }
    }

    fn validate(&self, known: &Known, attempt: &Attempt, namespace: &Value) -> Answer {
        let judgement = known.rules.judge(attempt, namespace);
        let answer = Answer::judged(&judgement);
        for Violation { guardrail, enforcement, failure } in judgement.violations {
            // Sending fails only when nobody reads.
            let _ = self.refusals.send(Refusal {
                cluster: known.cluster.clone(),
                namespace: attempt.namespace().into(),
                user: clipped(attempt.user(), 512),
                kind: clipped(attempt.kind(), 253),
                name: clipped(attempt.name(), 253),
                guardrail,
                message: failure.message,
                enforcement,
                dry_run: attempt.request["dryRun"] == true,
            });
        }
        answer
    }
}
