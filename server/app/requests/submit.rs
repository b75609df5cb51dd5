//! Opens and edits requests.

use chrono::Utc;

use super::{
    authorise,
    enact::enact,
    evaluate::evaluate,
    evaluation::{Evaluation, Inputs},
    filters,
    inspect::{Inspected, inspect},
    journal,
    locks::{self, Locked},
    queue, rework, routing,
    verdict::must_be_pending,
    view::RequestView,
};
use crate::{
    access::{Caller, Scope},
    app::{App, users},
    domain::{
        requests::{Act, Ask, Draft, Oversight, ReleaseAsk, RequestId, Review, Source, State},
        values::names::UserName,
    },
    error::{Error, Result},
    store::{
        self, Db,
        namespaces::Namespace,
        requests::{Request, RequestFilter},
    },
};

/// What led to a request, besides what its author wrote.
#[derive(Default)]
pub struct Background {
    pub source: Source,
    /// The denials that it answers.
    pub denials: Vec<i64>,
    /// Why its approvers should not take those on trust.
    pub unverified: Option<String>,
    /// The suggestion that it follows, and that one's evidence in sentences.
    pub suggestion: Option<i64>,
    pub evidence: Vec<String>,
}

pub async fn submit(app: &App, caller: &Caller, draft: Draft) -> Result<RequestView> {
    submit_from(app, caller, draft, Background::default()).await
}

pub async fn submit_from(
    app: &App,
    caller: &Caller,
    draft: Draft,
    background: Background,
) -> Result<RequestView> {
    let inputs = Inputs::new(&draft, caller.name(), background.source)?;
    authorise::may_ask(&mut *app.db().await?, caller, inputs).await?;
    let Inspected { survey, notes } = Box::pin(inspect(app, inputs)).await?;
    let inputs = inputs.with_survey(survey.as_ref());

    let mut locked = Locked::begin(app, inputs.target, None).await?;
    let db = &mut *locked.tx;
    let evaluation = evaluate_new(db, inputs).await?;
    let mut review = routing::route(db, inputs, &caller.user, &evaluation).await?;
    review.doubt = background.unverified;
    review.evidence = background.evidence;
    review.notes = notes;
    if review.stage().is_some() {
        queue::must_have_room(db, caller.name(), &draft).await?;
    }
    let request = open(db, inputs, &evaluation, review).await?;
    if !store::denials::link(db, &background.denials, request.id).await? {
        return Err(Error::conflict("A request for this denial was made just now."));
    }
    if let Some(suggestion) = background.suggestion
        && !store::suggestions::link(db, suggestion, request.id).await?
    {
        return Err(Error::conflict("A request for this suggestion was made just now."));
    }
    Box::pin(finish(app, locked, request, evaluation)).await
}

/// Replaces a pending request's fields. It is routed as a new one would be, so the approvals given
/// are void. It expires when it would have.
pub async fn edit(app: &App, caller: &Caller, id: RequestId, draft: Draft) -> Result<RequestView> {
    let before = locks::find(&mut *app.db().await?, caller.scope(), id).await?;
    if before.author != *caller.name() {
        return Err(Error::forbidden("Only its author can edit a request."));
    }
    if draft.kind() != before.draft.kind() || draft.tenant != before.draft.tenant {
        let why = "An edit keeps the kind and the tenant. Make a new request instead.";
        return Err(Error::invalid("kind", why));
    }
    let inputs = Inputs::new(&draft, caller.name(), source_after_edit(&before, &draft))?;
    authorise::may_ask(&mut *app.db().await?, caller, inputs).await?;
    must_be_pending(&before)?;
    let Inspected { survey, notes } = Box::pin(inspect(app, inputs)).await?;
    let inputs = inputs.with_survey(survey.as_ref());

    let (mut locked, mut request) =
        Locked::with_request(app, Scope::SYSTEM, id, Some(inputs.target)).await?;
    let db = &mut *locked.tx;
    must_be_pending(&request)?;
    caller.must_have_seen(Some(&request.draft))?;
    if let Some(why) = store::requests::withdrawals::reason(db, id).await? {
        return Err(Error::conflict(format!("This request is withdrawn. {why}")));
    }
    let evaluation = evaluate_new(db, inputs).await?;
    let mut review = routing::route(db, inputs, &caller.user, &evaluation).await?;
    review.doubt = request.review.doubt.take();
    if inputs.source == Source::Suggestion {
        review.evidence = std::mem::take(&mut request.review.evidence);
    }
    review.notes = notes;
    request.review = review;
    request.terms = evaluation.assessment.terms.clone();
    request.draft = draft;
    request.survey = survey;
    request.problem = None;
    journal::save(db, &request, caller.name(), Act::Edited, None).await?;
    Box::pin(finish(app, locked, request, evaluation)).await
}

