//! Opens and edits requests.

use chrono::Utc;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    RequestFilter, begin_locked, enact, journal, locked, look, must_be_pending,
    propose::{self, Worked},
    read::{self, RequestView},
    upkeep,
};
use crate::{
    access::{Caller, Scope},
    app::{App, Paging, users},
    domain::{
        bundles::Spec,
        people::user::User,
        requests::{
            self, Act, Ask, Draft, Kind, ReleaseAsk, RequestId, Review, State, WorkflowSpec,
        },
        tenancy::adoption::Survey,
        values::names::{NamespaceName, TenantName, UserName},
    },
    error::{Error, Result},
    store::{self, Db, namespaces::Namespace, requests::Request},
};

const MOST_PENDING: i64 = 10_000;

/// How one of many requests fared.
#[derive(Debug, Serialize, ToSchema)]
pub struct Submission {
    pub namespace: Option<NamespaceName>,
    pub tenant: Option<TenantName>,
    /// Null when it was refused, or only tried.
    pub request: Option<RequestId>,
    pub error: Option<String>,
}

impl Submission {
    pub(in crate::app) fn refused(namespace: NamespaceName, why: String) -> Self {
        Self { namespace: Some(namespace), tenant: None, request: None, error: Some(why) }
    }

    fn of(draft: Draft, outcome: Result<Option<RequestId>>) -> Result<Self> {
        let (request, error) = match outcome {
            Err(error @ Error::Internal(_)) => return Err(error),
            Err(error) => (None, Some(error.plain())),
            Ok(request) => (request, None),
        };
        Ok(Self { namespace: draft.namespace, tenant: Some(draft.tenant), request, error })
    }
}

/// The workflow that this draft gets today.
pub(super) async fn review_for(
    db: &mut Db,
    draft: &Draft,
    author: &User,
    worked: &Worked,
) -> Result<Review> {
    let workflows = store::workflows::list(db, &Paging::all()).await?.items;
    let facts = requests::facts(
        draft,
        worked.spec().map(Spec::effective_quota),
        author,
        worked.cluster.as_ref(),
    );
    let (workflow, warning) = requests::choose(&workflows, draft, worked.cluster.as_ref(), &facts);
    let rules = workflow.map_or_else(WorkflowSpec::fallback, |workflow| workflow.spec.clone());
    let mut review =
        Review::new(workflow.map(|workflow| workflow.name.clone()), rules, draft, author);
    let beyond = || {
        draft
            .leads_out()
            .then(|| "These rules reach beyond the namespace, so an admin must approve.".into())
    };
    let warning = warning.or_else(beyond);
    if warning.is_some() {
        review.require_admin();
        review.warning = warning;
    }
    Ok(review)
}

/// Refuses a draft that changes nothing or does not fit the budget.
async fn work_out(
    db: &mut Db,
    draft: &Draft,
    author: &UserName,
    survey: Option<&Survey>,
) -> Result<Worked> {
    let worked = propose::propose(db, draft, Some(author), survey).await?;
    worked.budget(db, draft).await?.1?;
    refuse_idle(draft, &worked).map(|()| worked)
}

pub(super) fn refuse_idle(draft: &Draft, worked: &Worked) -> Result<()> {
    let field = match draft.kind() {
        _ if !worked.proposal.idle => return Ok(()),
        Kind::Quota => "quota",
        Kind::Budget => "budget",
        Kind::Rollback => "revision",
        Kind::Operator | Kind::Install => "operator",
        _ => "namespace",
    };
    Err(Error::invalid(field, "This would change nothing."))
}

pub async fn submit(app: &App, caller: &Caller, draft: Draft) -> Result<RequestView> {
    submit_on(app, caller, draft, Grounds::default()).await
}

/// The denials that a request answers, and why its approvers should not take them on trust.
#[derive(Default)]
pub(in crate::app) struct Grounds {
    pub denials: Vec<i64>,
    pub doubt: Option<String>,
}

pub(in crate::app) async fn submit_on(
    app: &App,
    caller: &Caller,
    draft: Draft,
    grounds: Grounds,
) -> Result<RequestView> {
    look::authorise(&mut *app.db().await?, caller, &draft).await?;
    let survey = look::look(app, &draft).await?;
    let (turn, mut tx) = begin_locked(app, &draft).await?;
    if store::requests::pending_by(&mut tx, caller.name()).await? >= MOST_PENDING {
        return Err(Error::conflict(format!(
            "One person has at most {MOST_PENDING} pending requests."
        )));
    }
    let worked = work_out(&mut tx, &draft, caller.name(), survey.as_ref()).await?;
    let mut review = review_for(&mut tx, &draft, &caller.user, &worked).await?;
    review.doubt = grounds.doubt;
    let mut request = open(&mut tx, draft, caller.name(), &worked, review, survey).await?;
    if !store::denials::link(&mut tx, &grounds.denials, request.id).await? {
        return Err(Error::conflict("A request for this denial was made just now."));
    }
    if request.review.stage().is_none() {
        let system = UserName::system();
        enact::enact(&mut tx, &mut request, worked, caller.name()).await?;
        journal::save(
            &mut tx,
            &request,
            &system,
            Act::Approved,
            Some("Its workflow has no stages."),
        )
        .await?;
    }
    read::flag_shortage(&mut tx, &mut request).await?;
    tx.commit().await?;
    drop(turn);
    upkeep::refresh_neighbours(app, &request).await;
    Ok(read::view(request))
}

