//! Leaves a processor to others: while they call too, each caller starts few calls at a time.
//!
//! Six calls at once are a fair share of Postgres, but would keep two processors busy. A call that
//! has run for a while is mostly waiting, as for a cluster, and stops counting here.

use std::{
    pin::pin,
    sync::{LazyLock, Mutex},
    time::{Duration, Instant},
};

use crate::access::shares::{Key, Party, Queue, Share};

const COUNTS_FOR: Duration = Duration::from_millis(250);
/// How long after their last call someone is taken to be there still.
const PRESENT_FOR: Duration = Duration::from_secs(5);

static STARTS: LazyLock<Share> = LazyLock::new(|| Share {
    what: "processor time",
    total: usize::MAX,
    per_group: usize::MAX,
    per_caller: std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2)),
    waiting: 64,
    patience: Duration::from_secs(2),
});

#[derive(Default)]
pub(crate) struct Pace {
    starting: Queue,
    /// The latest two callers, the latest first.
    latest: Mutex<Vec<Seen>>,
}

struct Seen {
    caller: Key,
    at: Instant,
}

impl Pace {
    pub async fn run<T>(&self, party: &Party, call: impl Future<Output = T>) -> T {
        self.note(party);
        if !self.has_company(party) {
            return call.await;
        }
        // It only slows calls down, so one whose wait runs out goes ahead.
        let start = self.starting.take(party, 1, *STARTS).await.ok();
        let mut call = pin!(call);
        if let Ok(outcome) = tokio::time::timeout(COUNTS_FOR, &mut call).await {
            return outcome;
        }
        drop(start);
        call.await
    }

    pub(super) fn has_company(&self, party: &Party) -> bool {
        let latest = self.latest.lock().expect("no holder panics");
        latest.iter().any(|seen| seen.caller != party.caller && seen.at.elapsed() < PRESENT_FOR)
    }

    fn note(&self, party: &Party) {
        let mut latest = self.latest.lock().expect("no holder panics");
        latest.retain(|seen| seen.caller != party.caller);
        latest.insert(0, Seen { caller: party.caller.clone(), at: Instant::now() });
        latest.truncate(2);
    }
}
