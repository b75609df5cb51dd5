//! Closes pending requests on Leasehold's own account: they expired, or lost their point.
//!
//! A change may withdraw thousands while it holds a tenant's lock. It closes the first few itself,
//! and records the rest for the background. `recheck` reads that record, so none is approved.

use chrono::Utc;

use super::{
    filters, journal,
    locks::{self, Locked},
};
use crate::{
    access::Scope,
    app::App,
    domain::{
        people::subject::Subject,
        requests::{Act, RequestId, State},
        values::names::{TenantName, UserName},
    },
    error::Result,
    store::{
        self, Db,
        namespaces::Namespace,
        requests::{Request, RequestFilter, pending, withdrawals},
    },
};

/// How many other requests one change rewrites in its own transaction.
const MOST_UNDER_THE_LOCK: usize = 20;
const WITHDRAWALS_AT_ONCE: i64 = 100;

/// A closed request waits for nothing, so it has no problem left.
pub fn close(request: &mut Request, state: State) {
    request.state = state;
    request.problem = None;
}

/// Withdraws the pending requests that match. To be called under their locks, as are the next
/// three.
pub async fn void(db: &mut Db, filter: RequestFilter, why: &str) -> Result<()> {
    let matching = pending::matching(db, &filter).await?;
    void_those(db, &matching, why).await
}

/// Withdraws the tenant's pending requests about a namespace.
pub async fn void_for(db: &mut Db, namespace: &Namespace, why: &str) -> Result<()> {
    void(db, filters::about(namespace), why).await
}

/// Withdraws what those who left a tenant had asked of it, or stood to gain.
pub async fn void_for_leavers(db: &mut Db, tenant: &TenantName, leavers: &[Subject]) -> Result<()> {
    if leavers.is_empty() {
        return Ok(());
    }
    let theirs = pending::involving(db, tenant, leavers).await?;
    void_those(db, &theirs, "Its author or its recipient has left the tenant.").await
}

pub(super) async fn void_those(db: &mut Db, requests: &[RequestId], why: &str) -> Result<()> {
    let (now, later) = requests.split_at(requests.len().min(MOST_UNDER_THE_LOCK));
    for id in now {
        let request = locks::find(db, Scope::SYSTEM, *id).await?;
        withdraw(db, request, why).await?;
    }
    void_later(db, later, why).await
}

/// Leaves the withdrawals to the background, and so needs none of their locks.
pub async fn void_later(db: &mut Db, requests: &[RequestId], why: &str) -> Result<()> {
    if !requests.is_empty() {
        withdrawals::defer(db, requests, why).await?;
        store::stale_requests::add_those(db, requests).await?;
    }
    Ok(())
}

async fn withdraw(db: &mut Db, mut request: Request, why: &str) -> Result<()> {
    close(&mut request, State::Withdrawn);
    journal::save(db, &request, &UserName::system(), Act::Withdrawn, Some(why)).await
}

/// Withdraws a disabled account's requests and strikes its approvals. To be called under the lock
/// of all tenants.
pub async fn forget(db: &mut Db, user: &UserName) -> Result<()> {
    let theirs = RequestFilter { author: Some(user.clone()), ..RequestFilter::default() };
    void(db, theirs, "Its author's account was disabled.").await?;

    let reviewed = pending::reviewed_by(db, user).await?;
    let (now, later) = reviewed.split_at(reviewed.len().min(MOST_UNDER_THE_LOCK));
    let why = format!("The word of {user} no longer counts: their account was disabled.");
    for id in now {
        let mut request = locks::find(db, Scope::SYSTEM, *id).await?;
        request.review.strike(user);
        journal::save(db, &request, &UserName::system(), Act::Commented, Some(&why)).await?;
    }
    // `recheck` strikes the word of anyone who could not give it today.
    Ok(store::stale_requests::add_those(db, later).await?)
}

/// Closes one batch of the requests that have expired, and of the deferred withdrawals that a crash
/// left behind. Each has a transaction of its own, and one that fails holds up no other.
pub async fn expire(app: &App) -> Result<()> {
    let mut due = store::requests::overdue(&mut *app.db().await?, Utc::now()).await?;
    due.extend(withdrawals::outstanding(&mut *app.db().await?, WITHDRAWALS_AT_ONCE).await?);
    let mut outcome = Ok(());
    for id in due {
        outcome = outcome.and(close_if_due(app, id).await);
    }
    outcome
}

async fn close_if_due(app: &App, id: RequestId) -> Result<()> {
    let (mut locked, mut request) = Locked::with_request(app, Scope::SYSTEM, id, None).await?;
    let db = &mut *locked.tx;
    if request.state != State::Pending {
        return locked.commit().await;
    }
    if let Some(why) = withdrawals::reason(db, id).await? {
        withdraw(db, request, &why).await?;
    } else if request.expires_at <= Utc::now() {
        close(&mut request, State::Expired);
        journal::save(db, &request, &UserName::system(), Act::Expired, None).await?;
    }
    locked.commit().await
}
