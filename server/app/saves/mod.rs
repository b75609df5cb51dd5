//! Reads and restores the earlier revisions of what can be edited.

mod edited;

use edited::Source;
pub use edited::{Edited, SavedKind};

use super::{App, Page, Paging};
pub use crate::store::saves::Save;
use crate::{
    access::Caller,
    error::{Error, Result},
    store::saves::{self, Window},
};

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

/// Saves an earlier revision again, with every check of a save. Returns the latest revision.
pub async fn restore(app: &App, caller: &Caller, what: &Edited, number: i32) -> Result<Save> {
    caller.must_be_admin()?;
    let spec = get(app, caller, what, number).await?.spec;
    Box::pin(what.save(app, caller, spec)).await?;
    let mut latest = list(app, caller, what, &Paging::first(1)).await?;
    Ok(latest.items.remove(0))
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
