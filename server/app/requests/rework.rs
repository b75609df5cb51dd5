//! Keeps stored pending requests true while the world moves under them.
//!
//! Nothing depends on this being prompt: an approval, a request's page and the inbox each work a
//! request out again in any case.

use std::time::Duration;

use super::{
    evaluation::Evaluation,
    filters, journal,
    locks::Locked,
    recheck::{Entry, recheck},
};
use crate::{
    access::Scope,
    app::{
        App,
        loops::{Job, Loop, Next},
    },
    domain::{
        requests::{RequestId, State},
        values::names::UserName,
    },
    error::Result,
    store::{
        self, Db,
        connections::Lane,
        requests::{Request, RequestFilter},
    },
};

const AT_ONCE: i64 = 20;

/// Works a pending request out again, and stores what moved. To be called under its locks. Returns
/// none where it cannot be approved as it stands.
pub async fn rework(db: &mut Db, request: &mut Request) -> Result<Option<Evaluation>> {
    let stored_terms = request.terms.clone();
    let checked = recheck(db, request).await?;
    if checked.moved || request.terms != stored_terms {
        store::requests::save(db, request).await?;
    }
    for Entry { act, comment } in checked.entries {
        journal::log(db, request, &UserName::system(), act, comment.as_deref()).await?;
    }
    Ok(checked.evaluation)
}

/// As `rework`, in a transaction of its own. Also returns the request as it then is.
pub async fn rework_one(app: &App, id: RequestId) -> Result<(Request, Option<Evaluation>)> {
    let (mut locked, mut request) = Locked::with_request(app, Scope::SYSTEM, id, None).await?;
    let mut evaluation = None;
    if request.state == State::Pending {
        evaluation = rework(&mut locked.tx, &mut request).await?;
    }
    locked.commit().await?;
    Ok((request, evaluation))
}

/// Has the pending requests that match worked out again in the background. To be called after the
/// change that moved them is committed, so a failure is only logged.
pub async fn refresh(app: &App, filter: RequestFilter) {
    if let Err(error) = enqueue(app, &filter).await {
        tracing::warn!(error = error.for_log(), "cannot queue pending requests");
    }
}

async fn enqueue(app: &App, filter: &RequestFilter) -> Result<u64> {
    Ok(store::stale_requests::add(&mut *app.db().await?, filter).await?)
}

/// For a request that may just have been approved.
pub async fn refresh_neighbours(app: &App, request: &Request) -> Result<()> {
    if matches!(request.state, State::Approved | State::Applied) {
        refresh(app, filters::neighbours(request.draft.target()?)).await;
    }
    Ok(())
}

/// Runs until it is dropped. Every replica may run it.
pub async fn run(app: App) {
    let app = app.on(Lane::Background);
    let stale_requests = Loop::new(&app, Job::StaleRequests, None);
    loop {
        let next = stale_requests.turn(rework_oldest(&app)).await;
        stale_requests.wait(next).await;
    }
}

async fn rework_oldest(app: &App) -> Result<Next> {
    let stale = store::stale_requests::take(&mut *app.db().await?, AT_ONCE).await?;
    if stale.is_empty() {
        return Ok(None);
    }
    for id in stale {
        if let Err(error) = rework_one(app, id).await {
            tracing::warn!(request = %id, error = error.for_log(), "cannot work it out again");
        }
    }
    Ok(Some(Duration::ZERO))
}
