//! Denials, from each source to the request that mends them.

mod act;
mod feed;
mod ingest;
mod once;
mod paste;
mod read;
mod record;
mod remedies;
pub mod webhook;

pub(crate) use act::{RemedyOptions, request_remedy};
pub use act::{RemedyReason, StateChange, change, request};
pub use feed::{Feed, IssuedFeed, adopt_token, feed, issue_token, revoke_token};
pub use ingest::{Intake, ingest};
pub(super) use once::{Counted, count_once};
pub use paste::{Paste, explain, paste};
pub use read::{DAYS, DenialDetail, DenialView, Trends, get, list, trends};
pub(crate) use record::record;

use super::App;
pub use crate::store::denials::{DenialFilter, trends::Trend};
use crate::{
    access::Caller,
    error::{Error, Result},
    store::{self, Db, denials::Denial},
};

async fn find(db: &mut Db, caller: &Caller, id: i64) -> Result<Denial> {
    store::denials::get(db, caller.scope(), id).await?.ok_or(Error::NotFound("denial"))
}

pub(super) async fn tidy(app: &App) -> Result<()> {
    let db = &mut *app.db().await?;
    let retention = store::settings::get(db).await?.denial_retention;
    Ok(store::denials::write::tidy(db, retention).await?)
}
