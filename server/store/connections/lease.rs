//! Cuts off work that holds a connection for too long, or while its session ends.
//!
//! The driver has no deadline of its own, and a query on a silent connection would never return.

use std::ops::{Deref, DerefMut};

use sqlx::{Postgres, pool::PoolConnection};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

tokio::task_local! {
    static CUT_OFF: CancellationToken;
}

pub(crate) type Connection = Lease<PoolConnection<Postgres>>;
pub(crate) type Transaction = Lease<sqlx::Transaction<'static, Postgres>>;

/// Runs a call or a loop's turn. Returns none if one of its leases ran out first.
pub(crate) fn attend<T>(work: impl Future<Output = T>) -> impl Future<Output = Option<T>> {
    let cut_off = CancellationToken::new();
    let work = Box::pin(CUT_OFF.scope(cut_off.clone(), work));
    cut_off.run_until_cancelled_owned(work)
}

pub(crate) struct Lease<T> {
    held: T,
    _alarm: AbortOnDropHandle<()>,
}

impl<T> Lease<T> {
    /// Whoever still has the lease when `expiry` completes is cut off.
    pub(super) fn until(expiry: impl Future<Output = ()> + Send + 'static, held: T) -> Self {
        let holder = CUT_OFF.try_with(Clone::clone).unwrap_or_default();
        let alarm = tokio::spawn(async move {
            expiry.await;
            holder.cancel();
        });
        Self { held, _alarm: AbortOnDropHandle::new(alarm) }
    }
}

impl Transaction {
    pub async fn commit(self) -> sqlx::Result<()> {
        let Self { held, _alarm } = self;
        held.commit().await
    }
}

impl<T: Deref> Deref for Lease<T> {
    type Target = T::Target;

    fn deref(&self) -> &Self::Target {
        &self.held
    }
}

impl<T: DerefMut> DerefMut for Lease<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.held
    }
}
