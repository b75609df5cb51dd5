//! Follows a cluster: records quotas and bindings, and notices managed objects that were changed or
//! deleted.

use std::{collections::BTreeMap, mem::take, pin::pin, time::Duration};

use futures::StreamExt;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::{denials, freeze, leader::Site};
use crate::{
    cluster::{Kind, Seen, kinds},
    domain::{
        bundles::{covers, is_from_a_bundle, name_of, namespace_of},
        quota::{budget::SeenQuota, resources},
        values::labels,
    },
    error::Result,
    store::{
        self,
        seen::{Binding, Place},
        sync::Wanted,
    },
};

const PAUSE: Duration = Duration::from_secs(1);
const MANAGED: &str = "app.kubernetes.io/managed-by=leasehold";

/// Changes are recorded together: at most this many, and after at most this long.
const BATCH: usize = 100;
const GATHER: Duration = Duration::from_millis(200);

/// The latest state of each object that has changed, or none where it is gone.
type Batch = BTreeMap<Place, Option<Value>>;

/// A kind, with its label and field selectors.
#[derive(Clone, Copy)]
pub struct Watch(Kind, &'static str, &'static str);

pub const WATCHES: [Watch; 8] = [
    Watch(kinds::ROLE, MANAGED, ""),
    Watch(kinds::NAMESPACE, labels::TENANT, ""),
    Watch(kinds::LIMIT_RANGE, MANAGED, ""),
    Watch(kinds::NETWORK_POLICY, MANAGED, ""),
    Watch(kinds::QUOTA, "", ""),
    Watch(kinds::ROLE_BINDING, "", ""),
    Watch(kinds::CLUSTER_ROLE_BINDING, "", ""),
    Watch(kinds::EVENT, "", "type=Warning"),
];

pub async fn run(site: Site, watch: Watch) {
    loop {
        // What could not be recorded is seen again in the next listing.
        if let Err(error) = follow(&site, watch).await {
            tracing::warn!(cluster = %site.cluster, kind = watch.0.name, error = error.for_log(), "listing again");
        }
        tokio::time::sleep(PAUSE).await;
    }
}

async fn follow(site: &Site, Watch(kind, labels, fields): Watch) -> Result<()> {
    let mut stream = pin!(site.client.watch(kind, labels, fields));
    let (mut listing, mut batch, mut due) = (None::<Vec<String>>, Batch::new(), Instant::now());
    loop {
        let next = if batch.is_empty() {
            Ok(stream.next().await)
        } else {
            timeout_at(due, stream.next()).await
        };
        let (object, present) = match next {
            Ok(Some(Ok(Seen::Present(object)))) => (object, true),
            Ok(Some(Ok(Seen::Deleted(object)))) => (object, false),
            other => {
                note(site, kind, take(&mut batch)).await?;
                match other {
                    Ok(None) => return Ok(()),
                    Ok(Some(Err(fault))) if fault.is(410) => {
                        tracing::info!(cluster = %site.cluster, kind = kind.name, "a watch has expired, so it lists again");
                    }
                    // The probe reports a cluster that is down.
                    Ok(Some(Err(_))) => tokio::time::sleep(PAUSE).await,
                    Ok(Some(Ok(Seen::Listing))) if kind != kinds::EVENT => {
                        listing = Some(Vec::new())
                    }
                    Ok(Some(Ok(Seen::Listed))) if kind != kinds::EVENT => {
                        listed(site, kind, &listing.take().unwrap_or_default()).await?;
                    }
                    _ => {}
                }
                continue;
            }
        };
        if kind == kinds::EVENT {
            if present {
                denials::record(site, &object).await?
            } else {
                denials::forget(site, &object).await?
            }
            continue;
        }
        let object = storable(kind, object);
        let place =
            Place { namespace: namespace_of(&object).into(), name: name_of(&object).into() };
        listing
            .iter_mut()
            .for_each(|seen| seen.push(format!("{}/{}", place.namespace, place.name)));
        // The access review keeps every state that a binding has had, however brief.
        if batch.len() == BATCH || (is_binding(kind) && batch.contains_key(&place)) {
            note(site, kind, take(&mut batch)).await?;
        }
        if batch.is_empty() {
            due = Instant::now() + GATHER;
        }
        batch.insert(place, present.then_some(object));
    }
}

fn is_binding(kind: Kind) -> bool {
    matches!(kind, kinds::ROLE_BINDING | kinds::CLUSTER_ROLE_BINDING)
}

