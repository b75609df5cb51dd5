//! What one caller and one tenant may have of a replica's gateway.

use std::time::Duration;

use crate::access::shares::{Busy, Lease, Party, Queue, Share};

/// An old cluster's discovery is a burst of one call for each API group, so these may wait.
const CALLS: Share = Share {
    what: "calls through the gateway",
    total: 192,
    per_group: 64,
    per_caller: 40,
    waiting: 200,
    patience: Duration::from_secs(10),
};
const STREAMS: Share = Share {
    what: "open watches, logs and shells",
    total: 800,
    per_group: 300,
    per_caller: 150,
    waiting: 0,
    patience: Duration::ZERO,
};
/// A watch of all namespaces takes one for each.
const JOINED_WATCHES: Share = Share {
    what: "namespaces that are watched together",
    total: 6000,
    per_group: 2500,
    per_caller: 1500,
    ..STREAMS
};
const CONNECTIONS: Share = Share {
    what: "connections to the gateway",
    total: 1500,
    per_group: 600,
    per_caller: 400,
    ..STREAMS
};
/// Each holds one of the connections that callers have to Postgres, for a few milliseconds.
const STORE: Share = Share {
    what: "checks and records of the gateway",
    total: 3,
    per_group: 2,
    per_caller: 1,
    waiting: 200,
    patience: Duration::from_secs(2),
};
const REFUSALS: Share = Share { total: 1, per_group: 1, per_caller: 1, waiting: 16, ..STORE };

#[derive(Default)]
pub struct Limits {
    calls: Queue,
    streams: Queue,
    joined_watches: Queue,
    connections: Queue,
    store: Queue,
    refusals: Queue,
}

impl Limits {
    pub async fn call(&self, party: &Party) -> Result<Lease, Busy> {
        self.calls.take(party, 1, CALLS).await
    }

    pub async fn stream(&self, party: &Party) -> Result<Lease, Busy> {
        self.streams.take(party, 1, STREAMS).await
    }

    pub async fn joined_watch(&self, party: &Party, namespaces: usize) -> Result<Lease, Busy> {
        self.joined_watches.take(party, namespaces, JOINED_WATCHES).await
    }

    pub async fn connection(&self, party: &Party) -> Result<Lease, Busy> {
        self.connections.take(party, 1, CONNECTIONS).await
    }

    pub async fn store(&self, party: &Party) -> Result<Lease, Busy> {
        self.store.take(party, 1, STORE).await
    }

    pub async fn refusal(&self, party: &Party) -> Result<Lease, Busy> {
        self.refusals.take(party, 1, REFUSALS).await
    }
}
