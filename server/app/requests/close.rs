//! Closes pending requests on Leasehold's own account: they expired, or lost their point.

use chrono::Utc;

use super::{filters, journal, locks::Locked};
use crate::{
    access::Scope,
    app::App,
    domain::{
        people::subject::Subject,
        requests::{Act, State},
        values::names::{TenantName, UserName},
    },
    error::Result,
    store::{
        self, Db,
        namespaces::Namespace,
        requests::{Request, RequestFilter},
    },
};

/// A closed request waits for nothing, so it has no problem left.
pub fn close(request: &mut Request, state: State) {
    request.state = state;
    request.problem = None;
}

/// Withdraws the pending requests that match. To be called under their locks, as are the next two.
pub async fn void(db: &mut Db, filter: RequestFilter, why: &str) -> Result<()> {
    void_those(db, filter, |_| true, why).await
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
    let is_theirs = |request: &Request| {
        let author_left = leavers.contains(&Subject::user(&request.author));
        let recipient_left = request.draft.recipient().is_some_and(|it| leavers.contains(it));
        author_left || recipient_left
    };
    let filter = RequestFilter { tenant: Some(tenant.clone()), ..RequestFilter::default() };
    void_those(db, filter, is_theirs, "Its author or its recipient has left the tenant.").await
}

pub(super) async fn void_those(
    db: &mut Db,
    filter: RequestFilter,
    picks: impl Fn(&Request) -> bool,
    why: &str,
) -> Result<()> {
    for mut request in filters::pending(db, filter).await? {
        if picks(&request) {
            close(&mut request, State::Withdrawn);
            journal::save(db, &request, &UserName::system(), Act::Withdrawn, Some(why)).await?;
        }
    }
    Ok(())
}

/// Withdraws a disabled account's requests and strikes its approvals. To be called under the lock
/// of all tenants.
pub async fn forget(db: &mut Db, user: &UserName) -> Result<()> {
    let theirs = RequestFilter { author: Some(user.clone()), ..RequestFilter::default() };
    void(db, theirs, "Its author's account was disabled.").await?;
    for mut request in filters::pending(db, RequestFilter::default()).await? {
        if request.review.reviewers().contains(user) {
            request.review.strike(user);
            let why = format!("The word of {user} no longer counts: their account was disabled.");
            journal::save(db, &request, &UserName::system(), Act::Commented, Some(&why)).await?;
        }
    }
    Ok(())
}

pub async fn expire(app: &App) -> Result<()> {
    let overdue = store::requests::overdue(&mut *app.db().await?, Utc::now()).await?;
    for id in overdue {
        let (mut locked, mut request) = Locked::with_request(app, Scope::SYSTEM, id, None).await?;
        if request.state == State::Pending {
            close(&mut request, State::Expired);
            let system = UserName::system();
            journal::save(&mut locked.tx, &request, &system, Act::Expired, None).await?;
        }
        locked.commit().await?;
    }
    Ok(())
}