/// Postgres cannot store the NUL that an RBAC name may hold, and one such object must not stop the
/// watch.
fn storable(kind: Kind, object: Value) -> Value {
    let text = (is_binding(kind) || kind == kinds::ROLE)
        .then(|| object.to_string())
        .filter(|text| text.contains("\\u0000"));
    text.map_or(object, |text| {
        serde_json::from_str(&text.replace("\\u0000", "\\ufffd")).unwrap_or_default()
    })
}

/// What a complete listing lacks was deleted while nobody watched.
async fn listed(site: &Site, kind: Kind, seen: &[String]) -> Result<()> {
    let db = &mut *site.app.db().await?;
    match kind {
        kinds::QUOTA => store::seen::keep_quotas(db, &site.cluster, seen).await?,
        kinds::ROLE_BINDING => store::seen::keep_bindings(db, &site.cluster, false, seen).await?,
        kinds::CLUSTER_ROLE_BINDING => {
            store::seen::keep_bindings(db, &site.cluster, true, seen).await?
        }
        _ => {}
    }
    let lacking = store::sync::lacking(db, &site.cluster, kind.name, seen).await?;
    Ok(store::sync::drifted(db, &site.cluster, &lacking).await?)
}

async fn note(site: &Site, kind: Kind, batch: Batch) -> Result<()> {
    if batch.is_empty() {
        return Ok(());
    }
    let (db, cluster) = (&mut *site.app.db().await?, &site.cluster);
    if kind == kinds::QUOTA {
        let quotas: Vec<_> = batch
            .iter()
            .map(|(place, live)| (place, live.as_ref().and_then(whole_quota)))
            .collect();
        store::seen::quotas(db, cluster, &quotas).await?;
    } else if is_binding(kind) {
        let bindings: Vec<_> =
            batch.iter().map(|(place, live)| binding(kind, place, live.as_ref())).collect();
        store::seen::bindings(db, cluster, &bindings).await?;
    }
    let (places, live): (Vec<_>, Vec<_>) = batch.iter().unzip();
    let wanted = store::sync::wanted(db, cluster, kind.name, &places).await?;
    let drifted = wanted
        .iter()
        .filter(|wanted| has_drifted(kind, wanted, live[wanted.position as usize - 1].as_ref()));
    let ids: Vec<_> = drifted.map(|wanted| wanted.id).collect();
    Ok(store::sync::drifted(db, cluster, &ids).await?)
}

fn has_drifted(kind: Kind, wanted: &Wanted, live: Option<&Value>) -> bool {
    match (&wanted.object, live) {
        (Some(_), None) => true,
        (Some(object), Some(live)) => {
            !covers(live, object) || live["metadata"]["deletionTimestamp"].is_string()
        }
        (None, Some(live)) if kind == kinds::ROLE_BINDING => {
            is_from_a_bundle(live) || (wanted.frozen && freeze::may_write(live))
        }
        (None, _) => false,
    }
}

/// A quota with scopes counts only some pods, so it says nothing of the namespace as a whole.
fn whole_quota(quota: &Value) -> Option<SeenQuota> {
    let [hard, used] = [&quota["spec"]["hard"], &quota["status"]["used"]]
        .map(|side| resources::reported(side, resources::canonical));
    (quota["spec"]["scopes"].is_null() && quota["spec"]["scopeSelector"].is_null())
        .then_some(SeenQuota { hard, used })
}

/// The dozens of bindings for Kubernetes' own components would bury those that an auditor is
/// looking for.
fn is_kubernetes_own(kind: Kind, binding: &Value) -> bool {
    let shipped = binding["metadata"]["labels"]["kubernetes.io/bootstrapping"] == "rbac-defaults";
    let component = |subject: &Value| {
        subject["namespace"] == "kube-system"
            || subject["name"].as_str().is_some_and(|name| name.starts_with("system:"))
    };
    let for_components = binding["subjects"].as_array().into_iter().flatten().all(component);
    kind == kinds::CLUSTER_ROLE_BINDING
        && shipped
        && for_components
        && name_of(binding).starts_with("system:")
}

fn binding<'a>(kind: Kind, place: &'a Place, live: Option<&Value>) -> Binding<'a> {
    let state = live.filter(|live| !is_kubernetes_own(kind, live)).map(|live| {
        let name = live["roleRef"]["name"].as_str().unwrap_or_default();
        let role =
            if live["roleRef"]["kind"] == "Role" { format!("Role/{name}") } else { name.into() };
        (role, json!(live["subjects"].as_array().cloned().unwrap_or_default()))
    });
    let (role, subjects) = state.unzip();
    Binding { place, role, subjects }
}
