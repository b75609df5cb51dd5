//! Finds who must approve a request: its workflow, and whoever its policy adds.

use serde_json::{Value, json};

use super::evaluation::{Evaluation, Inputs};
use crate::{
    app::Paging,
    domain::{
        people::user::User,
        requests::{self, Review, Target, WorkflowSpec},
    },
    error::Result,
    store::{self, Db},
};

/// The review that this draft gets today.
pub async fn route(
    db: &mut Db,
    inputs: Inputs<'_>,
    author: &User,
    evaluation: &Evaluation,
) -> Result<Review> {
    let workflows = store::workflows::list(db, &Paging::all()).await?.items;
    let facts = facts(inputs, author, evaluation);
    let (workflow, failed_condition) =
        requests::choose(&workflows, inputs.draft, evaluation.cluster(), &facts);

    let name = workflow.map(|workflow| workflow.name.clone());
    let rules = workflow.map_or_else(WorkflowSpec::fallback, |workflow| workflow.spec.clone());
    let mut review = Review::new(name, rules, inputs.draft, author);
    review.source = inputs.source;
    if failed_condition.is_some() {
        review.require_admin();
        review.warning = failed_condition;
    }
    if let Some(oversight) = &evaluation.assessment.oversight {
        review.require(oversight, author);
    }
    Ok(review)
}

/// A condition sees what the namespace would become, however the request gets it there.
fn facts(inputs: Inputs<'_>, author: &User, evaluation: &Evaluation) -> Value {
    let cluster = evaluation.cluster();
    let Some(change) = evaluation.namespace() else {
        return requests::facts(inputs.draft, None, author, cluster);
    };
    let quota = change.spec.effective_quota();
    let mut facts = requests::facts(inputs.draft, Some(quota), author, cluster);
    let request = &mut facts["request"];
    let profile = &change.spec.profile;
    request["resulting_profile"] = json!(profile.name);
    request["resulting_profile_revision"] = json!(profile.revision);
    request["resulting_pod_security"] = json!(change.spec.pod_security());
    // A rollback names no profile, yet a condition on one must see which it brings back.
    if let Target::Namespace(_, policy) = inputs.target
        && policy.needs().revision.is_some()
    {
        request["profile"] = json!(profile.name);
    }
    facts
}

/// Warns of a stage that nobody could satisfy. People come and go, so the warning is shown and
/// never stored.
pub async fn shortage(db: &mut Db, review: &Review) -> Result<Option<String>> {
    let people = store::users::with_any_hat(db, &review.named()).await?;
    Ok(review.unsatisfiable(&people))
}
