//! Finds who must approve a request: its workflow, and whoever its policy adds.

use chrono::Utc;
use serde_json::{Value, json};

use super::evaluation::{Evaluation, Inputs, NamespaceChange};
use crate::{
    app::Paging,
    domain::{
        bundles::Spec,
        clusters::Cluster,
        people::user::User,
        requests::{self, Draft, Oversight, Review, Target, Workflow, WorkflowSpec},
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
    let mut workflows = store::workflows::list(db, &Paging::all()).await?.items;
    workflows.retain(|stored| !inputs.assumed.workflows.contains_key(&stored.name));
    for (name, spec) in &inputs.assumed.workflows {
        workflows.push(Workflow { name: name.clone(), spec: spec.clone() });
    }
    let oversight = &evaluation.assessment.oversight;
    let mut review = if oversight.contains(&Oversight::Covered) {
        let no_stages = WorkflowSpec { stages: Vec::new(), ..WorkflowSpec::fallback() };
        Review::new(None, no_stages, inputs.draft, author)
    } else {
        by_workflows(&workflows, inputs, author, evaluation)
    };
    review.source = inputs.source;
    for oversight in oversight {
        review.require(oversight, author);
    }
    Ok(review)
}

/// A request about several clusters needs what each would ask of it alone.
fn by_workflows(
    workflows: &[Workflow],
    inputs: Inputs<'_>,
    author: &User,
    evaluation: &Evaluation,
) -> Review {
    let review_of = |draft: &Draft, cluster: Option<&Cluster>, change: Option<&NamespaceChange>| {
        let facts = match change {
            Some(change) => {
                facts(Inputs { draft, ..inputs }, author, &change.spec, &change.cluster)
            }
            None => requests::facts(draft, None, author, cluster),
        };
        let (workflow, failed_condition) = requests::choose(workflows, draft, cluster, &facts);
        let name = workflow.map(|workflow| workflow.name.clone());
        let rules = workflow.map_or_else(WorkflowSpec::fallback, |workflow| workflow.spec.clone());
        let mut review = Review::new(name, rules, draft, author);
        if failed_condition.is_some() {
            review.require_admin();
            review.warning = failed_condition;
        }
        review
    };
    let mut review = review_of(inputs.draft, evaluation.cluster(), evaluation.namespace());
    let further = evaluation.namespace().into_iter().flat_map(|change| &change.further);
    for (draft, change) in inputs.draft.parts().iter().zip(further) {
        review.join(review_of(draft, Some(&change.cluster), Some(change)));
    }
    review
}

/// A condition sees what the namespace would become, however the request gets it there.
pub fn facts(inputs: Inputs<'_>, author: &User, spec: &Spec, cluster: &Cluster) -> Value {
    let quota = spec.effective_quota();
    let mut facts = requests::facts(inputs.draft, Some(quota), author, Some(cluster));
    let request = &mut facts["request"];
    request["resulting_profile"] = json!(spec.profile.name);
    request["resulting_profile_revision"] = json!(spec.profile.revision);
    request["resulting_pod_security"] = json!(spec.pod_security());
    request["resulting_ephemeral"] = json!(spec.life.ephemeral.is_some());
    // A limit on how long something lasts holds for a date too.
    if let Some(end) = spec.life.ends_at.filter(|_| request["ends_at"].is_string()) {
        request["expires_in_seconds"] = json!((end - Utc::now()).num_seconds());
    }
    // A rollback names no profile, yet a condition on one must see which it brings back.
    if let Target::Namespace(_, policy) = inputs.target
        && policy.needs().revision.is_some()
    {
        request["profile"] = json!(spec.profile.name);
    }
    facts
}

/// Warns of a stage that nobody could satisfy. People come and go, so the warning is shown and
/// never stored.
pub async fn shortage(db: &mut Db, review: &Review) -> Result<Option<String>> {
    let people = store::users::with_any_hat(db, &review.named()).await?;
    Ok(review.unsatisfiable(&people))
}
