//! Reads and restores the earlier revisions of guardrails, profiles and workflows.

use std::str::FromStr;

use super::{App, Page, Paging, guardrails, profiles, workflows};
pub use crate::store::saves::{Save, SavedKind};
use crate::{
    access::Caller,
    domain::formats::input,
    error::{Error, Result},
    store::saves,
};

/// Newest first. They say who saved each, so they are for those who read the audit trail.
pub async fn list(
    app: &App,
    caller: &Caller,
    (kind, name): (SavedKind, &str),
    paging: &Paging,
) -> Result<Page<Save>> {
    caller.must_oversee()?;
    let page = saves::list(&mut *app.db().await?, kind, name, paging).await?;
    if page.items.is_empty() {
        return Err(Error::NotFound("revision"));
    }
    Ok(page)
}

pub async fn get(
    app: &App,
    caller: &Caller,
    (kind, name): (SavedKind, &str),
    number: i32,
) -> Result<Save> {
    caller.must_oversee()?;
    let found = saves::get(&mut *app.db().await?, kind, name, number).await?;
    found.ok_or(Error::NotFound("revision"))
}

/// Saves an earlier revision again, with every check of a save. Returns the latest revision.
pub async fn restore(
    app: &App,
    caller: &Caller,
    (kind, name): (SavedKind, &str),
    number: i32,
) -> Result<Save> {
    caller.must_be_admin()?;
    let spec = get(app, caller, (kind, name), number).await?.spec;
    match kind {
        SavedKind::Guardrail => {
            Box::pin(guardrails::put(app, caller, &parsed(name)?, input::read(spec)?)).await?;
        }
        SavedKind::Profile => {
            Box::pin(profiles::put(app, caller, &parsed(name)?, input::read(spec)?)).await?;
        }
        SavedKind::Workflow => {
            Box::pin(workflows::put(app, caller, &parsed(name)?, input::read(spec)?)).await?;
        }
    }
    let mut latest = list(app, caller, (kind, name), &Paging::first(1)).await?;
    Ok(latest.items.remove(0))
}

fn parsed<Name: FromStr>(name: &str) -> Result<Name> {
    name.parse().map_err(|_| Error::NotFound("revision"))
}
