//! Requests, approvals and timed grants on two replicas, through faults of every part.
//!
//! Nothing that was acknowledged is lost, nothing that was not approved reaches the cluster, and no
//! right stays past its end once the cluster can be reached.
//!
//! Faults come in rounds, and overlap. After each round the test checks all three, while the
//! connections that went silent are silent still. `LEASEHOLD_FAULTS` sets how many faults there
//! are, and `LEASEHOLD_SEED` which.

mod api_server;
mod calls;
mod checks;
mod floods;
mod frozen;
mod ledger;
mod plan;
mod stage;
mod work;

use std::time::Instant;

use futures::{FutureExt, future::join_all};
use tokio_util::sync::CancellationToken;

use self::{ledger::Ledger, plan::Fault, stage::Stage};
use crate::support::setting;

const FAULTS_IN_A_ROUND: usize = 30;
const PEOPLE_AT_WORK: u64 = 2;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn what_is_acknowledged_is_applied_nothing_else_is_and_every_right_ends() {
    let seed = setting("LEASEHOLD_SEED", 1);
    let faults = plan::faults(seed, setting("LEASEHOLD_FAULTS", plan::KINDS.len() as u64));
    let ledger = Ledger::default();
    let (mut stage, people) = Stage::start().await;
    let api_server = stage.api_server.clone();
    work::prepare(&people, &ledger).await;

    let began = Instant::now();
    for round in faults.chunks(FAULTS_IN_A_ROUND) {
        let named = plan::in_words(seed, round);
        work::grant_what_ends_soon(&people, &ledger).await;

        let calm = CancellationToken::new();
        let storm = stage.inflict(round, &people, &ledger).map(|()| calm.cancel());
        let work = (0..PEOPLE_AT_WORK).map(|person| {
            let own_seed = seed << 32 | (round[0].number as u64 * PEOPLE_AT_WORK + person);
            work::until(&calm, own_seed, &people, &ledger)
        });
        let watch = checks::watch_until(&calm, &api_server, &ledger, &named);
        tokio::join!(storm, join_all(work), watch);

        let healed = Instant::now();
        checks::rights_end(&api_server, &ledger, &named).await;
        let rights_ended = healed.elapsed();
        checks::all_settles(&people, &api_server, &ledger, &named).await;
        stage.end_silence();
        let Fault { number, .. } = round[round.len() - 1];
        println!(
            "{:.0?}: {number} faults passed. Ended rights were gone after {rights_ended:.1?}, and \
             all had settled after {:.1?}. {}",
            began.elapsed(),
            healed.elapsed(),
            ledger.tally(),
        );
    }
    stage.expire_the_watches().await;
    work::grant_what_ends_soon(&people, &ledger).await;
    checks::all_settles(&people, &api_server, &ledger, "expired watches").await;
}
