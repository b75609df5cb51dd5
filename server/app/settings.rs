//! The site's settings.

use std::time::Duration;

use futures::{StreamExt, stream};
use serde::Serialize;
use tokio::time::{Instant, timeout_at};
use utoipa::ToSchema;

use super::{
    App, Paging,
    requests::{self, RequestFilter},
};
use crate::{
    access::Caller,
    cluster::kinds,
    domain::{
        clusters::Cluster,
        listed,
        requests::Kind,
        tenancy::settings::Settings,
        values::names::{ClusterName, RoleName},
    },
    error::{Error, Result},
    store::{self, audit},
};

/// For all clusters together, so that one that is down does not hold up the page.
const LONGEST_CHECK: Duration = Duration::from_secs(5);
const CLUSTERS_AT_ONCE: usize = 8;

#[derive(Serialize, ToSchema)]
pub(crate) struct SettingsView {
    #[serde(flatten)]
    pub settings: Settings,
    /// The offered roles that a cluster lacks. Empty for all but admins and auditors.
    pub warnings: Vec<String>,
}

pub async fn get(app: &App, _: &Caller) -> Result<Settings> {
    Ok(store::settings::get(&mut *app.db().await?).await?)
}

pub async fn put(app: &App, caller: &Caller, settings: Settings) -> Result<Settings> {
    caller.must_be_admin()?;
    if settings.offered_roles.len() > 100 {
        return Err(Error::invalid("offered_roles", "Offer at most 100 roles."));
    }
    if settings.offered_roles.iter().any(|role| role.as_str() == "cluster-admin") {
        let why = "Even within one namespace, cluster-admin can change its quota and relabel it \
                   out of Pod Security.";
        return Err(Error::invalid("offered_roles", why));
    }
    if !(1..=100_000).contains(&settings.denials_per_tenant) {
        return Err(Error::invalid("denials_per_tenant", "Use a number from 1 to 100000."));
    }
    let mut tx = app.begin().await?;
    store::locks::edits(&mut tx).await?;
    let before = store::settings::get(&mut tx).await?;
    caller.must_have_seen(Some(&before))?;
    store::settings::save(&mut tx, &settings).await?;
    audit::record(caller.name(), "settings.changed", "settings")
        .before(&before)
        .after(&settings)
        .write(&mut tx)
        .await?;
    tx.commit().await?;
    let of_kind = |kind| RequestFilter { kind: Some(kind), ..RequestFilter::default() };
    if before.offered_roles != settings.offered_roles {
        requests::refresh(app, of_kind(Kind::Access)).await;
    }
    if before.release_grace != settings.release_grace {
        requests::refresh(app, of_kind(Kind::Release)).await;
    }
    Ok(settings)
}

/// Asks each cluster for the offered roles. One that is missing may be installed later, so it is
/// not refused.
pub(crate) async fn with_warnings(
    app: &App,
    caller: &Caller,
    settings: Settings,
) -> Result<SettingsView> {
    let offered = &settings.offered_roles;
    if offered.is_empty() || !caller.oversees() {
        return Ok(SettingsView { settings, warnings: Vec::new() });
    }
    let clusters = store::clusters::list(&mut *app.db().await?, &Paging::all()).await?.items;
    let deadline = Instant::now() + LONGEST_CHECK;
    let check = async |cluster: Cluster| {
        let name = &cluster.name;
        match timeout_at(deadline, missing_roles(app, name, offered)).await {
            Ok(Ok(missing)) if missing.is_empty() => None,
            Ok(Ok(missing)) => Some(format!(
                "The cluster {name} has no ClusterRole {}. A grant of it there gives nothing \
                 until someone creates it, and then gives whatever they put in it.",
                listed(missing)
            )),
            Ok(Err(_)) | Err(_) => Some(format!(
                "The cluster {name} did not answer, so the offered roles are not checked there."
            )),
        }
    };
    let checks = stream::iter(clusters).map(check).buffered(CLUSTERS_AT_ONCE);
    let outcomes: Vec<Option<String>> = checks.collect().await;
    Ok(SettingsView { settings, warnings: outcomes.into_iter().flatten().collect() })
}

async fn missing_roles(
    app: &App,
    cluster: &ClusterName,
    offered: &[RoleName],
) -> Result<Vec<RoleName>> {
    let client = app.client(cluster).await?;
    let mut missing = Vec::new();
    for role in offered {
        if client.get(kinds::CLUSTER_ROLE, "", role).await?.is_none() {
            missing.push(role.clone());
        }
    }
    Ok(missing)
}

/// The guardrails that this installation has on by default, besides those that all have.
pub(crate) async fn default_guardrails(
    app: &App,
) -> Result<std::collections::BTreeSet<crate::domain::values::names::GuardrailName>> {
    let (_, defaults) = store::settings::with_defaults(&mut *app.db().await?).await?;
    Ok(defaults)
}
