//! The call that a task works for, so that no use case has to pass on whose share it spends.
//!
//! A task that works for no call is one of Leasehold's own loops.

use std::sync::{Arc, Mutex};

use super::{Lease, Party};

tokio::task_local! {
    static CURRENT: Call;
}

/// What it holds is given back when its last clone is dropped.
#[derive(Clone)]
pub struct Call {
    pub party: Party,
    held: Arc<Mutex<Vec<Held>>>,
}

struct Held {
    name: Option<String>,
    _lease: Lease,
}

impl Call {
    pub fn new(party: Party) -> Self {
        Self { party, held: Arc::default() }
    }

    pub fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok()
    }

    pub async fn run<T>(&self, work: impl Future<Output = T>) -> T {
        CURRENT.scope(self.clone(), work).await
    }

    /// Keeps a lease until the call ends.
    pub fn hold(&self, lease: Lease) {
        self.held.lock().expect("no holder panics").push(Held { name: None, _lease: lease });
    }

    /// The same for a lease that the call needs only once, however often it asks.
    pub fn hold_as(&self, name: &str, lease: Lease) {
        let held = Held { name: Some(name.into()), _lease: lease };
        self.held.lock().expect("no holder panics").push(held);
    }

    pub fn holds(&self, name: &str) -> bool {
        let held = self.held.lock().expect("no holder panics");
        held.iter().any(|held| held.name.as_deref() == Some(name))
    }
}

pub fn current_party() -> Party {
    Call::current().map_or(Party::BACKGROUND, |call| call.party)
}

/// Has `work` count against the current call, even in a task of its own.
pub fn inherit<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    let call = Call::current();
    async move {
        match call {
            Some(call) => call.run(work).await,
            None => work.await,
        }
    }
}
