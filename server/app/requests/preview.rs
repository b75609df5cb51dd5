//! What a request would do and who would approve it, with nothing stored.

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    authorise, evaluate::evaluate, evaluation::Inputs, inspect::inspect, routing, view::StageView,
};
use crate::{
    access::Caller,
    app::App,
    domain::{
        quota::budget::Meter,
        requests::{Draft, Oversight, Source, Terms},
        tenancy::adoption::Survey,
        values::names::{UserName, WorkflowName},
    },
    error::{Error, FieldError, Result},
    store,
};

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

/// What submitting this draft would show.
pub async fn preview(app: &App, caller: &Caller, draft: &Draft) -> Result<Preview> {
    let inputs = Inputs::new(draft, caller.name(), Source::Direct)?;
    authorise::may_ask(&mut *app.db().await?, caller, inputs.target).await?;
    let survey = inspect(app, inputs).await?;
    let inputs = inputs.with_survey(survey.as_ref());

    let db = &mut *app.db().await?;
    let evaluation = evaluate(db, inputs).await?;
    let budget = evaluation.check_budget(db).await?;
    let refusal = budget.refusal.or(evaluation.refuse_idle(inputs.target).err());
    let review = routing::route(db, inputs, &caller.user, &evaluation).await?;
    let mut terms = evaluation.assessment.terms;
    terms.warnings.extend(review.warning.clone());
    terms.warnings.extend(routing::shortage(db, &review).await?);
    Ok(Preview {
        terms,
        stages: StageView::all(&review, false),
        workflow: review.workflow,
        budget_after: budget.meters,
        errors: refusal.map(|error| error.fields().to_vec()).unwrap_or_default(),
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
    let inputs = Inputs::new(draft, &author.name, Source::Direct)?;
    let evaluation = evaluate(db, inputs).await?;
    let review = routing::route(db, inputs, &author, &evaluation).await?;

    let oversight = evaluation.assessment.oversight.as_ref();
    let mut warnings = Vec::new();
    warnings.extend(oversight.and_then(Oversight::warning).map(String::from));
    warnings.extend(review.warning.clone());
    warnings.extend(routing::shortage(db, &review).await?);
    Ok(Routing { stages: StageView::all(&review, false), workflow: review.workflow, warnings })
}
