//! Gives each pass of the reconciler a span, counts it and times it.

use std::sync::LazyLock;

use futures::future::BoxFuture;
use prometheus_client::{
    encoding::EncodeLabelSet,
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};
use tokio::time::Instant;
use tracing::Instrument;

use crate::{cluster::Fault, domain::values::names::ClusterName, error::Result};

/// What a pass works on.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Subject {
    Namespace,
    Operator,
    Guardrails,
}

/// How a pass ended. The outer error is Leasehold's own, and the inner one the cluster's.
pub(super) type PassResult = Result<Result<(), Fault>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Counted {
    cluster: String,
    subject: &'static str,
    outcome: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Timed {
    subject: &'static str,
}

static PASSES: LazyLock<Family<Counted, Counter>> = LazyLock::new(Family::default);
static DURATIONS: LazyLock<Family<Timed, Histogram>> = LazyLock::new(|| {
    Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.01, 3.0, 9)))
});

pub(crate) fn register(registry: &mut Registry) {
    registry.register("reconcile_passes", "Passes that this replica has made", PASSES.clone());
    let help = "Time that a pass takes";
    registry.register_with_unit("reconcile_pass_duration", help, Unit::Seconds, DURATIONS.clone());
}

/// The pass is boxed, because its future is large and every caller's would hold a copy.
pub(super) async fn measured(
    cluster: &ClusterName,
    subject: Subject,
    name: &str,
    pass: BoxFuture<'_, PassResult>,
) -> PassResult {
    let subject: &'static str = subject.into();
    let span = tracing::info_span!("reconcile", %cluster, subject, name);
    let started = Instant::now();
    let result = pass.instrument(span.clone()).await;
    let seconds = started.elapsed().as_secs_f64();
    let outcome = match &result {
        Ok(Ok(())) => "done",
        Ok(Err(fault)) if fault.is_refusal() => "refused",
        Ok(Err(_)) => "waiting",
        Err(_) => "error",
    };
    PASSES.get_or_create(&Counted { cluster: cluster.to_string(), subject, outcome }).inc();
    DURATIONS.get_or_create(&Timed { subject }).observe(seconds);
    span.in_scope(|| match &result {
        // A cluster's fault is on its page, and need not fill the log.
        Ok(_) => tracing::debug!(outcome, seconds, "the pass has ended"),
        Err(error) => tracing::warn!(error = error.for_log(), "cannot reconcile"),
    });
    result
}
