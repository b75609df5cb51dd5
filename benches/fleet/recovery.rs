//! How soon drift is undone, and how soon another replica takes over.

use std::time::{Duration, Instant};

use leasehold::cluster::kinds;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{judge, site::Site, stage::Stage};

const NAMESPACES: usize = 500;
const DRIFTS: usize = 30;

pub async fn measure(stage: &Stage) -> bool {
    let mut site = Site::start(stage, "recovery", 20).await;
    site.grant(&site.ask("kept", NAMESPACES, 20).await).await;
    let mut slowest = 0_f64;
    // Each is deleted twice in a row, since a repair that follows another waits longest.
    for name in (0..DRIFTS).map(|n| format!("kept-{}", n / 2)) {
        let limits =
            async || stage.plane.client.get(kinds::LIMIT_RANGE, &name, "leasehold").await.unwrap();
        stage.plane.client.delete(&limits().await.unwrap()).await.unwrap();
        let start = Instant::now();
        while limits().await.is_none() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        slowest = slowest.max(start.elapsed().as_secs_f64());
    }
    let mut met =
        judge(&format!("Seconds until drift is undone, the slowest of {DRIFTS}"), slowest, 2.0);

    for (signal, fate) in [(Signal::SIGKILL, "is killed"), (Signal::SIGSTOP, "hangs")] {
        let replica = site.replica().await;
        let mut leader = std::mem::replace(&mut site.server, replica);
        let request = site.ask(&signal.as_str().to_lowercase(), 1, 1).await;
        kill(Pid::from_raw(leader.process.id().cast_signed()), signal).unwrap();
        let start = Instant::now();
        site.grant(&request).await;
        met &= judge(
            &format!("Seconds until an approval is applied when the leader {fate}"),
            start.elapsed().as_secs_f64(),
            10.0,
        );
        leader.process.kill();
    }
    met
}
