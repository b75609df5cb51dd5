//! Says where no replica leads a cluster, since nothing is applied or revoked there.

use serde::Serialize;
use utoipa::ToSchema;

use super::{FleetEntry, overview};
use crate::{
    access::Caller,
    app::{App, Page, Paging, requests::RequestView},
    domain::{requests::State, values::names::ClusterName},
    error::Result,
    store::{self, Db},
};

#[derive(Serialize, ToSchema)]
pub(crate) struct FleetView {
    #[serde(flatten)]
    pub entry: FleetEntry,
    /// False while no replica reconciles the cluster.
    pub led: bool,
}

pub(crate) async fn unled(app: &App) -> Result<Vec<ClusterName>> {
    Ok(store::replicas::unled(&mut *app.db().await?).await?)
}

pub(crate) async fn overview_with_leaders(
    app: &App,
    caller: &Caller,
    paging: &Paging,
) -> Result<Page<FleetView>> {
    let Page { items, next } = overview(app, caller, paging).await?;
    let unled = unled(app).await?;
    let view = |entry: FleetEntry| FleetView { led: !unled.contains(&entry.cluster.name), entry };
    Ok(Page { items: items.into_iter().map(view).collect(), next })
}

/// Gives an approved request the reason why it waits, if no replica leads its cluster.
pub(crate) async fn explain_wait(db: &mut Db, request: &mut RequestView) -> Result<()> {
    let (State::Approved, Some(cluster)) = (request.state, &request.draft.cluster) else {
        return Ok(());
    };
    if store::replicas::unled(db).await?.contains(cluster) {
        request.error = Some(format!(
            "No replica of Leasehold is reconciling {cluster}, so this waits. The cause is in \
             Leasehold's log."
        ));
    }
    Ok(())
}
