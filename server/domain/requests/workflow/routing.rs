//! Which workflow a request gets.

use serde_json::{Value, json};

use super::spec::Workflow;
use crate::domain::{
    clusters::Cluster, people::user::User, quota::resources::Resources, requests::Draft,
    values::span::Span,
};

/// The variables of a condition. `quota` is the namespace's whole quota if the request is approved.
pub fn facts(
    draft: &Draft,
    quota: Option<Resources>,
    author: &User,
    cluster: Option<&Cluster>,
) -> Value {
    let mut request = draft.to_json();
    let span = request["expires_in"].as_str().and_then(|text| text.parse::<Span>().ok());
    request["expires_in_seconds"] = json!(span.map(Span::seconds));
    request["resulting_quota"] = json!(quota);
    if let Some(fields) = request.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    let cluster = cluster.map_or(
        json!({}),
        |cluster| json!({"name": cluster.name, "labels": cluster.settings.labels}),
    );
    let author = json!({
        "name": author.name,
        "groups": author.groups,
        "admin": author.admin && author.automation_for.is_none(),
        "owner": author.owns.contains(&draft.tenant),
    });
    json!({"request": request, "author": author, "cluster": cluster})
}

/// The workflow for a request, or none for the fallback, and a warning where a condition could not
/// be evaluated.
///
/// A failed condition never makes approval easier: it cannot select a workflow without stages, and
/// it never lets a request slip past a workflow with stages to a laxer one below.
pub fn choose<'a>(
    workflows: &'a [Workflow],
    draft: &Draft,
    cluster: Option<&Cluster>,
    facts: &Value,
) -> (Option<&'a Workflow>, Option<String>) {
    let mut ranked: Vec<_> =
        workflows.iter().filter(|workflow| workflow.spec.matches.selects(draft, cluster)).collect();
    ranked.sort_by_key(|workflow| (std::cmp::Reverse(workflow.spec.priority), &workflow.name));
    for workflow in ranked {
        match workflow.spec.when.as_ref().map_or(Ok(true), |when| when.holds(facts)) {
            Ok(true) => return (Some(workflow), None),
            Ok(false) => {}
            Err(_) if workflow.spec.stages.is_empty() => {}
            Err(why) => {
                let warning = format!(
                    "The condition of workflow {} failed ({why}), so an admin must approve too.",
                    workflow.name
                );
                return (Some(workflow), Some(warning));
            }
        }
    }
    (None, None)
}
