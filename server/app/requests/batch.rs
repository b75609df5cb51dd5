//! Opens or tries a request for each of many namespaces. Each stands or falls alone.

use serde::Serialize;
use utoipa::ToSchema;

use super::{filters, preview::preview, submit::submit};
use crate::{
    access::{Caller, Scope},
    app::{App, Paging},
    domain::{
        requests::{Draft, RequestId, State},
        values::names::{NamespaceName, TenantName},
    },
    error::{Error, Result},
    store::{self, requests::RequestFilter},
};

/// The outcome of one of many requests.
#[derive(Debug, Serialize, ToSchema)]
pub struct Submission {
    pub namespace: Option<NamespaceName>,
    pub tenant: Option<TenantName>,
    /// Null when it was refused, or only tried.
    pub request: Option<RequestId>,
    pub error: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct WarnedSubmission {
    #[serde(flatten)]
    pub submission: Submission,
    /// What its approver is warned of.
    pub warnings: Vec<String>,
}

/// A draft that was not refused.
struct Accepted {
    request: Option<RequestId>,
    warnings: Vec<String>,
}

impl WarnedSubmission {
    /// For a namespace that got no draft.
    pub(in crate::app) fn refused(namespace: NamespaceName, why: String) -> Self {
        let submission = Submission {
            namespace: Some(namespace),
            tenant: None,
            request: None,
            error: Some(why),
        };
        Self { submission, warnings: Vec::new() }
    }

    fn of(draft: Draft, outcome: Result<Accepted>) -> Result<Self> {
        let mut submission = Submission {
            namespace: draft.namespace,
            tenant: Some(draft.tenant),
            request: None,
            error: None,
        };
        let mut warnings = Vec::new();
        match outcome {
            Err(error @ Error::Internal(_)) => return Err(error),
            Err(refusal) => submission.error = Some(refusal.plain()),
            Ok(accepted) => {
                submission.request = accepted.request;
                warnings = accepted.warnings;
            }
        }
        Ok(Self { submission, warnings })
    }
}

pub async fn submit_all(
    app: &App,
    caller: &Caller,
    drafts: Vec<Draft>,
) -> Result<Vec<WarnedSubmission>> {
    let mut outcomes = Vec::new();
    for draft in drafts {
        let outcome = submit_one(app, caller, &draft).await;
        outcomes.push(WarnedSubmission::of(draft, outcome)?);
    }
    Ok(outcomes)
}

pub async fn try_all(
    app: &App,
    caller: &Caller,
    drafts: Vec<Draft>,
) -> Result<Vec<WarnedSubmission>> {
    let mut outcomes = Vec::new();
    for draft in drafts {
        let outcome = try_one(app, caller, &draft).await;
        outcomes.push(WarnedSubmission::of(draft, outcome)?);
    }
    Ok(outcomes)
}

async fn submit_one(app: &App, caller: &Caller, draft: &Draft) -> Result<Accepted> {
    refuse_duplicate(app, draft).await?;
    let request = submit(app, caller, draft.clone()).await?;
    Ok(Accepted { request: Some(request.id), warnings: request.terms.warnings })
}

async fn try_one(app: &App, caller: &Caller, draft: &Draft) -> Result<Accepted> {
    refuse_duplicate(app, draft).await?;
    let preview = preview(app, caller, draft).await?;
    Error::unless_empty(preview.errors)?;
    Ok(Accepted { request: None, warnings: preview.terms.warnings })
}

/// Only a pending request with the same fields is a duplicate. One of the same kind may ask for
/// another profile or another tenant.
async fn refuse_duplicate(app: &App, draft: &Draft) -> Result<()> {
    let same_kind = RequestFilter {
        state: Some(State::Pending),
        kind: Some(draft.kind()),
        tenant: Some(draft.tenant.clone()),
        ..filters::neighbours(draft.target()?)
    };
    let mut paging = Paging::default();
    loop {
        let db = &mut *app.db().await?;
        let page = store::requests::list(db, Scope::SYSTEM, &same_kind, &paging).await?;
        if let Some(same) = page.items.iter().find(|request| request.draft.ask == draft.ask) {
            return Err(Error::conflict(format!("Request {} already asks for this.", same.id)));
        }
        if page.next.is_none() {
            return Ok(());
        }
        paging = paging.from(page.next);
    }
}
