//! Foresees what a namespace's profile does to the pods that run there, once they are made again.

use serde_json::Value;

use super::{App, guardrails, preflight};
use crate::{
    cluster::Client,
    domain::{
        admission::preflight::{Checked, Step, World, restart::Running},
        bundles::{self, Control, Spec, kind_of, name_of},
        clusters::Cluster,
        manifest::Manifest,
        tenancy::adoption::{self, Survey},
    },
    error::Result,
};

const MOST_SHOWN: usize = 50;

/// What the `live` Namespace holds, and what `spec` would refuse there with every control on.
pub(super) async fn survey(
    app: &App,
    client: &Client,
    cluster: &Cluster,
    spec: &Spec,
    live: &Value,
) -> Result<Survey> {
    let held = client.holdings(&spec.name).await?;
    let mut survey = Survey::of(live, &held);
    let mut spec = spec.clone();
    spec.controls.extend([Control::Quota, Control::PodSecurity, Control::Guardrails]);
    survey.refused =
        client.pod_security_warnings(&spec.name, spec.profile.spec.pod_security).await?;
    survey.refused.extend(adoption::over_quota(&held, &spec.effective_quota()));

    let mut rules: Vec<_> = bundles::render(&spec).objects().into_iter().cloned().collect();
    rules.extend(preflight::policies_in_force(&mut *app.db().await?, cluster, &rules[0]).await?);
    rules.extend(held.iter().filter_map(other_rule));
    let capabilities = cluster.capabilities.clone();
    let restart = move || {
        let world = Manifest::from_values(rules)
            .and_then(|rules| World::at_minor(&rules, &spec.name, capabilities.minor()));
        let mut world = world.map_err(anyhow::Error::from)?;
        world.pod_security = capabilities.pod_security;
        Ok(Running::new(&held).restart(world).iter().flat_map(in_words).collect::<Vec<_>>())
    };
    survey.refused.extend(guardrails::aside(restart).await?);
    if survey.refused.len() > MOST_SHOWN {
        let more = survey.refused.split_off(MOST_SHOWN).len();
        survey.refused.push(format!("{more} more"));
    }
    Ok(survey)
}

/// What admission reads besides Leasehold's own objects. A quota starts empty, as after a drain.
fn other_rule(object: &Value) -> Option<Value> {
    let is_rule = matches!(kind_of(object), "LimitRange" | "ResourceQuota" | "ServiceAccount");
    let mut rule = (is_rule && name_of(object) != bundles::NAME).then(|| object.clone())?;
    rule["status"].take();
    Some(rule)
}

/// The API server itself has said what Pod Security refuses.
fn in_words(pods: &Checked) -> impl Iterator<Item = String> {
    let source = pods.made_by.as_deref().unwrap_or(&pods.name);
    let denials = pods.denials.iter().filter(|denial| denial.step != Step::PodSecurity);
    denials.map(move |denial| format!("{source}: {}", denial.message))
}
