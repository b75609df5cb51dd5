//! Requests, from the first preview to the decision.

mod decide;
mod enact;
mod journal;
mod look;
mod propose;
mod read;
mod submit;
mod upkeep;

pub use decide::{BulkDecision, Comment, Decided, Decision, Verdict, comment, decide, decide_all};
pub(super) use journal::log;
pub use read::{
    Preview, RequestDetail, RequestView, Routing, StageView, get, list, preview, trial,
};
use sqlx::{Postgres, Transaction};
pub(super) use submit::{Grounds, open_release, submit_all, submit_on, try_all};
pub use submit::{Submission, edit, submit};
use tokio::sync::MutexGuard;
pub(super) use upkeep::{
    about, expire, forget, installs, refresh, void, void_for, void_for_leavers,
};

pub use crate::store::{
    requests::{RequestFilter, WaitingFor},
    timeline::TimelineEntry,
};
use crate::{
    access::Scope,
    app::App,
    domain::{
        requests::{Ask, Draft, RequestId, State},
        values::names::TenantName,
    },
    error::{Error, Result},
    store::{self, Db, requests::Request},
};

async fn find(db: &mut Db, scope: &Scope, id: RequestId) -> Result<Request> {
    store::requests::get(db, scope, id).await?.ok_or(Error::NotFound("request"))
}

/// Locks the tenants whose budgets a request touches.
async fn lock(db: &mut Db, draft: &Draft) -> Result<()> {
    match &draft.ask {
        Ask::Transfer(transfer) => {
            Ok(store::locks::tenants(db, &[&draft.tenant, &transfer.to]).await?)
        }
        // An upgrade revises every namespace that the operator serves.
        Ask::Install(_) | Ask::Uninstall(_) => Ok(store::locks::all_tenants(db).await?),
        // Tenants compete for an operator that watches only one namespace.
        Ask::Operator(_) => {
            Ok(store::locks::tenants(db, &[&draft.tenant, &TenantName::platform()]).await?)
        }
        _ => Ok(store::locks::tenants(db, &[&draft.tenant]).await?),
    }
}

/// Begins a transaction that holds the locks of a draft's tenants, in its turn.
async fn begin_locked<'a>(
    app: &'a App,
    draft: &Draft,
) -> Result<(MutexGuard<'a, ()>, Transaction<'static, Postgres>)> {
    let turn = app.turns.wait(&draft.tenant).await;
    let mut tx = app.begin().await?;
    lock(&mut tx, draft).await?;
    Ok((turn, tx))
}

async fn draft_of(db: &mut Db, scope: &Scope, id: RequestId) -> Result<Draft> {
    store::requests::draft(db, scope, id).await?.ok_or(Error::NotFound("request"))
}

/// Reads a request under its tenants' locks.
async fn locked(db: &mut Db, scope: &Scope, id: RequestId) -> Result<Request> {
    let draft = draft_of(db, scope, id).await?;
    lock(db, &draft).await?;
    find(db, scope, id).await
}

fn must_be_pending(request: &Request) -> Result<()> {
    match request.state {
        State::Pending if request.expires_at > chrono::Utc::now() => Ok(()),
        State::Pending => Err(Error::conflict("This request has expired.")),
        state => Err(Error::conflict(format!("This request is no longer pending: it is {state}."))),
    }
}