/// A request that asks for something else is no longer a file's, a denial's or a suggestion's.
fn source_after_edit(before: &Request, edited: &Draft) -> Source {
    let asks_the_same = edited.ask == before.draft.ask && edited.place() == before.draft.place();
    if asks_the_same { before.review.source } else { Source::Direct }
}

/// Opens the release of a namespace that has reached its end, unless one is pending.
pub async fn open_release(db: &mut Db, namespace: &Namespace) -> Result<()> {
    let draft = Draft {
        tenant: namespace.tenant.clone(),
        cluster: Some(namespace.cluster.clone()),
        namespace: Some(namespace.name.clone()),
        reason: "The namespace has reached its end date.".parse().expect("a note"),
        more_clusters: Default::default(),
        ask: Ask::Release(ReleaseAsk { keep: false }),
    };
    let releases = RequestFilter { kind: Some(draft.kind()), ..filters::about(namespace) };
    if !store::requests::pending::matching(db, &releases).await?.is_empty() {
        return Ok(());
    }
    let system = users::blank(UserName::system(), &UserName::system());
    let inputs = Inputs::new(&draft, &system.name, Source::EndDate)?;
    let evaluation = evaluate(db, inputs).await?;
    let review = routing::route(db, inputs, &system, &evaluation).await?;
    open(db, inputs, &evaluation, review).await?;
    Ok(())
}

/// Refuses a draft that does not fit the budget, or changes nothing.
async fn evaluate_new(db: &mut Db, inputs: Inputs<'_>) -> Result<Evaluation> {
    let evaluation = evaluate(db, inputs).await?;
    let budget = evaluation.check_budget(db).await?;
    if let Some(over_budget) = budget.refusal {
        return Err(over_budget);
    }
    evaluation.refuse_idle(inputs.target)?;
    Ok(evaluation)
}

async fn open(
    db: &mut Db,
    inputs: Inputs<'_>,
    evaluation: &Evaluation,
    review: Review,
) -> Result<Request> {
    let created_at = Utc::now();
    let settings = store::settings::get(db).await?;
    let request = Request {
        id: store::requests::next_id(db).await?,
        author: inputs.author.clone(),
        draft: inputs.draft.clone(),
        terms: evaluation.assessment.terms.clone(),
        survey: inputs.survey.cloned(),
        review,
        state: State::Pending,
        problem: None,
        namespace_id: None,
        revision: None,
        created_at,
        expires_at: settings.request_expiry.after(created_at),
    };
    journal::save(db, &request, inputs.author, Act::Submitted, None).await?;
    Ok(request)
}

/// Approves the request at once if it has no stages, and commits.
async fn finish(
    app: &App,
    mut locked: Locked,
    mut request: Request,
    evaluation: Evaluation,
) -> Result<RequestView> {
    let db = &mut *locked.tx;
    if request.review.stage().is_none() {
        let author = request.author.clone();
        let why = if evaluation.assessment.oversight.contains(&Oversight::Covered) {
            Some("The approval that made the preview covers this.")
        } else {
            Some("Its workflow has no stages.")
        };
        Box::pin(enact(db, &mut request, evaluation, &author)).await?;
        journal::save(db, &request, &UserName::system(), Act::Approved, why).await?;
    } else {
        request.terms.warnings.extend(routing::shortage(db, &request.review).await?);
    }
    locked.commit().await?;
    rework::refresh_neighbours(app, &request).await?;
    Ok(RequestView::of(request))
}
