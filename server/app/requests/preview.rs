//! What a request would do and who would approve it, with nothing stored.

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    assumed::Assumed,
    authorise,
    evaluate::evaluate,
    evaluation::Inputs,
    inspect::{Inspected, inspect},
    routing,
    view::StageView,
};
use crate::{
    access::Caller,
    app::App,
    domain::{
        quota::{budget::Meter, resources::Resources},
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
    let (preview, _) =
        preview_assuming(app, caller, draft, Source::Direct, Assumed::NOTHING).await?;
    Ok(preview)
}

/// Also returns what its tenant would be charged afterwards, where that has a budget.
pub async fn preview_assuming(
    app: &App,
    caller: &Caller,
    draft: &Draft,
    source: Source,
    assumed: &Assumed,
) -> Result<(Preview, Option<Resources>)> {
    let inputs = Inputs { assumed, ..Inputs::new(draft, caller.name(), source)? };
    authorise::may_ask(&mut *app.db().await?, caller, inputs).await?;
    let Inspected { survey, notes } = Box::pin(inspect(app, inputs)).await?;
    let inputs = inputs.with_survey(survey.as_ref());

    let db = &mut *app.db().await?;
    let evaluation = evaluate(db, inputs).await?;
    let budget = evaluation.check_budget_assuming(db, assumed).await?;
    let refusal = budget.refusal.or(evaluation.refuse_idle(inputs.target).err());
    let review = routing::route(db, inputs, &caller.user, &evaluation).await?;
    let mut terms = evaluation.assessment.terms;
    terms.warnings.extend(review.warning.clone());
    terms.warnings.extend(notes);
    terms.warnings.extend(routing::shortage(db, &review).await?);
    let preview = Preview {
        terms,
        stages: StageView::all(&review, false),
        workflow: review.workflow,
        budget_after: budget.meters,
        errors: refusal.map(|error| error.fields().to_vec()).unwrap_or_default(),
        survey,
    };
    Ok((preview, budget.charged))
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

    let oversight = evaluation.assessment.oversight.iter();
    let mut warnings: Vec<_> = oversight.filter_map(Oversight::warning).map(String::from).collect();
    warnings.extend(review.warning.clone());
    warnings.extend(routing::shortage(db, &review).await?);
    Ok(Routing { stages: StageView::all(&review, false), workflow: review.workflow, warnings })
}
