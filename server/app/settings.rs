//! The site's settings.

use super::{App, requests};
use crate::{
    access::Caller,
    domain::tenancy::settings::Settings,
    error::{Error, Result},
    store::{self, audit},
};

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
    let before = store::settings::get(&mut tx).await?;
    store::settings::save(&mut tx, &settings).await?;
    audit::record(caller.name(), "settings.changed", "settings")
        .before(&before)
        .after(&settings)
        .write(&mut tx)
        .await?;
    tx.commit().await?;
    requests::refresh(app, Default::default()).await;
    Ok(settings)
}
