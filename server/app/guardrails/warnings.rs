//! What is doubtful in a guardrail that can be stored, or already is.

use futures::future::join_all;
use serde::Serialize;
use tokio::time::timeout;
use utoipa::ToSchema;

use super::{PATIENCE, aside};
use crate::{
    app::{App, Paging},
    domain::{
        admission::{Guardrail, GuardrailSpec, Policy},
        clusters::Cluster,
        listed,
        manifest::Catalog,
    },
    error::Result,
    store,
};

/// Each costs a cluster a few calls.
const MOST_LOOKED_UP: usize = 20;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct WarnedGuardrail {
    #[serde(flatten)]
    pub guardrail: Guardrail,
    /// What Kubernetes would not compile in it, and what looks like a slip.
    pub warnings: Vec<String>,
}

/// With what shows without a cluster.
pub(crate) async fn flagged(guardrails: Vec<Guardrail>) -> Result<Vec<WarnedGuardrail>> {
    let flag = |guardrail: Guardrail| {
        let warnings = match guardrail.spec.compile() {
            Ok(policy) => own_warnings(&guardrail.spec, &policy),
            Err(error) => vec![error.plain()],
        };
        WarnedGuardrail { guardrail, warnings }
    };
    aside(move || Ok(guardrails.into_iter().map(flag).collect())).await
}

/// With what the clusters say of its resources too.
pub(crate) async fn warned(app: &App, guardrail: Guardrail) -> Result<WarnedGuardrail> {
    let policy = super::compiled(&guardrail.spec).await?;
    let mut warned = flagged(vec![guardrail]).await?.remove(0);
    warned.warnings.extend(unknown_resources(app, &policy).await?);
    Ok(warned)
}

fn own_warnings(spec: &GuardrailSpec, policy: &Policy) -> Vec<String> {
    let refused = spec.refused_by_kubernetes(policy).into_iter().map(|fault| {
        format!(
            "Only Leasehold's webhook can run this, and no cluster's own policies. At {}: {}",
            fault.field, fault.message
        )
    });
    refused.chain(policy.doubts_about_params(&spec.params)).collect()
}

/// A rule for a resource that does not exist matches nothing, and so guards nothing.
pub(super) async fn unknown_resources(app: &App, policy: &Policy) -> Result<Vec<String>> {
    let catalog = Catalog::default();
    let mut named = policy.named_resources();
    named.retain(|(groups, resource)| {
        !groups
            .iter()
            .any(|group| Catalog::is_built_in(group) && catalog.scope(group, resource).is_some())
    });
    if named.is_empty() {
        return Ok(Vec::new());
    }
    let clusters = store::clusters::list(&mut *app.db().await?, &Paging::all()).await?.items;
    let look_up = async |(groups, resource): (&[String], &str)| {
        let answers =
            join_all(clusters.iter().map(|cluster| serves(app, cluster, groups, resource))).await;
        let groups = listed(groups.iter().map(|group| format!("\"{group}\"")));
        let warning = format!(
            "No cluster that answered has {resource} in the API group {groups}, so that rule \
             matches nothing. A resource is a plural in small letters, as kubectl api-resources \
             lists it."
        );
        (!answers.contains(&true)).then_some(warning)
    };
    let warnings = join_all(named.into_iter().take(MOST_LOOKED_UP).map(look_up)).await;
    Ok(warnings.into_iter().flatten().collect())
}

async fn serves(app: &App, cluster: &Cluster, groups: &[String], resource: &str) -> bool {
    let ask = async {
        let client =
            app.client(&cluster.name).await.ok().filter(|_| cluster.unreachable.is_none())?;
        for group in groups {
            if client.find_resource(group, resource).await.ok()?.is_some() {
                return Some(true);
            }
        }
        None
    };
    timeout(PATIENCE, ask).await.is_ok_and(|found| found.is_some())
}
