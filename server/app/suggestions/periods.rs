//! The settings for how long something must go unused.

use crate::{
    access::Caller,
    app::App,
    domain::suggestions::Periods,
    error::Result,
    store::{self, audit},
};

pub async fn get(app: &App, _: &Caller) -> Result<Periods> {
    Ok(store::suggestions::periods(&mut *app.db().await?).await?)
}

pub async fn put(app: &App, caller: &Caller, periods: Periods) -> Result<Periods> {
    caller.must_be_admin()?;
    periods.check()?;
    let mut tx = app.begin().await?;
    store::locks::edits(&mut tx).await?;
    let before = store::suggestions::periods(&mut tx).await?;
    caller.must_have_seen(Some(&before))?;
    store::suggestions::save_periods(&mut tx, &periods).await?;
    let entry = audit::record(caller.name(), "settings.changed", "suggestions");
    entry.before(&before).after(&periods).write(&mut tx).await?;
    tx.commit().await?;
    Ok(periods)
}
