//! A semaphore that is fair among callers, and whose waits have a length and a deadline.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
};

use tokio::sync::oneshot;

use super::{
    Party, Share,
    ledger::{Claim, Ledger, Limit},
};
use crate::error::Error;

/// Why a claim was refused.
#[derive(Debug, thiserror::Error)]
pub enum Busy {
    #[error("This is past the share of {what} for {whom}. Try again shortly.")]
    PastShare { what: String, whom: &'static str },
    #[error("Leasehold is at its limit of {what}. Try again shortly.")]
    Full { what: &'static str },
}

/// In the middle of a call something may have been done already, which 429 would deny.
impl From<Busy> for Error {
    fn from(busy: Busy) -> Self {
        Self::Unavailable(busy.to_string())
    }
}

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct Queue(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    ledger: Ledger,
    tickets: u64,
    /// By ticket. None of them could be granted.
    waiters: BTreeMap<u64, Waiter>,
}

struct Waiter {
    claim: Claim,
    granted: oneshot::Sender<()>,
}

/// A part of what a queue shares out. Dropping it gives that back.
pub struct Lease {
    queue: Queue,
    ticket: u64,
    party: Party,
    amount: usize,
}

impl Queue {
    pub async fn take(&self, party: &Party, amount: usize, share: Share) -> Result<Lease, Busy> {
        let claim = Claim { party: party.clone(), amount, share };
        let (granted, grant) = oneshot::channel();
        let ticket = self.state().enter(claim, granted).map_err(|at| busy(party, share, at))?;
        // From here on, a caller who goes away leaves the queue by dropping this.
        let lease = Lease { queue: self.clone(), ticket, party: party.clone(), amount };
        let _ = tokio::time::timeout(share.patience, grant).await;
        let obstacle = self.state().obstacle(ticket);
        match obstacle {
            None => Ok(lease),
            Some(limit) => Err(busy(party, share, limit)),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no holder panics")
    }
}

fn busy(party: &Party, share: Share, limit: Limit) -> Busy {
    let what = share.what;
    match limit {
        Limit::Caller => Busy::PastShare { what: what.into(), whom: party.caller_in_words() },
        Limit::Group => Busy::PastShare { what: what.into(), whom: party.group_in_words() },
        Limit::Total => Busy::Full { what },
    }
}

impl State {
    fn enter(&mut self, claim: Claim, granted: oneshot::Sender<()>) -> Result<u64, Limit> {
        self.tickets += 1;
        let Some(obstacle) = self.ledger.obstacle(&claim) else {
            self.ledger.grant(&claim);
            let _ = granted.send(());
            return Ok(self.tickets);
        };
        if let Some(queue) = self.ledger.full_queue(&claim) {
            // Whoever has filled their own queue is past their share, whatever it waits for.
            return Err(if obstacle == Limit::Total { queue } else { obstacle });
        }
        self.ledger.start_waiting(&claim.party);
        self.waiters.insert(self.tickets, Waiter { claim, granted });
        Ok(self.tickets)
    }

    /// None once the ticket is granted.
    fn obstacle(&self, ticket: u64) -> Option<Limit> {
        let waiter = self.waiters.get(&ticket)?;
        Some(self.ledger.obstacle(&waiter.claim).unwrap_or(Limit::Total))
    }

    fn next_waiter(&mut self) -> Option<Waiter> {
        let ledger = &self.ledger;
        let fitting = self.waiters.iter().filter(|(_, it)| ledger.obstacle(&it.claim).is_none());
        let (&ticket, _) = fitting.min_by_key(|(_, it)| ledger.rank(&it.claim.party))?;
        self.waiters.remove(&ticket)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = self.queue.state();
        if state.waiters.remove(&self.ticket).is_some() {
            state.ledger.stop_waiting(&self.party);
            return;
        }
        state.ledger.release(&self.party, self.amount);
        while let Some(Waiter { claim, granted }) = state.next_waiter() {
            state.ledger.grant(&claim);
            state.ledger.stop_waiting(&claim.party);
            // If the waiter has gone, its own lease gives this back.
            let _ = granted.send(());
        }
    }
}