async fn open(
    db: &mut Db,
    draft: Draft,
    author: &UserName,
    worked: &Worked,
    review: Review,
    survey: Option<Survey>,
) -> Result<Request> {
    let created_at = Utc::now();
    let request = Request {
        id: store::requests::next_id(db).await?,
        author: author.clone(),
        draft,
        terms: worked.proposal.terms.clone(),
        survey,
        review,
        state: State::Pending,
        problem: None,
        namespace_id: None,
        revision: None,
        created_at,
        expires_at: store::settings::get(db).await?.request_expiry.after(created_at),
    };
    journal::save(db, &request, author, Act::Submitted, None).await.map(|()| request)
}

/// Opens the release of a namespace that has reached its end. A person must always approve it.
pub(in crate::app) async fn open_release(db: &mut Db, namespace: &Namespace) -> Result<()> {
    if !upkeep::pending(db, RequestFilter { kind: Some(Kind::Release), ..upkeep::about(namespace) })
        .await?
        .is_empty()
    {
        return Ok(());
    }
    let system = users::blank(UserName::system(), &UserName::system());
    let draft = Draft {
        tenant: namespace.tenant.clone(),
        cluster: Some(namespace.cluster.clone()),
        namespace: Some(namespace.name.clone()),
        reason: "The namespace has reached its end date.".parse().expect("a note"),
        ask: Ask::Release(ReleaseAsk { keep: false }),
    };
    let worked = propose::propose(db, &draft, None, None).await?;
    let mut review = review_for(db, &draft, &system, &worked).await?;
    if review.stage().is_none() {
        review.require_admin();
    }
    open(db, draft, &system.name, &worked, review, None).await.map(drop)
}

/// Replaces a pending request's fields, and voids the approvals given.
pub async fn edit(app: &App, caller: &Caller, id: RequestId, draft: Draft) -> Result<RequestView> {
    let before = super::find(&mut *app.db().await?, caller.scope(), id).await?;
    if before.author != *caller.name() {
        return Err(Error::forbidden("Only its author can edit a request."));
    }
    if (draft.kind(), &draft.tenant) != (before.draft.kind(), &before.draft.tenant) {
        return Err(Error::invalid(
            "kind",
            "An edit keeps the kind and the tenant. Make a new request instead.",
        ));
    }
    look::authorise(&mut *app.db().await?, caller, &draft).await?;
    must_be_pending(&before)?;
    let survey = look::look(app, &draft).await?;
    let mut tx = app.begin().await?;
    let mut request = locked(&mut tx, Scope::SYSTEM, id).await?;
    must_be_pending(&request)?;
    let worked = work_out(&mut tx, &draft, caller.name(), survey.as_ref()).await?;
    request.review = kept_review(&mut tx, &request, &draft, &caller.user, &worked).await?;
    request.expires_at = store::settings::get(&mut tx).await?.request_expiry.after(Utc::now());
    request = Request { draft, terms: worked.proposal.terms, survey, problem: None, ..request };
    journal::save(&mut tx, &request, caller.name(), Act::Edited, None).await?;
    read::flag_shortage(&mut tx, &mut request).await?;
    tx.commit().await?;
    Ok(read::view(request))
}

/// A request keeps its workflow, so an edit must not turn it into one that a different workflow is
/// meant for.
async fn kept_review(
    db: &mut Db,
    request: &Request,
    edited: &Draft,
    author: &User,
    worked: &Worked,
) -> Result<Review> {
    let (started, due) = (&request.review, review_for(db, edited, author, worked).await?);
    if due.workflow != started.workflow && due.stage().is_some() {
        let unedited =
            match propose::propose(db, &request.draft, Some(&author.name), request.survey.as_ref())
                .await
            {
                Ok(worked) => review_for(db, &request.draft, author, &worked).await?.workflow,
                Err(_) => started.workflow.clone(),
            };
        if due.workflow != unedited {
            let name = due.workflow.as_deref().unwrap_or("the default");
            return Err(Error::conflict(format!(
                "After this edit it would need another workflow, {name}. Make a new request \
                 instead."
            )));
        }
    }
    let mut review = Review::new(started.workflow.clone(), started.rules.clone(), edited, author);
    review.doubt = started.doubt.clone();
    review.warning = due.warning.or_else(|| started.warning.clone());
    if review.warning.is_some() {
        review.require_admin();
    }
    Ok(review)
}

/// Each draft stands or falls alone. One for which the same request is already pending is skipped.
pub(in crate::app) async fn submit_all(
    app: &App,
    caller: &Caller,
    drafts: Vec<Draft>,
) -> Result<Vec<Submission>> {
    let mut outcomes = Vec::new();
    for draft in drafts {
        let same = RequestFilter { kind: Some(draft.kind()), ..upkeep::beside(&draft) };
        let pending = upkeep::pending(&mut *app.db().await?, same).await?;
        let outcome = match pending.first() {
            Some(earlier) => {
                Err(Error::conflict(format!("Request {} already asks for this.", earlier.id)))
            }
            None => submit(app, caller, draft.clone()).await.map(|request| Some(request.id)),
        };
        outcomes.push(Submission::of(draft, outcome)?);
    }
    Ok(outcomes)
}

pub(in crate::app) async fn try_all(
    app: &App,
    caller: &Caller,
    drafts: Vec<Draft>,
) -> Result<Vec<Submission>> {
    let mut outcomes = Vec::new();
    for draft in drafts {
        let outcome = read::preview(app, caller, &draft).await.map(|_| None);
        outcomes.push(Submission::of(draft, outcome)?);
    }
    Ok(outcomes)
}
