//! What `/metrics` tells Prometheus.

use std::sync::atomic::AtomicI64;

use prometheus_client::{
    encoding::{EncodeLabelSet, text},
    metrics::{
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};

use crate::{app::fleet::Health, reconcile};

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
pub struct Call {
    /// The route's pattern, and never the path, which callers choose.
    pub route: String,
    pub status: u16,
}

#[derive(Clone)]
pub struct Metrics {
    pub calls: Family<Call, Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            calls: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.005, 3.0, 8))
            }),
        }
    }
}

type Reading = fn(&Health) -> i64;

/// They come from Postgres, so every replica reports the same.
const BY_CLUSTER: [(&str, &str, Reading); 7] = [
    ("cluster_reachable", "1 if its last check passed", |health| health.reachable.into()),
    ("cluster_paused", "1 while it is ahead of the database", |health| health.paused.into()),
    ("cluster_checked_timestamp_seconds", "When a replica last checked it", |health| {
        health.checked_at.timestamp()
    }),
    ("cluster_guardrails_enforced", "1 unless its guardrails are out of force", |health| {
        health.guardrails_enforced.into()
    }),
    ("namespaces", "Managed namespaces", |health| health.namespaces),
    ("namespaces_out_of_sync", "Those not as their latest revision says", |health| {
        health.out_of_sync
    }),
    ("namespaces_contested", "Those whose repairs keep being undone", |health| health.contested),
];

impl Metrics {
    /// `fleet` is none while Postgres does not answer.
    pub fn encode(&self, fleet: Option<Vec<Health>>) -> Result<String, std::fmt::Error> {
        let mut registry = Registry::with_prefix("leasehold");
        registry.register_with_unit(
            "http_request_duration",
            "Time to answer a call",
            Unit::Seconds,
            self.calls.clone(),
        );
        reconcile::metrics::register(&mut registry);
        let database = Gauge::<i64, AtomicI64>::default();
        database.set(fleet.is_some().into());
        registry.register("database_up", "1 if Postgres answers this replica", database);
        for (name, help, read) in BY_CLUSTER {
            let family = Family::<[(&str, String); 1], Gauge>::default();
            for health in fleet.iter().flatten() {
                family.get_or_create(&[("cluster", health.cluster.to_string())]).set(read(health));
            }
            registry.register(name, help, family);
        }
        let mut body = String::new();
        text::encode(&mut body, &registry).map(|()| body)
    }
}
