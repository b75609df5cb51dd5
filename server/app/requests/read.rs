//! Requests as callers see them, before and after they are made.

use serde::Serialize;
use utoipa::ToSchema;

use super::{RequestFilter, TimelineEntry, Verdict, decide, find, look, propose, submit};
use crate::{
    access::Caller,
    app::{App, Page, Paging},
    domain::{
        DateTime,
        quota::budget::Meter,
        requests::{Draft, RequestId, Review, Stage, State, Terms},
        tenancy::adoption::Survey,
        values::names::{UserName, WorkflowName},
    },
    error::{Error, FieldError, Result},
    store::{self, Db, requests::Request},
};

#[derive(Debug, Serialize, ToSchema)]
pub struct RequestView {
    pub id: RequestId,
    pub state: State,
    pub author: UserName,
    #[serde(flatten)]
    pub draft: Draft,
    #[serde(flatten)]
    pub terms: Terms,
    /// While pending: why it cannot be approved. Afterwards: why it is not applied, in the API
    /// server's words.
    pub error: Option<String>,
    /// Null for the default: one admin who is not the author.
    pub workflow: Option<WorkflowName>,
    pub stages: Vec<StageView>,
    pub changes_requested_by: Option<UserName>,
    /// What the namespace held when the request was made.
    pub survey: Option<Survey>,
    /// The revision that its approval made.
    pub bundle_revision: Option<i32>,
    pub created_at: DateTime,
    /// When it expires if it is still pending.
    pub expires_at: DateTime,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct StageView {
    #[serde(flatten)]
    pub stage: Stage,
    pub approved_by: Vec<UserName>,
    /// The request waits for this stage.
    pub waiting: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct RequestDetail {
    #[serde(flatten)]
    pub request: RequestView,
    pub timeline: Vec<TimelineEntry>,
    /// While pending, for those who can see the tenant: its budget after approval.
    pub budget_after: Vec<Meter>,
    pub may: May,
}

/// What the caller may do now.
#[derive(Debug, Serialize, ToSchema)]
pub struct May {
    pub approve: bool,
    /// Reject, or ask for changes.
    pub refuse: bool,
    pub withdraw: bool,
    pub edit: bool,
    pub comment: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Preview {
    #[serde(flatten)]
    pub terms: Terms,
    /// The workflow that this request would get. Null for the default.
    pub workflow: Option<WorkflowName>,
    pub stages: Vec<StageView>,
    pub budget_after: Vec<Meter>,
    /// Why it would be refused although it can be worked out, as when it is past the budget.
    pub errors: Vec<FieldError>,
    pub survey: Option<Survey>,
}

/// Who would have to approve a request.
#[derive(Debug, Serialize, ToSchema)]
pub struct Routing {
    /// Null for the default.
    pub workflow: Option<WorkflowName>,
    pub stages: Vec<StageView>,
    pub warnings: Vec<String>,
}

fn stages(review: &Review, pending: bool) -> Vec<StageView> {
    let view = |(index, stage): (usize, &Stage)| StageView {
        stage: stage.clone(),
        approved_by: review.given(index).cloned().collect(),
        waiting: pending && review.stage() == Some(index),
    };
    review.rules.stages.iter().enumerate().map(view).collect()
}

pub(super) fn view(request: Request) -> RequestView {
    let Request {
        id,
        author,
        draft,
        mut terms,
        survey,
        review,
        state,
        problem,
        revision,
        created_at,
        expires_at,
        ..
    } = request;
    let stages = stages(&review, state == State::Pending);
    terms.warnings.extend(review.warning.into_iter().chain(review.doubt));
    RequestView {
        id,
        state,
        author,
        draft,
        terms,
        error: problem,
        workflow: review.workflow,
        stages,
        changes_requested_by: review.changes_requested_by.filter(|_| state == State::Pending),
        survey,
        bundle_revision: revision,
        created_at,
        expires_at,
    }
}

async fn shortage(db: &mut Db, review: &Review) -> Result<Option<String>> {
    Ok(review.unsatisfiable(&store::users::wearing(db, &review.named()).await?))
}

/// Warns of a stage that nobody could satisfy. People come and go, so the warning is shown and
/// never stored.
pub(super) async fn flag_shortage(db: &mut Db, request: &mut Request) -> Result<()> {
    request.terms.warnings.extend(shortage(db, &request.review).await?);
    Ok(())
}

pub async fn list(
    app: &App,
    caller: &Caller,
    filter: &RequestFilter,
    paging: &Paging,
) -> Result<Page<RequestView>> {
    Ok(store::requests::list(&mut *app.db().await?, caller.scope(), filter, paging)
        .await?
        .map(view))
}

pub async fn get(app: &App, caller: &Caller, id: RequestId) -> Result<RequestDetail> {
    let db = &mut *app.db().await?;
    let mut request = find(db, caller.scope(), id).await?;
    let (pending, mut budget_after) = (request.state == State::Pending, Vec::new());
    if pending {
        flag_shortage(db, &mut request).await?;
        if let Ok(worked) =
            propose::propose(db, &request.draft, Some(&request.author), request.survey.as_ref())
                .await
        {
            let (meters, verdict) = worked.budget(db, &request.draft).await?;
            request.problem = request.problem.or(verdict.err().map(|spent| spent.plain()));
            if worked
                .tenant
                .is_some_and(|tenant| caller.oversees() || caller.acts_for(&tenant.name))
            {
                budget_after = meters;
            }
        }
    }
    let permits = |verdict| decide::permits(caller, &request, verdict).is_ok();
    let may = May {
        approve: permits(Verdict::Approve),
        refuse: permits(Verdict::Reject),
        withdraw: permits(Verdict::Withdraw),
        edit: pending && request.author == *caller.name(),
        comment: decide::may_comment(caller, &request),
    };
    Ok(RequestDetail {
        timeline: store::timeline::of(db, &request).await?,
        request: view(request),
        budget_after,
        may,
    })
}

/// What submitting this draft would show, with nothing stored.
pub async fn preview(app: &App, caller: &Caller, draft: &Draft) -> Result<Preview> {
    look::authorise(&mut *app.db().await?, caller, draft).await?;
    let survey = look::look(app, draft).await?;
    let db = &mut *app.db().await?;
    let worked = propose::propose(db, draft, Some(caller.name()), survey.as_ref()).await?;
    let (budget_after, verdict) = worked.budget(db, draft).await?;
    let errors =
        verdict.and(submit::refuse_idle(draft, &worked)).err().map(|error| error.fields().to_vec());
    let review = submit::review_for(db, draft, &caller.user, &worked).await?;
    let mut terms = worked.proposal.terms;
    terms.warnings.extend(review.warning.clone().into_iter().chain(shortage(db, &review).await?));
    Ok(Preview {
        terms,
        stages: stages(&review, false),
        workflow: review.workflow,
        budget_after,
        errors: errors.unwrap_or_default(),
        survey,
    })
}

/// The workflow that this draft would get from `author`, or else from the caller.
pub async fn trial(
    app: &App,
    caller: &Caller,
    draft: &Draft,
    author: Option<&UserName>,
) -> Result<Routing> {
    caller.must_oversee()?;
    let db = &mut *app.db().await?;
    let author = store::users::get(db, author.unwrap_or(caller.name())).await?;
    let author = author.ok_or_else(|| Error::invalid("author", "There is no such account."))?;
    let worked = propose::propose(db, draft, Some(&author.name), None).await?;
    let review = submit::review_for(db, draft, &author, &worked).await?;
    let shortage = shortage(db, &review).await?;
    let (stages, warnings) =
        (stages(&review, false), review.warning.into_iter().chain(shortage).collect());
    Ok(Routing { workflow: review.workflow, stages, warnings })
}
