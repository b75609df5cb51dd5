//! Lets calls about one tenant wait in this process, and not for its lock in Postgres.
//!
//! Each that waited there would hold a connection, and one busy tenant would take them all.

use std::hash::{BuildHasher, RandomState};

use tokio::sync::{Mutex, MutexGuard};

use crate::domain::values::names::TenantName;

const QUEUES: usize = 256;

pub struct Turns {
    queues: [Mutex<()>; QUEUES],
    hasher: RandomState,
}

impl Default for Turns {
    fn default() -> Self {
        Self { queues: std::array::from_fn(|_| Mutex::default()), hasher: RandomState::new() }
    }
}

impl Turns {
    /// It only orders the callers. The lock in Postgres is what protects the tenant.
    /// Calls about no tenant share a queue.
    pub async fn wait(&self, tenant: Option<&TenantName>) -> MutexGuard<'_, ()> {
        let hash = self.hasher.hash_one(tenant.map(TenantName::as_str));
        self.queues[hash as usize % QUEUES].lock().await
    }
}
