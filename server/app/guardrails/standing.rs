//! How each guardrail is enforced on a cluster, and which are not.

use std::collections::BTreeSet;

use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    access::Caller,
    app::{App, clusters},
    domain::{
        admission::{BASELINE, Enforcement, FailurePolicy, RESTRICTED, Route},
        clusters::Cluster,
        values::names::{ClusterName, GuardrailName},
    },
    error::Result,
    store::{self, Db},
};

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = GuardrailStanding)]
pub struct Standing {
    pub name: GuardrailName,
    /// What the cluster's namespaces have it set to.
    pub enforcement: BTreeSet<Enforcement>,
    pub route: Route,
    /// Kubernetes' own Pod Security admission checks pods first.
    pub pod_security_labels: bool,
    pub enforced: bool,
    /// Why it is not enforced, or not yet in its latest revision.
    pub problem: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = GuardrailStandings)]
pub struct Standings {
    pub route: Route,
    /// Why no guardrail is enforced.
    pub problem: Option<String>,
    /// Why pod defaults are not applied.
    pub pod_defaults_problem: Option<String>,
    /// What happens on this cluster while Leasehold is down.
    pub in_an_outage: String,
    /// The guardrails that at least one namespace has.
    pub items: Vec<Standing>,
}

pub async fn standings(app: &App, _: &Caller, name: &ClusterName) -> Result<Standings> {
    let db = &mut *app.db().await?;
    let cluster = clusters::find(db, name).await?;
    let status = store::guardrails::status(db, name).await?;
    let (route, mut uses) = (Route::of(&cluster.capabilities), status.uses.clone());
    let guardrails =
        store::guardrails::named(db, &uses.keys().map(String::as_str).collect::<Vec<_>>()).await?;
    let items = guardrails.into_iter().map(|guardrail| {
        let name = guardrail.name.as_str();
        let waiting = (status.installed.get(name) != Some(&guardrail.revision))
            .then(|| "It is being installed.".into());
        let problem = status.problem_of(name).cloned().or(waiting);
        Standing {
            enforcement: uses.remove(name).unwrap_or_default(),
            pod_security_labels: cluster.capabilities.pod_security
                && [BASELINE, RESTRICTED].contains(&name),
            enforced: problem.is_none(),
            name: guardrail.name,
            route,
            problem,
        }
    });
    let in_an_outage = match (route, cluster.settings.webhooks.validation_failure) {
        (Route::Native, _) => {
            "The API server enforces guardrails by itself, also while Leasehold is down."
        }
        (_, FailurePolicy::Fail) => {
            "While every replica of Leasehold is down, guarded writes in managed namespaces stop."
        }
        (_, FailurePolicy::Ignore) => {
            "While every replica of Leasehold is down, no guardrail is enforced here."
        }
    };
    let (items, in_an_outage) = (items.collect(), in_an_outage.into());
    Ok(Standings {
        route,
        items,
        in_an_outage,
        problem: status.validation_problem,
        pod_defaults_problem: status.mutation_problem,
    })
}

/// Why a cluster enforces no guardrail, if it is known not to.
pub(in crate::app) async fn unguarded(db: &mut Db, cluster: &Cluster) -> Result<Option<String>> {
    let status = store::guardrails::status(db, &cluster.name).await?;
    let untried = Route::of(&cluster.capabilities) == Route::Webhook && status.account.is_none();
    Ok(status
        .validation_problem
        .or(untried.then(|| "It has not reached Leasehold's webhook yet.".into())))
}
