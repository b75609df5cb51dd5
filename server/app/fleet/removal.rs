//! Takes a cluster out of Leasehold, and leaves its namespaces as they are.

use std::time::Duration;

use serde::Deserialize;
use sqlx::Connection;
use utoipa::IntoParams;

use crate::{
    access::Caller,
    app::{App, clusters, requests, sync},
    cluster::{Client, Fault, kinds},
    domain::{
        clusters::Cluster,
        requests::State,
        values::{labels, names::ClusterName},
    },
    error::{Error, Result},
    store::{self, Db, audit, requests::RequestFilter},
};

/// How long its reconciler is given to stop, in steps of a tenth of a second.
const STEPS: u32 = 100;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Removal {
    /// Removes it even if its webhooks cannot be taken out, as when the cluster no longer exists.
    #[serde(default, deserialize_with = "spelled")]
    #[param(required = false)]
    pub force: bool,
}

/// A query holds only text.
fn spelled<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    String::deserialize(deserializer)?
        .parse()
        .map_err(|_| serde::de::Error::custom("Write true or false."))
}

pub async fn remove(
    app: &App,
    caller: &Caller,
    name: &ClusterName,
    Removal { force }: Removal,
) -> Result<()> {
    caller.must_be_admin()?;
    let cluster = clusters::get(app, caller, name).await?;
    let client = app.client(name).await;
    let unhook = async || match &client {
        Ok(client) => unhook(client, &cluster).await.map_err(|fault| fault.message),
        Err(error) => Err(error.to_string()),
    };
    if let Some(why) = unhook().await.err().filter(|_| !force) {
        return Err(Error::conflict(format!(
            "Its webhooks cannot be taken out, so it stays, unless forced. {why}"
        )));
    }
    forget(app, caller, &cluster).await?;
    // Until it stops, the reconciler puts the webhooks back.
    let mut lock = Db::connect_with(&app.pool.connect_options()).await?;
    for _ in 0..STEPS {
        if store::locks::try_lead(&mut lock, name).await? {
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let left = unhook().await.err().filter(|_| !force);
    left.map_or(Ok(()), |why| {
        Err(Error::Unavailable(format!("It is removed, but its webhooks may be left. {why}")))
    })
}

async fn unhook(client: &Client, cluster: &Cluster) -> Result<(), Fault> {
    let selector = format!("{}={}", labels::GUARDED_BY, cluster.id);
    for kind in [kinds::VALIDATING_WEBHOOKS, kinds::MUTATING_WEBHOOKS] {
        for configuration in client.list_labelled(kind, "", &selector).await? {
            client.delete(&configuration).await?;
        }
    }
    Ok(())
}

async fn forget(
    app: &App,
    caller: &Caller,
    Cluster { name, settings, .. }: &Cluster,
) -> Result<()> {
    let (mut tx, why) = (app.begin().await?, "Its cluster was removed from Leasehold.");
    store::locks::all_tenants(&mut tx).await?;
    requests::void(
        &mut tx,
        RequestFilter { cluster: Some(name.clone()), ..RequestFilter::default() },
        None,
        why,
    )
    .await?;
    for namespace in store::namespaces::on_cluster(&mut tx, name).await? {
        sync::close(&mut tx, &namespace, "namespace.let_go", State::Failed, Some(why)).await?;
    }
    store::fleet::remove(&mut tx, name).await?;
    audit::record(caller.name(), "cluster.removed", name).before(settings).write(&mut tx).await?;
    Ok(tx.commit().await?)
}
