//! Has one caller flood `leasehold serve` over 64 connections, and measures what that does to
//! another tenant, to a grant's end, to the probes and to the webhook. It fails where a release
//! build misses a target.
//!
//! Arguments choose among the floods, such as `logs` or `pages`. Memory is read from `/proc`.

mod bystander;
mod flood;
mod site;
#[expect(dead_code, reason = "the fleet benchmark uses all of it")]
#[path = "../fleet/stage.rs"]
mod stage;

use std::{process::ExitCode, time::Duration};

use bystander::{Experience, TimedGrant};
use flood::Kind;
use site::Site;
use stage::Stage;
use strum::VariantArray;

const QUIET_FOR: Duration = Duration::from_secs(4);
const FLOOD_FOR: Duration = Duration::from_secs(12);
/// Lets a server finish starting, or a flood's queues fill, before anything is measured.
const SETTLING: Duration = Duration::from_secs(2);

const MOST_SLOWDOWN: f64 = 3.0;
const MOST_SECONDS_LATE: f64 = 2.0;
/// A kubelet gives a probe one second.
const MOST_MILLISECONDS_TO_ANSWER: f64 = 1000.0;
const MOST_MEGABYTES: f64 = 256.0;

/// Prints a figure beside its target, and says whether that is met.
fn judge(what: &str, figure: f64, most: f64) -> bool {
    let verdict = if figure <= most { "" } else { "  MISSED" };
    println!("  {what}: {figure:.2}, of at most {most}{verdict}");
    figure <= most
}

fn judge_slowdown(what: &str, quiet: f64, flooded: f64) -> bool {
    let what = format!("{what}, {flooded:.1} ms against {quiet:.1} ms");
    judge(&what, flooded / quiet, MOST_SLOWDOWN)
}

async fn measure(stage: &Stage, site: &mut Site, kind: Kind) -> bool {
    site.restart().await;
    let site = &*site;
    tokio::time::sleep(SETTLING).await;
    let quiet = Experience::over(site, QUIET_FOR).await;
    let grant = TimedGrant::make(stage, site, &format!("during-{kind}")).await;
    let flood = flood::start(site, kind);
    tokio::time::sleep(SETTLING).await;
    let (flooded, late) = tokio::join!(Experience::over(site, FLOOD_FOR), grant.seconds_late());
    println!("{kind}, answered with {:?}", flood.stop());
    let verdicts = [
        judge_slowdown("another tenant's page", quiet.page, flooded.page),
        judge_slowdown("another tenant's approval", quiet.approval, flooded.approval),
        judge("seconds by which a grant ends late", late, MOST_SECONDS_LATE),
        judge("the slowest /readyz, in ms", flooded.probe, MOST_MILLISECONDS_TO_ANSWER),
        judge("the slowest review, in ms", flooded.review, MOST_MILLISECONDS_TO_ANSWER),
        judge("peak memory, in MB", site.peak_megabytes(), MOST_MEGABYTES),
    ];
    verdicts.into_iter().all(|met| met)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let (flags, names): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    if !flags.contains(&"--bench".into()) {
        return ExitCode::SUCCESS;
    }
    leasehold::install_crypto();
    let stage = Stage::start().await;
    let mut site = Site::start(&stage).await;
    let mut met = true;
    for &kind in Kind::VARIANTS {
        if names.is_empty() || names.contains(&kind.to_string()) {
            met &= measure(&stage, &mut site, kind).await;
        }
    }
    if met || cfg!(debug_assertions) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
