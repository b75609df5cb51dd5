//! The budgets of bodies: for their bytes as they arrive, and for what is then made of them.
//!
//! Each is claimed whole and in this order, so that no two calls wait for each other.

use std::time::Duration;

use super::Capacity;
use crate::access::shares::{Busy, Lease, Party, Queue, Share};

const MIB: usize = 1 << 20;
/// A body up to this size is part of what a connection costs, so that stalled uploads cannot hold
/// up a sign-in from the same address.
pub const SMALL: usize = 16 << 10;
/// What is made of a body up to this size is part of what a call costs.
pub const TINY: usize = 2 << 10;
/// The largest body of a call or a form.
pub const LARGEST: usize = MIB;
/// Whoever is not signed in has only the sign-in form to send.
pub const LARGEST_OF_STRANGER: usize = 64 << 10;

const BYTES: Share = Share {
    what: "bodies on their way in",
    total: 16 * MIB,
    per_group: 6 * MIB,
    per_caller: 4 * MIB,
    waiting: 0,
    patience: Duration::from_secs(120),
};
const MEMORY: Share = Share {
    what: "memory for large inputs",
    total: 64 * MIB,
    per_group: 28 * MIB,
    per_caller: 24 * MIB,
    ..BYTES
};
const UPLOADS: Share =
    Share { what: "uploads of operators", total: 1, per_group: 1, per_caller: 1, ..BYTES };

/// How much memory a byte of input may become, as when a line of YAML stands for a pod.
const GROWTH: usize = 512;
/// The limits on values, fields and what preflight makes keep any input to about this much.
const MOST_GROWN: usize = 20 * MIB;

#[derive(Default)]
pub(super) struct Bodies {
    bytes: Queue,
    memory: Queue,
    uploads: Queue,
}

impl Capacity {
    pub async fn receive(&self, party: &Party, length: usize) -> Result<Lease, Busy> {
        self.bodies.bytes.take(party, length, self.with_queue(party, BYTES)).await
    }

    /// An admin's upload is outside both budgets, so there is one at a time.
    pub async fn receive_operator(&self, party: &Party) -> Result<Lease, Busy> {
        self.bodies.uploads.take(party, 1, self.with_queue(party, UPLOADS)).await
    }

    pub async fn work_on(&self, party: &Party, length: usize) -> Result<Lease, Busy> {
        let grown = (length * GROWTH).min(MOST_GROWN);
        self.bodies.memory.take(party, grown, self.with_queue(party, MEMORY)).await
    }

    fn with_queue(&self, party: &Party, share: Share) -> Share {
        Share { waiting: self.limits_of(party).calls_waiting, ..share }
    }
}
