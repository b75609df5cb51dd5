//! What was put back in an operator's objects, and pausing that.

use crate::{
    access::Caller,
    app::{App, Page, Paging, namespaces::Pause},
    domain::values::names::{ClusterName, OperatorName},
    error::{Error, Result},
    store::{self, audit, drift::Repair, installations},
};

pub(crate) async fn repairs(
    app: &App,
    caller: &Caller,
    cluster: &ClusterName,
    name: &OperatorName,
    paging: &Paging,
) -> Result<Page<Repair>> {
    caller.must_oversee()?;
    let db = &mut *app.db().await?;
    let record = installations::get(db, cluster, name).await?;
    let record = record.ok_or(Error::NotFound("installation"))?;
    store::drift::list_for_operator(db, &record, paging).await
}

/// While it is paused, its objects are still compared, and what differs is shown and stays.
pub(crate) async fn pause(
    app: &App,
    caller: &Caller,
    cluster: &ClusterName,
    name: &OperatorName,
    Pause { paused }: Pause,
) -> Result<()> {
    caller.must_be_admin()?;
    let mut tx = app.begin().await?;
    let tracked = installations::get_tracked(&mut tx, cluster, name).await?;
    let tracked = tracked.ok_or(Error::NotFound("installation"))?;
    if tracked.inherited || paused != tracked.paused_by.is_some() {
        installations::pause(&mut tx, &tracked.record, paused.then(|| caller.name())).await?;
        let action = if paused { "operator.paused" } else { "operator.resumed" };
        audit::record(caller.name(), action, format!("{cluster}/{name}")).write(&mut tx).await?;
    }
    Ok(tx.commit().await?)
}
