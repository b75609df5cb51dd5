//! Keeps pending requests true while the world moves under them.

use chrono::Utc;

use super::{
    RequestFilter,
    decide::close,
    journal, locked,
    propose::{self, Worked},
};
use crate::{
    access::Scope,
    app::{App, Paging},
    domain::{
        people::subject::Subject,
        requests::{Act, Draft, RequestId, State},
        values::names::{TenantName, UserName},
    },
    error::{Error, Result},
    store::{self, Db, namespaces::Namespace, requests::Request},
};

/// The requests of its tenant about one namespace.
pub fn about(namespace: &Namespace) -> RequestFilter {
    let (cluster, name) = (Some(namespace.cluster.clone()), Some(namespace.name.clone()));
    RequestFilter {
        tenant: Some(namespace.tenant.clone()),
        cluster,
        namespace: name,
        ..RequestFilter::default()
    }
}

/// The requests that install or remove operators.
pub fn installs() -> RequestFilter {
    RequestFilter { tenant: Some(TenantName::platform()), ..RequestFilter::default() }
}

/// The requests about the same namespace as `draft`, whoever's they are, or else about the same
/// cluster or tenant.
pub fn beside(draft: &Draft) -> RequestFilter {
    let tenant = Some(draft.tenant.clone()).filter(|_| draft.cluster.is_none());
    RequestFilter {
        tenant,
        cluster: draft.cluster.clone(),
        namespace: draft.namespace.clone(),
        ..RequestFilter::default()
    }
}

pub async fn pending(db: &mut Db, filter: RequestFilter) -> Result<Vec<Request>> {
    let filter = RequestFilter { state: Some(State::Pending), ..filter };
    Ok(store::requests::list(db, Scope::SYSTEM, &filter, &Paging::all()).await?.items)
}

/// Works a pending request out again, and stores what moved. Returns none where it can no longer be
/// approved.
pub async fn rework(db: &mut Db, request: &mut Request) -> Result<Option<Worked>> {
    let before = (request.terms.clone(), request.problem.take());
    let worked =
        match propose::propose(db, &request.draft, Some(&request.author), request.survey.as_ref())
            .await
        {
            Err(error @ Error::Internal(_)) => return Err(error),
            Err(error) => {
                request.problem = Some(error.plain());
                None
            }
            Ok(worked) => {
                request.terms = worked.proposal.terms.clone();
                Some(worked)
            }
        };
    if request.terms.digest != before.0.digest && request.review.lapse() {
        journal::save(db, request, &UserName::system(), Act::Lapsed, None).await?;
    } else if (&request.terms, &request.problem) != (&before.0, &before.1) {
        store::requests::save(db, request).await?;
    }
    Ok(worked)
}

/// Brings the pending requests that match up to date, after the change that moved them is
/// committed.
///
/// A failure is only logged: an approval works its request out again in any case.
pub async fn refresh(app: &App, filter: RequestFilter) {
    let filter = RequestFilter { state: Some(State::Pending), ..filter };
    let all = async {
        let mut paging = Some(Paging::first(100));
        while let Some(batch) = paging {
            let page = store::requests::list(&mut *app.db().await?, Scope::SYSTEM, &filter, &batch)
                .await?;
            for found in page.items {
                let mut tx = app.begin().await?;
                let mut request = locked(&mut tx, Scope::SYSTEM, found.id).await?;
                if request.state == State::Pending {
                    rework(&mut tx, &mut request).await?;
                }
                tx.commit().await?;
            }
            paging = page.next.map(|cursor| batch.from(Some(cursor)));
        }
        Ok::<_, Error>(())
    };
    if let Err(error) = all.await {
        tracing::warn!(error = error.for_log(), "cannot refresh pending requests");
    }
}

pub async fn refresh_neighbours(app: &App, request: &Request) {
    if matches!(request.state, State::Approved | State::Applied) {
        refresh(app, beside(&request.draft)).await;
    }
}

pub async fn void(
    db: &mut Db,
    filter: RequestFilter,
    except: Option<RequestId>,
    why: &str,
) -> Result<()> {
    void_those(db, filter, |request| Some(request.id) != except, why).await
}

async fn void_those(
    db: &mut Db,
    filter: RequestFilter,
    picks: impl Fn(&Request) -> bool,
    why: &str,
) -> Result<()> {
    for mut request in pending(db, filter).await?.into_iter().filter(picks) {
        let act = close(&mut request, State::Withdrawn, Act::Withdrawn);
        journal::save(db, &request, &UserName::system(), act, Some(why)).await?;
    }
    Ok(())
}

/// Withdraws the tenant's pending requests about a namespace. To be called under its lock.
pub async fn void_for(
    db: &mut Db,
    namespace: &Namespace,
    except: Option<RequestId>,
    why: &str,
) -> Result<()> {
    void(db, about(namespace), except, why).await
}

/// Withdraws what those who left a tenant had asked of it, or stood to gain. To be called under its
/// lock.
pub async fn void_for_leavers(db: &mut Db, tenant: &TenantName, leavers: &[Subject]) -> Result<()> {
    let theirs = |request: &Request| {
        leavers.iter().any(|leaver| {
            *leaver == Subject::user(&request.author) || Some(leaver) == request.draft.recipient()
        })
    };
    let filter = RequestFilter { tenant: Some(tenant.clone()), ..RequestFilter::default() };
    void_those(db, filter, theirs, "Its author or its recipient has left the tenant.").await
}

/// Withdraws a disabled account's requests and strikes its approvals. To be called under the lock
/// of all tenants.
pub async fn forget(db: &mut Db, user: &UserName) -> Result<()> {
    void(
        db,
        RequestFilter { author: Some(user.clone()), ..RequestFilter::default() },
        None,
        "Its author's account was disabled.",
    )
    .await?;
    for mut request in pending(db, RequestFilter::default()).await? {
        let before = request.review.clone();
        request.review.strike(user);
        if request.review != before {
            let why = format!("The word of {user} no longer counts: their account was disabled.");
            journal::save(db, &request, &UserName::system(), Act::Commented, Some(&why)).await?;
        }
    }
    Ok(())
}

pub async fn expire(app: &App) -> Result<()> {
    let overdue = store::requests::overdue(&mut *app.db().await?, Utc::now()).await?;
    for id in overdue {
        let mut tx = app.begin().await?;
        let mut request = locked(&mut tx, Scope::SYSTEM, id).await?;
        if request.state == State::Pending && request.expires_at <= Utc::now() {
            let act = close(&mut request, State::Expired, Act::Expired);
            journal::save(&mut tx, &request, &UserName::system(), act, None).await?;
        }
        tx.commit().await?;
    }
    Ok(())
}
