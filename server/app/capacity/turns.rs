//! Lets calls about one tenant wait in this process, and not for its lock in Postgres.
//!
//! Each that waited there would hold a connection, and one busy tenant would take them all.

use std::time::Duration;

use crate::{
    access::shares::{Key, Lease, Party, Queue, Share, call::current_party},
    domain::values::names::TenantName,
    error::Result,
};

const TURNS: Share = Share {
    what: "changes at once",
    total: usize::MAX,
    per_group: 1,
    per_caller: usize::MAX,
    waiting: 64,
    patience: Duration::from_secs(60),
};

#[derive(Default)]
pub struct Turns(Queue);

impl Turns {
    /// It only orders the callers, each in turn, so that Leasehold's own loops wait for one call
    /// and not for a queue. The lock in Postgres is what protects the tenant.
    /// Calls about no tenant share a queue.
    pub async fn wait(&self, tenant: Option<&TenantName>) -> Result<Lease> {
        let party = Party { group: Key::tenants(tenant), ..current_party() };
        Ok(self.0.take(&party, 1, TURNS).await?)
    }
}
