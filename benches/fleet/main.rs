//! Measures `leasehold serve` on a real Postgres and control plane, and fails where it misses a
//! target.
//!
//! Arguments choose among `approvals`, `clusters`, `costs`, `gateway`, `lookups`, `memory`, `pods`,
//! `recovery`, `revocations`, `rollout`, `scale` and `usage`. Memory and processor time are read from Linux's `/proc`.

mod approvals;
mod bare;
mod clusters;
mod costs;
mod gateway;
mod lookups;
mod memory;
mod pages;
mod pods;
mod processor;
mod recovery;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/it/support/relay.rs"]
mod relay;
mod revocations;
mod rollout;
mod scale;
mod site;
mod stage;
mod stopwatch;
mod usage;
mod visits;

use std::{process::ExitCode, time::Instant};

use stage::Stage;

/// Prints a figure beside its target, and says whether that is met.
fn judge(what: &str, figure: f64, most: f64) -> bool {
    println!(
        "{what}: {figure:.2}, of at most {most}{}",
        if figure <= most { "" } else { "  MISSED" }
    );
    figure <= most
}

async fn seconds(work: impl Future) -> f64 {
    let start = Instant::now();
    work.await;
    start.elapsed().as_secs_f64()
}

fn quantile(samples: &mut [f64], share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share).round() as usize]
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let (flags, names): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    let wanted = |name: &str| {
        flags.contains(&"--bench".into()) && (names.is_empty() || names.contains(&name.into()))
    };
    leasehold::install_crypto();
    let mut met = true;
    if wanted("approvals") {
        met &= approvals::measure(&Stage::start().await).await;
    }
    if wanted("costs") {
        costs::measure(&Stage::start().await).await;
    }
    if wanted("pods") {
        met &= pods::measure(&Stage::start().await).await;
    }
    if wanted("lookups") {
        met &= lookups::measure(&Stage::start().await).await;
    }
    if wanted("memory") {
        met &= scale::memory(&Stage::start().await).await;
    }
    if wanted("rollout") {
        met &= rollout::measure(&Stage::start().await).await;
    }
    if wanted("gateway") {
        met &= Box::pin(gateway::measure(&Stage::start().await)).await;
    }
    if wanted("recovery") {
        met &= recovery::measure(&Stage::start().await).await;
    }
    if wanted("revocations") {
        met &= revocations::measure(&Stage::start().await).await;
    }
    if wanted("clusters") {
        met &= clusters::measure(&Stage::start().await).await;
    }
    if wanted("scale") {
        met &= scale::measure(&Stage::start().await).await;
    }
    if wanted("usage") {
        met &= usage::measure(&Stage::start().await).await;
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
