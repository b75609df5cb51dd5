//! How many requests may be pending. Only a new one is refused, so a longer queue still drains.

use crate::{
    domain::{requests::Draft, values::names::UserName},
    error::{Error, Result},
    store::{self, Db, requests::pending},
};

const MOST_BY_ONE_PERSON: i64 = 10_000;
const MOST_ABOUT_A_NAMESPACE: i64 = 5_000;
const MOST_OF_A_TENANT: i64 = 20_000;

/// For a request that would wait for an approver. To be called under its locks.
pub async fn must_have_room(db: &mut Db, author: &UserName, draft: &Draft) -> Result<()> {
    let full = |holder: &str, most: i64| {
        let why = format!("{holder} has at most {most} pending requests.");
        Err(Error::conflict(format!("{why} Have some decided, or withdraw them.")))
    };
    if store::requests::pending_by(db, author).await? >= MOST_BY_ONE_PERSON {
        return full("One person", MOST_BY_ONE_PERSON);
    }
    let lengths = pending::lengths(db, draft).await?;
    if lengths.about_namespace >= MOST_ABOUT_A_NAMESPACE {
        return full("One namespace", MOST_ABOUT_A_NAMESPACE);
    }
    if lengths.of_tenant >= MOST_OF_A_TENANT {
        return full("One tenant", MOST_OF_A_TENANT);
    }
    Ok(())
}
