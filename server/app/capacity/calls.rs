//! How many calls run at once. The rest wait here, and not for a connection to Postgres.

use std::{net::IpAddr, time::Duration};

use super::Capacity;
use crate::{
    access::shares::{Busy, Key, Lease, Party, Queue, Share},
    domain::tenancy::limits::MOST_CALLS_AT_ONCE,
};

/// With a tenant's eight calls, one address's three checks leave a connection of the twelve free.
const CHECKS: Share = Share {
    what: "checks of credentials",
    total: 6,
    per_group: 3,
    per_caller: 3,
    waiting: 1000,
    patience: Duration::from_secs(5),
};
const PATIENCE: Duration = Duration::from_secs(120);
const MOST_STREAMS: usize = 256;
const MOST_STREAMS_OF_CLUSTER: usize = 16;

#[derive(Default)]
pub(super) struct Calls {
    checking: Queue,
    running: Queue,
    streaming: Queue,
}

impl Capacity {
    /// For finding out who calls, before which only their address is known.
    pub async fn start_check(&self, address: IpAddr) -> Result<Lease, Busy> {
        let party = Party::alone(Key::address(address));
        // A check takes a millisecond, so a long wait means that Postgres is slow.
        let taken = self.calls.checking.take(&party, 1, CHECKS).await;
        taken.map_err(|_| Busy::Full { what: CHECKS.what })
    }

    pub async fn start_call(&self, party: &Party) -> Result<Lease, Busy> {
        let limits = self.limits_of(party);
        let share = Share {
            what: "calls at once",
            total: MOST_CALLS_AT_ONCE,
            per_group: party.group_limit(limits.calls_at_once, limits.tenant_calls_at_once),
            per_caller: limits.calls_at_once,
            waiting: limits.calls_waiting,
            patience: PATIENCE,
        };
        self.calls.running.take(party, 1, share).await
    }

    /// A stream may last for days, so it is a running call only while it stores a part.
    pub async fn start_stream(&self, party: &Party) -> Result<Lease, Busy> {
        let share = Share {
            what: "audit streams",
            total: MOST_STREAMS,
            per_group: MOST_STREAMS,
            per_caller: MOST_STREAMS_OF_CLUSTER,
            waiting: self.limits().calls_waiting,
            patience: PATIENCE,
        };
        self.calls.streaming.take(party, 1, share).await
    }
}
