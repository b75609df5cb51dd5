//! The pool for work that takes a processor for a while: parsing, CEL and password hashes.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use anyhow::Context;
use tokio::sync::oneshot;

use super::{Queue, Share, call::Call};
use crate::{allocator, error::Result};

/// Two, so that one long piece of work never holds up all others. More would cost memory, since
/// each may take tens of megabytes.
const THREADS: Share = Share {
    what: "heavy work",
    total: 2,
    per_group: 1,
    per_caller: 1,
    waiting: 64,
    patience: Duration::from_secs(120),
};
/// On a busy core such a thread gets two thirds of the time that another gets. Much less, and a
/// sign-in would take seconds on a busy node.
#[cfg(target_os = "linux")]
const NICENESS: libc::c_int = 2;

/// Work that takes this long has usually freed megabytes.
const LONG: Duration = Duration::from_millis(200);

static POOL: LazyLock<Queue> = LazyLock::new(Queue::default);

/// Runs `work` away from the threads that answer calls. Leasehold's own loops wait for no caller.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let Some(call) = Call::current() else {
        return Ok(tokio::task::spawn_blocking(work).await.context("heavy work failed")?);
    };
    let place = POOL.take(&call.party, 1, THREADS).await?;
    let (done, outcome) = oneshot::channel();
    // The work goes on when its caller hangs up, so it keeps the place and all that the call holds.
    let in_place = move || {
        lower_priority();
        let started = Instant::now();
        let _ = done.send(work());
        if started.elapsed() > LONG {
            allocator::return_free_memory();
        }
        drop(place);
        drop(call);
    };
    // A thread cannot get its priority back, so tokio's, which the loops use too, will not do.
    let thread = std::thread::Builder::new().name("heavy-work".into());
    thread.spawn(in_place).context("cannot start a thread")?;
    Ok(outcome.await.context("heavy work failed")?)
}

/// Only on Linux does a thread have a priority of its own.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    // SAFETY: it takes no pointer, and only changes how this thread is scheduled.
    unsafe {
        libc::nice(NICENESS);
    }
}
