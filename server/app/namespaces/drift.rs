//! What was put back in a namespace, and pausing that.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{Address, Repair, direct::locked, find};
use crate::{
    access::Caller,
    app::{App, Page, Paging},
    error::Result,
    store::{self, audit},
};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pause {
    pub paused: bool,
}

pub async fn repairs(
    app: &App,
    caller: &Caller,
    at: &Address,
    paging: &Paging,
) -> Result<Page<Repair>> {
    let db = &mut *app.db().await?;
    let namespace = find(db, caller.scope(), at).await?;
    store::drift::list(db, &namespace, paging).await
}

/// While it is paused, Leasehold only takes access away there.
pub async fn pause(
    app: &App,
    caller: &Caller,
    at: &Address,
    Pause { paused }: Pause,
) -> Result<()> {
    let mut tx = app.begin().await?;
    let namespace = locked(&mut tx, caller.scope(), at).await?;
    caller.must_be_admin()?;
    if paused != namespace.paused_by.is_some() {
        store::sync::pause(&mut tx, &namespace, paused.then(|| caller.name())).await?;
        let action = if paused { "namespace.paused" } else { "namespace.resumed" };
        audit::record(caller.name(), action, namespace.label())
            .tenant(&namespace.tenant)
            .write(&mut tx)
            .await?;
    }
    Ok(tx.commit().await?)
}
