//! A cluster's prices.

use chrono::Utc;

use crate::{
    access::Caller,
    app::{App, clusters},
    domain::{
        metering::{Month, Prices},
        values::names::ClusterName,
    },
    error::Result,
    store::{self, Db, audit, usage::prices},
};

fn this_month() -> Month {
    Month::of(Utc::now().date_naive())
}

pub(in crate::app) async fn current(db: &mut Db, cluster: &ClusterName) -> Result<Prices> {
    let mut all = prices::in_month(db, this_month()).await?;
    Ok(all.remove(cluster.as_str()).unwrap_or_default())
}

pub async fn get(app: &App, caller: &Caller, cluster: &ClusterName) -> Result<Prices> {
    caller.must_oversee()?;
    let db = &mut *app.db().await?;
    clusters::find(db, cluster).await?;
    current(db, cluster).await
}

/// They hold for all of this month and from then on. Earlier months keep their own.
pub async fn put(app: &App, caller: &Caller, cluster: &ClusterName, new: Prices) -> Result<Prices> {
    caller.must_be_admin()?;
    let new = new.checked()?;
    let mut tx = app.begin().await?;
    clusters::find(&mut tx, cluster).await?;
    store::locks::edits(&mut tx).await?;
    let before = current(&mut tx, cluster).await?;
    caller.must_have_seen(Some(&before))?;
    prices::set(&mut tx, cluster, this_month(), &new).await?;
    let entry = audit::record(caller.name(), "cluster.prices_changed", cluster);
    entry.before(&before).after(&new).write(&mut tx).await?;
    tx.commit().await?;
    Ok(new)
}
