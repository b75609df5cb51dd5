//! Follows a cluster: records quotas and bindings, and notices managed objects that were changed or deleted.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use serde_json::{Value, json};

use super::{denials, freeze, leader::Site};
use crate::{
    cluster::{Kind, Seen, kinds},
    domain::{
        budget::SeenQuota,
        bundles::{covers, is_from_a_bundle, key_of, name_of, namespace_of},
        labels, resources,
    },
    error::Result,
    store::{self, Db, seen::Place},
};

const PAUSE: Duration = Duration::from_secs(1);
const MANAGED: &str = "app.kubernetes.io/managed-by=leasehold";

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
    let mut listing: Option<Vec<String>> = None;
    while let Some(seen) = stream.next().await {
        match seen {
            // The probe reports a cluster that is down.
            Err(_) => tokio::time::sleep(PAUSE).await,
            Ok(Seen::Present(event)) if kind == kinds::EVENT => denials::record(site, &event).await?,
            Ok(Seen::Deleted(event)) if kind == kinds::EVENT => denials::forget(site, &event).await?,
            Ok(_) if kind == kinds::EVENT => {}
            Ok(Seen::Listing) => listing = Some(Vec::new()),
            Ok(Seen::Listed) => listed(site, kind, &listing.take().unwrap_or_default()).await?,
            Ok(Seen::Deleted(object)) => note(site, kind, &object, false).await?,
            Ok(Seen::Present(object)) => {
                listing
                    .iter_mut()
                    .for_each(|seen| seen.push(format!("{}/{}", namespace_of(&object), name_of(&object))));
                note(site, kind, &object, true).await?;
            }
        }
    }
    Ok(())
}

/// What a complete listing lacks was deleted while nobody watched.
async fn listed(site: &Site, kind: Kind, seen: &[String]) -> Result<()> {
    let db = &mut *site.app.db().await?;
    match kind {
        kinds::QUOTA => store::seen::keep_quotas(db, &site.cluster, seen).await?,
        kinds::ROLE_BINDING => store::seen::keep_bindings(db, &site.cluster, false, seen).await?,
        kinds::CLUSTER_ROLE_BINDING => store::seen::keep_bindings(db, &site.cluster, true, seen).await?,
        _ => {}
    }
    let lacking = store::sync::lacking(db, &site.cluster, kind.name, seen).await?;
    Ok(store::sync::drifted(db, &site.cluster, &lacking).await?)
}

async fn note(site: &Site, kind: Kind, object: &Value, present: bool) -> Result<()> {
    // Postgres cannot store the NUL that an RBAC name may hold, and one such object must not stop the watch.
    let object = &serde_json::from_str(&object.to_string().replace("\\u0000", "\\ufffd")).unwrap_or(Value::Null);
    let db = &mut *site.app.db().await?;
    let place = Place { cluster: &site.cluster, namespace: namespace_of(object), name: name_of(object) };
    mirror(db, place, kind, Some(object).filter(|_| present)).await?;
    let Some(wanted) = store::sync::wanted(db, place.cluster, place.namespace, &key_of(object)).await? else {
        return Ok(());
    };
    let drifted = match &wanted.object {
        Some(wanted) => !present || !covers(object, wanted) || object["metadata"]["deletionTimestamp"].is_string(),
        None if present && kind == kinds::ROLE_BINDING => {
            is_from_a_bundle(object) || (wanted.frozen && freeze::may_write(object))
        }
        None => false,
    };
    if drifted {
        store::sync::drifted(db, place.cluster, &[wanted.id]).await?;
    }
    Ok(())
}

async fn mirror(db: &mut Db, place: Place<'_>, kind: Kind, object: Option<&Value>) -> sqlx::Result<()> {
    match kind {
        kinds::QUOTA => store::seen::quota(db, place, object.and_then(whole_quota).as_ref()).await,
        kinds::ROLE_BINDING | kinds::CLUSTER_ROLE_BINDING => {
            let state = object.filter(|binding| !is_kubernetes_own(kind, binding)).map(binding_state);
            store::seen::binding(db, place, state.as_ref().map(|(role, subjects)| (role.as_str(), subjects))).await
        }
        _ => Ok(()),
    }
}

/// A quota with scopes counts only some pods, so it says nothing of the namespace as a whole.
fn whole_quota(quota: &Value) -> Option<SeenQuota> {
    let [hard, used] =
        [&quota["spec"]["hard"], &quota["status"]["used"]].map(|side| resources::reported(side, resources::canonical));
    (quota["spec"]["scopes"].is_null() && quota["spec"]["scopeSelector"].is_null()).then_some(SeenQuota { hard, used })
}

/// The dozens of bindings for Kubernetes' own components would bury those that an auditor is looking for.
fn is_kubernetes_own(kind: Kind, binding: &Value) -> bool {
    let shipped = binding["metadata"]["labels"]["kubernetes.io/bootstrapping"] == "rbac-defaults";
    let component = |subject: &Value| {
        subject["namespace"] == "kube-system"
            || subject["name"].as_str().is_some_and(|name| name.starts_with("system:"))
    };
    let for_components = binding["subjects"].as_array().into_iter().flatten().all(component);
    kind == kinds::CLUSTER_ROLE_BINDING && shipped && for_components && name_of(binding).starts_with("system:")
}

fn binding_state(binding: &Value) -> (String, Value) {
    let name = binding["roleRef"]["name"].as_str().unwrap_or_default();
    let role = if binding["roleRef"]["kind"] == "Role" { format!("Role/{name}") } else { name.into() };
    (role, json!(binding["subjects"].as_array().cloned().unwrap_or_default()))
}
