//! What could no longer be done to live objects under a guardrail.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{aside, compiled, get};
use crate::{
    access::{Caller, Scope},
    app::{App, Paging, namespaces::NamespaceFilter},
    cluster::{Client, Fault, kinds, survey::AROUND_PODS},
    domain::{
        admission::{
            Action, CONNECTIONS, Enforcement, GuardrailSpec, Policy,
            effects::{self, Effects, Scene},
            preflight::{
                World,
                restart::{self, Running},
            },
        },
        bundles::{kind_of, name_of, namespace_of},
        manifest::Manifest,
        network,
        tenancy::profile::ProfileSpec,
        values::names::{ClusterName, GuardrailName, ProfileName},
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
    /// What could no longer be done to it.
    pub refused: Vec<Action>,
    /// Leasehold writes it, and so could not make a namespace whole.
    pub managed: bool,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct LiveImpact {
    pub checked: usize,
    pub failing: usize,
    /// How many of those are Leasehold's own.
    pub failing_managed: usize,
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
            let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
            for object in objects {
                by_namespace.entry(namespace_of(&object).to_owned()).or_default().push(object);
            }
            for (home, held) in by_namespace {
                let namespace = &namespaces[&home];
                let params = &spec.params_in(namespace, &name);
                let scene = Scene {
                    policy: &policy,
                    params,
                    namespace,
                    exempts_platform: spec.exempt_platform,
                };
                impact.judge_namespace(&cluster, &scene, &held)?;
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
    let wanted = |object: &Value| namespaces.contains_key(namespace_of(object));
    let mut resources = policy.resources();
    // A pod is made again from its workload, with the defaults of its namespace.
    if resources.contains(&("", "pods")) {
        resources.extend(
            AROUND_PODS
                .map(|kind| (kind.api_version.split_once('/').map_or("", |it| it.0), kind.plural)),
        );
    }
    for (group, resource) in resources.into_iter().filter(|(group, _)| *group != "extensions") {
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
    fn judge_namespace(
        &mut self,
        cluster: &ClusterName,
        scene: &Scene<'_>,
        held: &[Value],
    ) -> Result<()> {
        let rules = held.iter().filter(|it| matches!(kind_of(it), "LimitRange" | "ServiceAccount"));
        let rules = Manifest::from_values(rules.chain([scene.namespace]).cloned());
        let world =
            World::without_policies(&rules.map_err(anyhow::Error::from)?, name_of(scene.namespace));
        let running = Running::new(held);
        let mut idle = running.sources();
        for object in held {
            let creation = if kind_of(object) == "Pod" {
                let source = running.source_of(object);
                idle.retain(|other| !std::ptr::eq(*other, source));
                restart::remade(source, &world)
            } else {
                Some(effects::creation_of(object))
            };
            self.count(cluster, object, scene.effects(object, creation));
        }
        // Such as a CronJob between its runs.
        for next_pod in idle.into_iter().filter_map(|source| restart::remade(source, &world)) {
            let pod = next_pod.object.clone();
            self.count(cluster, &pod, scene.of_actions([(Action::Create, next_pod)]));
        }
        Ok(())
    }

    fn count(&mut self, cluster: &ClusterName, object: &Value, effects: Option<Effects>) {
        let Some(Effects { refused, messages }) = effects else { return };
        self.checked += 1;
        if refused.is_empty() {
            return;
        }
        let managed = effects::is_managed(object);
        self.failing += 1;
        self.failing_managed += usize::from(managed);
        if self.items.len() < MOST_SHOWN {
            let [namespace, kind, name] =
                [namespace_of(object), kind_of(object), name_of(object)].map(String::from);
            self.items.push(Breach {
                cluster: cluster.clone(),
                namespace,
                kind,
                name,
                messages,
                refused,
                managed,
            });
        }
    }
}
