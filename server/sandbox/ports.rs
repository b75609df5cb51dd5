//! Hands out loopback ports, and checks the ones that an earlier run chose.

use std::{
    collections::BTreeSet,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
    path::Path,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

/// Below the ports that Linux and macOS give to outgoing connections, and below Kubernetes' node
/// ports.
const RANGE: Range<u16> = 20_000..30_000;

/// The servers of a run that has just been killed need a moment to let go.
const PATIENCE: Duration = Duration::from_secs(5);

static HANDED_OUT: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

/// A loopback port that is free now, and that this process has not been given before.
pub fn free_port() -> Result<u16> {
    // A random start keeps concurrent processes apart.
    let start = rand::random_range(RANGE);
    let mut candidates = (start..RANGE.end).chain(RANGE.start..start);
    candidates
        .find(|&port| reserve(port) && is_free(port))
        .with_context(|| format!("no port in {RANGE:?} is free"))
}

/// Waits until `server` can listen on the port that the file `record` holds for it.
pub async fn reclaim(port: u16, server: &str, record: &Path) -> Result<()> {
    reserve(port);
    let deadline = Instant::now() + PATIENCE;
    while !is_free(port) {
        ensure!(
            Instant::now() < deadline,
            "{server} needs port {port}, which another program has taken: stop that program, or \
             change the port in {}",
            record.display()
        );
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

fn reserve(port: u16) -> bool {
    HANDED_OUT.lock().unwrap_or_else(PoisonError::into_inner).insert(port)
}

fn is_free(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()
}
