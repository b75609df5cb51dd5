//! What callers may use of one replica.

mod turns;

use crate::error::Result;

#[derive(Default)]
pub(crate) struct Capacity {
    pub(super) turns: turns::Turns,
}

/// For work that takes a while, and must not hold up the calls that share a thread.
pub(super) async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?)
}
