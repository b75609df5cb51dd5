//! A pending request as it stands at this moment, with every warning that it has.

use super::{recheck::recheck, rework, routing};
use crate::{
    access::Caller,
    app::App,
    domain::{quota::budget::Meter, requests::State},
    error::Result,
    store::requests::Request,
};

pub struct Current {
    pub request: Request,
    /// Empty for a caller who may not see the paying tenant.
    pub budget_after: Vec<Meter>,
}

impl Current {
    pub async fn of(app: &App, caller: &Caller, mut request: Request) -> Result<Self> {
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
