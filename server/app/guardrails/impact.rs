//! Which live objects a guardrail would refuse if they were created today.

use std::{collections::HashMap, sync::Arc};

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{aside, compiled, get};
use crate::{
    access::{Caller, Scope},
    app::{App, Paging, namespaces::NamespaceFilter},
    cluster::{Client, Fault, kinds},
    domain::{
        admission::{Attempt, CONNECTIONS, Enforcement, GuardrailSpec, Identity, Policy},
        bundles::{name_of, namespace_of},
        manifest::Catalog,
        network,
        tenancy::profile::ProfileSpec,
        values::{
            labels,
            names::{ClusterName, GuardrailName, ProfileName},
        },
    },
    error::{Error, Result},
    store::{self, namespaces::Namespace},
};

const MOST_SHOWN: usize = 200;

#[derive(Debug, Serialize, ToSchema)]
pub struct Breach {
    pub cluster: ClusterName,
    pub namespace: String,
    pub kind: String,
    pub name: String,
    pub messages: Vec<String>,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct LiveImpact {
    pub checked: usize,
    pub failing: usize,
    /// The first 200 of those that fail.
    pub items: Vec<Breach>,
    /// What could not be looked at, and why.
    pub unchecked: Vec<String>,
}

/// In every managed namespace, or in those on one profile.
pub async fn impact(
    app: &App,
    caller: &Caller,
    name: &GuardrailName,
    profile: Option<ProfileName>,
) -> Result<LiveImpact> {
    caller.must_oversee()?;
    of(app, name, &get(app, caller, name).await?.spec, profile).await
}

/// The impact of each guardrail that `edit` sets to deny and the stored profile does not.
pub async fn newly_denied(
    app: &App,
    caller: &Caller,
    name: &ProfileName,
    edit: &ProfileSpec,
) -> Result<Vec<(GuardrailName, LiveImpact)>> {
    caller.must_oversee()?;
    let stored = crate::app::profiles::get(app, caller, name).await?.spec;
    let (before, mut impacts) = (stored.enforced(), Vec::new());
    let new = edit
        .enforced()
        .into_iter()
        .filter(|(name, set)| *set == Enforcement::Deny && before.get(name) != Some(set));
    let guardrails = store::guardrails::named(
        &mut *app.db().await?,
        &new.map(|(name, _)| name).collect::<Vec<_>>(),
    )
    .await?;
    for guardrail in guardrails {
        let overrides = edit.guardrail_params.get(&guardrail.name);
        let spec = overrides.map_or(guardrail.spec.clone(), |it| guardrail.spec.with_overrides(it));
        let impact = of(app, &guardrail.name, &spec, Some(name.clone())).await?;
        impacts.push((guardrail.name, impact));
    }
    Ok(impacts)
}

/// `name` is the guardrail that `spec` would be, whose params a namespace may override.
pub(in crate::app) async fn of(
    app: &App,
    name: &str,
    spec: &GuardrailSpec,
    profile: Option<ProfileName>,
) -> Result<LiveImpact> {
    let filter = NamespaceFilter { profile, ..NamespaceFilter::default() };
    let managed =
        store::namespaces::list(&mut *app.db().await?, Scope::SYSTEM, &filter, &Paging::all())
            .await?
            .items;
    let (policy, mut impact) = (Arc::new(compiled(spec).await?), LiveImpact::default());
    for records in managed.chunk_by(|first, second| first.cluster == second.cluster) {
        let (cluster, names) = (
            records[0].cluster.clone(),
            records.iter().map(|record| record.name.as_str()).collect(),
        );
        let mut unchecked = Vec::new();
        let mut found = live(&app.client(&cluster).await?, &policy, &names, &mut unchecked).await;
        if let Ok((namespaces, _)) = &mut found
            && name == CONNECTIONS
        {
            add_approved_reach(app, records, namespaces).await?;
        }
        unchecked.extend(found.as_ref().err().map(Fault::to_string));
        impact.unchecked.extend(unchecked.into_iter().map(|why| format!("On {cluster}: {why}")));
        let policy = policy.clone();
        let spec = spec.clone();
        let name = name.to_owned();
        let judge = move || {
            let (namespaces, objects) = found.unwrap_or_default();
            for object in objects {
                let namespace = &namespaces[namespace_of(&object)];
                impact.judge(
                    &cluster,
                    &policy,
                    &spec.params_in(namespace, &name),
                    namespace,
                    object,
                );
            }
            Ok::<_, Error>(impact)
        };
        impact = aside(judge).await?;
    }
    Ok(impact)
}

/// A Namespace says what is approved only once it has the guardrail that reads this.
async fn add_approved_reach(
    app: &App,
    records: &[Namespace],
    namespaces: &mut HashMap<String, Value>,
) -> Result<()> {
    let db = &mut *app.db().await?;
    for record in records {
        let Some(live) = namespaces.get_mut(record.name.as_str()) else { continue };
        for (key, reach) in
            network::approved_reach(&store::revisions::current(db, record).await?.spec)
        {
            live["metadata"]["annotations"][key] = reach.into();
        }
    }
    Ok(())
}

/// The Namespaces of `names`, and the objects in them that `policy` is about.
async fn live(
    client: &Client,
    policy: &Policy,
    names: &std::collections::HashSet<&str>,
    unchecked: &mut Vec<String>,
) -> Result<(HashMap<String, Value>, Vec<Value>), Fault> {
    let all = client
        .list(kinds::NAMESPACE, "")
        .await?
        .into_iter()
        .filter(|it| names.contains(name_of(it)));
    let (namespaces, mut objects): (HashMap<_, _>, _) =
        (all.map(|it| (name_of(&it).to_owned(), it)).collect(), Vec::new());
    // Leasehold's own objects pass as Leasehold wrote them.
    let wanted = |object: &Value| {
        namespaces.contains_key(namespace_of(object))
            && object["metadata"]["labels"][labels::MANAGED_BY] != labels::MANAGER
    };
    for (group, resource) in
        policy.resources().into_iter().filter(|(group, _)| *group != "extensions")
    {
        if group == "*" || resource == "*" {
            unchecked.push("a rule with * names no resource to list.".into());
            continue;
        }
        match client.list_resource(group, resource, wanted).await {
            Ok(found) => objects.extend(found),
            Err(fault) if fault.is(403) => {
                unchecked.push(format!("Leasehold's account may not list {resource}."))
            }
            Err(fault) => return Err(fault),
        }
    }
    Ok((namespaces, objects))
}

impl LiveImpact {
    fn judge(
        &mut self,
        cluster: &ClusterName,
        policy: &Policy,
        params: &Value,
        namespace: &Value,
        object: Value,
    ) {
        let attempt = Attempt::write(object, Value::Null, &Identity::tenant(), &Catalog::default());
        let Some(messages) = policy.objections(&attempt, namespace, params) else { return };
        (self.checked, self.failing) =
            (self.checked + 1, self.failing + usize::from(!messages.is_empty()));
        if !messages.is_empty() && self.items.len() < MOST_SHOWN {
            let [namespace, kind, name] =
                [attempt.namespace(), attempt.kind(), attempt.name()].map(String::from);
            self.items.push(Breach { cluster: cluster.clone(), namespace, kind, name, messages });
        }
    }
}
