//! Checks that a cluster answers, and keeps what is known of it current.

use std::time::Duration;

use serde_json::{Value, json};

use super::context::Context;
use crate::{
    cluster::{Fault, kinds},
    domain::{
        clusters::{Capabilities, Cluster},
        quota::resources::{self, Resources},
        values::labels,
    },
    error::Result,
    store,
};

const EVERY: Duration = Duration::from_secs(5);
/// Nodes are listed at every so many checks.
const CAPACITY_EVERY: u32 = 24;

pub async fn run(context: Context) {
    for count in (0..CAPACITY_EVERY).cycle() {
        if let Err(error) = check(&context, count == 0).await {
            let cluster = &context.cluster;
            tracing::warn!(%cluster, error = error.for_log(), "cannot check the cluster");
        }
        tokio::time::sleep(EVERY).await;
    }
}

async fn check(context: &Context, with_capacity: bool) -> Result<()> {
    let Some(cluster) = store::clusters::get(&mut *context.db().await?, &context.cluster).await?
    else {
        return Ok(());
    };
    let found = capabilities(context, &cluster).await;
    {
        let db = &mut *context.db().await?;
        let tally = store::charges::of_cluster(db, &context.cluster).await?;
        store::fleet::set_tally(db, &context.cluster, &tally).await?;
        store::clusters::record_check(
            db,
            &context.cluster,
            found.as_ref().map_err(|fault| fault.message.as_str()),
        )
        .await?;
        match (&found, &cluster.unreachable) {
            (Ok(_), Some(_)) => store::sync::retry_now(db, &context.cluster).await?,
            (Err(fault), None) => {
                let cluster = &context.cluster;
                tracing::warn!(%cluster, error = %fault, "the cluster is down");
            }
            _ => {}
        }
    }
    if found.is_ok() && with_capacity {
        let capacity = capacity(context).await?;
        store::fleet::set_capacity(&mut *context.db().await?, &context.cluster, &capacity).await?;
    }
    if found.is_ok_and(|capabilities| !capabilities.name_labels) {
        label_platform_namespaces(context, &cluster).await?;
    }
    Ok(())
}

/// Discovery takes dry runs, so it is repeated only when the API server has been replaced or away.
async fn capabilities(context: &Context, cluster: &Cluster) -> Result<Capabilities, Fault> {
    if context.client.version().await? == cluster.capabilities.version
        && cluster.unreachable.is_none()
    {
        return Ok(cluster.capabilities.clone());
    }
    if !context.client.is_ready().await {
        return Err(Fault::passing("The API server is not ready.".into()));
    }
    context.client.capabilities().await
}

/// A NetworkPolicy can name a namespace only by a label. This is the one that newer clusters set by
/// themselves.
async fn label_platform_namespaces(context: &Context, cluster: &Cluster) -> Result<(), Fault> {
    for name in &cluster.settings.platform_namespaces {
        let live = context.client.get(kinds::NAMESPACE, "", name).await?;
        if let Some(live) =
            live.filter(|live| live["metadata"]["labels"][labels::NAME] != name.as_str())
        {
            context
                .client
                .merge(&live, json!({"metadata": {"labels": {labels::NAME: name}}}))
                .await?;
        }
    }
    Ok(())
}

/// What schedulable nodes can give to pods, under the keys of a quota.
async fn capacity(context: &Context) -> Result<Resources, Fault> {
    let key = |name: &str| if name == "pods" { name.into() } else { format!("requests.{name}") };
    let mut total = Resources::new();
    let schedulable = |node: Value| {
        (node["spec"]["unschedulable"] != true)
            .then(|| resources::reported(&node["status"]["allocatable"], key))
    };
    for allocatable in context.client.gather(kinds::NODE, schedulable).await? {
        resources::add(&mut total, &allocatable);
    }
    Ok(total)
}
