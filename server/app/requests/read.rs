//! Reads requests. Wherever someone can decide one, it is shown as it stands at that moment.

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    current::Current,
    ending::{self, Ending},
    inbox, locks,
    verdict::{self, Verdict},
    view::{May, RequestDetail, RequestView},
};
use crate::{
    access::Caller,
    app::{App, Page, Paging, fleet},
    domain::requests::{RequestId, Source, State},
    error::Result,
    store::{
        self,
        requests::{RequestFilter, WaitingFor},
    },
};

/// A request, with where it came from and what became of it.
#[derive(Debug, Serialize, ToSchema)]
pub struct RequestReport {
    #[serde(flatten)]
    pub detail: RequestDetail,
    pub source: Source,
    /// Null unless it was approved, and its effect has since been ended.
    pub ending: Option<Ending>,
}

pub async fn list(
    app: &App,
    caller: &Caller,
    filter: &RequestFilter,
    paging: &Paging,
) -> Result<Page<RequestView>> {
    match filter.waiting {
        Some(WaitingFor::Me) => inbox::list(app, caller, filter, paging).await,
        None => list_as_stored(app, caller, filter, paging).await,
    }
}

/// For a list that only links to its requests, and so may be a moment behind.
pub async fn list_as_stored(
    app: &App,
    caller: &Caller,
    filter: &RequestFilter,
    paging: &Paging,
) -> Result<Page<RequestView>> {
    let page = store::requests::list(&mut *app.db().await?, caller.scope(), filter, paging).await?;
    Ok(page.map(RequestView::of))
}

pub async fn get(app: &App, caller: &Caller, id: RequestId) -> Result<RequestDetail> {
    Ok(report(app, caller, id).await?.detail)
}

pub async fn report(app: &App, caller: &Caller, id: RequestId) -> Result<RequestReport> {
    let stored = locks::find(&mut *app.db().await?, caller.scope(), id).await?;
    let Current { request, budget_after } = Current::of(app, caller, stored).await?;
    let permits = |verdict| verdict::permits(caller, &request, verdict).is_ok();
    let may = May {
        approve: permits(Verdict::Approve),
        refuse: permits(Verdict::Reject),
        withdraw: permits(Verdict::Withdraw),
        edit: request.state == State::Pending && request.author == *caller.name(),
        comment: verdict::may_comment(caller, &request),
    };
    let db = &mut *app.db().await?;
    let timeline = store::timeline::of(db, &request).await?;
    let ending = ending::of(db, &request).await?;
    let source = request.review.source;
    let mut request = RequestView::of(request);
    fleet::explain_wait(db, &mut request).await?;
    let detail = RequestDetail { request, timeline, budget_after, may };
    Ok(RequestReport { detail, source, ending })
}
