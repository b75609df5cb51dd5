//! Each kind of work has connections of its own, so that none can use up another's.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    /// Pages and REST.
    Callers,
    /// The reconciler, the outbox and the other loops.
    Background,
    /// Ending what is due, and taking it off the clusters.
    Revocations,
    /// The rules that the webhooks answer from.
    Webhooks,
    Metrics,
}

pub(super) struct Limits {
    pub connections: u32,
    /// Postgres cancels a statement that waits longer than this for a lock.
    pub lock: Duration,
    /// Postgres cancels a statement that takes longer than this.
    pub statement: Duration,
    /// Whoever keeps a connection for longer than this is cut off.
    pub lease: Duration,
}

impl Lane {
    pub(super) fn limits(self) -> Limits {
        let limits = |connections, lock, statement, lease| Limits {
            connections,
            lock: Duration::from_secs(lock),
            statement: Duration::from_secs(statement),
            lease: Duration::from_secs(lease),
        };
        match self {
            Self::Callers => limits(12, 30, 30, 120),
            Self::Background => limits(6, 30, 30, 45),
            // A tenant whose lock is held gives its connection back soon, for the other tenants.
            Self::Revocations => limits(4, 1, 8, 10),
            Self::Webhooks => limits(1, 8, 20, 30),
            Self::Metrics => limits(1, 1, 8, 10),
        }
    }
}
