//! Keeps the role by which the gateway's callers read the cluster-scoped kinds that an admin shares.

use std::time::Duration;

use super::context::Context;
use crate::{
    app::loops::{Job, Next},
    cluster::{Client, Fault},
    domain::clusters::{Cluster, gateway},
    error::{Error, Result},
    store,
};

const RETRY: Duration = Duration::from_secs(10);

pub async fn run(context: Context) {
    let readers = context.new_loop(Job::Readers);
    let mut may_exist = false;
    loop {
        let next = readers.turn(keep(&context, &mut may_exist)).await;
        readers.wait(next).await;
    }
}

/// A role that an earlier leader left gives nothing, since the gateway puts nobody in its group.
async fn keep(context: &Context, may_exist: &mut bool) -> Result<Next> {
    let cluster = store::clusters::get(&mut *context.db().await?, &context.cluster).await?;
    let cluster = cluster.ok_or(Error::NotFound("cluster"))?;
    let Err(fault) = write(&context.client, &cluster, may_exist).await else { return Ok(None) };
    tracing::warn!(cluster = %cluster.name, %fault, "cannot keep the role for gateway_lists");
    Ok(Some(RETRY))
}

async fn write(client: &Client, cluster: &Cluster, may_exist: &mut bool) -> Result<(), Fault> {
    let objects = gateway::readers_objects(cluster);
    if objects.is_empty() && *may_exist {
        client.remove_cluster_role(&gateway::readers(&cluster.id)).await?;
    }
    *may_exist = !objects.is_empty();
    for object in &objects {
        client.apply(object, None).await?;
    }
    Ok(())
}
