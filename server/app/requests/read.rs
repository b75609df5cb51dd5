//! Reads requests. Wherever someone can decide one, it is shown as it stands at that moment.

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    ending::{self, Ending},
    locks,
    recheck::recheck,
    rework, routing,
    verdict::{self, Verdict},
    view::{May, RequestDetail, RequestView},
};
use crate::{
    access::Caller,
    app::{App, Page, Paging},
    domain::{
        quota::budget::Meter,
        requests::{RequestId, Source, State},
    },
    error::Result,
    store::{
        self,
        requests::{Request, RequestFilter},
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
    let is_inbox = filter.waiting.is_some();
    if !is_inbox {
        return list_as_stored(app, caller, filter, paging).await;
    }
    let page = store::requests::list(&mut *app.db().await?, caller.scope(), filter, paging).await?;
    let mut items = Vec::new();
    for stored in page.items {
        let current = Current::of(app, caller, stored).await?;
        if current.request.state == State::Pending {
            items.push(RequestView::of(current.request));
        }
    }
    Ok(Page { items, next: page.next })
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
    let detail = RequestDetail { request: RequestView::of(request), timeline, budget_after, may };
    Ok(RequestReport { detail, source, ending })
}

/// A request with every warning that it has at this moment.
struct Current {
    request: Request,
    /// Empty for a caller who may not see the paying tenant.
    budget_after: Vec<Meter>,
}

impl Current {
    async fn of(app: &App, caller: &Caller, mut request: Request) -> Result<Self> {
        let mut budget_after = Vec::new();
        if request.state != State::Pending {
            return Ok(Self { request, budget_after });
        }
        let checked = recheck(&mut *app.db().await?, &mut request).await?;
        let mut evaluation = checked.evaluation;
        // The background has not come to it yet. What is shown must be what is stored.
        if checked.moved {
            (request, evaluation) = rework::rework_one(app, request.id).await?;
        }
        let db = &mut *app.db().await?;
        if request.state == State::Pending {
            request.terms.warnings.extend(routing::shortage(db, &request.review).await?);
        }
        if let Some(evaluation) = evaluation {
            let budget = evaluation.check_budget(db).await?;
            request.problem = budget.refusal.map(|spent| spent.plain());
            let payer = evaluation.namespace().map(|change| &change.payer.name);
            if payer.is_some_and(|payer| caller.oversees() || caller.acts_for(payer)) {
                budget_after = budget.meters;
            }
        }
        Ok(Self { request, budget_after })
    }
}
