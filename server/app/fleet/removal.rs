//! Takes a cluster out of Leasehold. Its namespaces stay.

use std::time::Duration;

use serde::Deserialize;
use utoipa::IntoParams;

use super::revoking::{self, Ending};
use crate::{
    access::Caller,
    app::{App, clusters, requests, sync},
    cluster::{Client, Fault, kinds},
    domain::{
        admission::naming,
        clusters::{Cluster, gateway},
        requests::State,
        values::{labels, names::ClusterName},
    },
    error::{Error, Result},
    store::{self, audit, requests::RequestFilter},
};

/// How long its reconciler is given to stop, in steps of a tenth of a second.
const STEPS: u32 = 100;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Removal {
    /// Removes it even if its webhooks and timed grants cannot be taken out, as when the cluster no
    /// longer exists.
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
    caller.must_have_seen(Some(&cluster))?;
    let client = app.client(name).await;
    let withdraw = async |endings: &[Ending]| match &client {
        Ok(client) => withdraw(client, &cluster, endings).await.map_err(|fault| fault.message),
        Err(error) => Err(error.to_string()),
    };
    let endings = revoking::endings(&mut *app.db().await?, name).await?;
    if let Err(why) = withdraw(&endings).await
        && !force
    {
        return Err(Error::conflict(format!(
            "Its webhooks and timed grants cannot be taken out, so it stays, unless forced. {why}"
        )));
    }
    let endings = forget(app, caller, &cluster).await?;
    app.forget_client(name);
    // Until it stops, the reconciler puts them back.
    for _ in 0..STEPS {
        if !store::replicas::is_led(&mut *app.db().await?, name).await? {
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    if let Err(why) = withdraw(&endings).await
        && !force
    {
        return Err(Error::Unavailable(format!(
            "It is removed, but its webhooks and timed grants may be left. {why}"
        )));
    }
    Ok(())
}

/// The webhooks go first, since one that does not answer would block the revocations.
async fn withdraw(client: &Client, cluster: &Cluster, endings: &[Ending]) -> Result<(), Fault> {
    unhook(client, cluster).await?;
    revoking::revoke(client, endings).await?;
    client.remove_cluster_role(&naming::provider(&cluster.id)).await?;
    client.remove_cluster_role(&gateway::readers(&cluster.id)).await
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

/// Returns what has to end, as it stands when no more can be approved.
async fn forget(app: &App, caller: &Caller, cluster: &Cluster) -> Result<Vec<Ending>> {
    let Cluster { name, settings, .. } = cluster;
    let why = "Its cluster was removed from Leasehold.";
    let mut tx = app.begin().await?;
    store::locks::all_tenants(&mut tx).await?;
    // Someone may have saved it while the cluster was called.
    store::locks::edits(&mut tx).await?;
    caller.must_have_seen(Some(&clusters::find(&mut tx, name).await?))?;
    let endings = revoking::endings(&mut tx, name).await?;
    requests::void(
        &mut tx,
        RequestFilter { cluster: Some(name.clone()), ..RequestFilter::default() },
        why,
    )
    .await?;
    for namespace in store::namespaces::on_cluster(&mut tx, name).await? {
        sync::close(&mut tx, &namespace, "namespace.let_go", State::Failed, Some(why)).await?;
    }
    store::fleet::remove(&mut tx, name).await?;
    audit::record(caller.name(), "cluster.removed", name).before(settings).write(&mut tx).await?;
    tx.commit().await?;
    Ok(endings)
}
