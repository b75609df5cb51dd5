//! Reads and restores the earlier revisions of what can be edited.

mod edited;

use edited::Source;
pub use edited::{Edited, SavedKind};

use serde::Serialize;
use utoipa::ToSchema;

use super::{App, Page, Paging};
pub use crate::store::saves::Save;
use crate::{
    access::Caller,
    error::{Error, Result},
    store::saves::{self, Window},
};

#[derive(Serialize, ToSchema)]
pub struct Restored {
    /// The latest revision.
    #[serde(flatten)]
    pub save: Save,
    /// What the same PUT or PATCH would warn of, and whom it signed out.
    pub warnings: Vec<String>,
}

/// Newest first.
pub async fn list(
    app: &App,
    caller: &Caller,
    what: &Edited,
    paging: &Paging,
) -> Result<Page<Save>> {
    caller.must_oversee()?;
    let found = read(app, caller, what, Window::of_page(paging)?).await?;
    if found.is_empty() {
        return Err(Error::NotFound("revision"));
    }
    Ok(saves::page(found, paging))
}

pub async fn get(app: &App, caller: &Caller, what: &Edited, number: i32) -> Result<Save> {
    caller.must_oversee()?;
    let mut found = read(app, caller, what, Window::ending_at(number)).await?;
    found.pop().filter(|save| save.revision == number).ok_or(Error::NotFound("revision"))
}

/// A revision that may be saved again.
pub async fn to_restore(app: &App, caller: &Caller, what: &Edited, number: i32) -> Result<Save> {
    let earlier = get(app, caller, what, number).await?;
    match what.why_not_restored(app, caller).await? {
        Some(why) => Err(Error::conflict(why)),
        None => Ok(earlier),
    }
}

/// Saves an earlier revision again, with every check of a save.
pub async fn restore(app: &App, caller: &Caller, what: &Edited, number: i32) -> Result<Restored> {
    caller.must_be_admin()?;
    let spec = to_restore(app, caller, what, number).await?.spec;
    let warnings = Box::pin(what.save(app, caller, spec)).await?;
    let mut latest = list(app, caller, what, &Paging::first(1)).await?;
    Ok(Restored { save: latest.items.remove(0), warnings })
}

/// Revisions say who saved each, so they are only for those who read the whole audit trail.
async fn read(app: &App, caller: &Caller, what: &Edited, window: Window) -> Result<Vec<Save>> {
    match what.source() {
        Source::Table(table, name) => {
            saves::in_table(&mut *app.db().await?, table, name, window).await
        }
        Source::Trail(trail) => {
            let replay = trail.replay(&mut *app.db().await?, window).await?;
            // Read after the trail, so that a save in between is the last revision too.
            let stored = what.stored(app, caller).await?;
            Ok(replay.ending_with(stored))
        }
    }
}
