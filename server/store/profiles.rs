//! Profiles, with every revision kept.

use sqlx::{Result, query, query_as, types::Json};

use super::{Db, Page, Paging};
use crate::domain::{tenancy::profile::Profile, values::names::ProfileName};

pub async fn latest(db: &mut Db, name: &ProfileName) -> Result<Option<Profile>> {
    let sql = "select * from profiles where name = $1 order by revision desc limit 1";
    query_as(sql).bind(name).fetch_optional(db).await
}

pub async fn list(db: &mut Db, paging: &Paging) -> Result<Page<Profile>> {
    let sql = "select distinct on (name) * from profiles where name > $1
        order by name, revision desc limit $2";
    let profiles =
        query_as(sql).bind(paging.after_name()).bind(paging.rows()).fetch_all(db).await?;
    Ok(paging.page(profiles, |profile: &Profile| profile.name.to_string()))
}

pub async fn insert(db: &mut Db, profile: &Profile) -> Result<()> {
    let sql = "insert into profiles (name, revision, spec) values ($1, $2, $3)";
    query(sql)
        .bind(&profile.name)
        .bind(profile.revision)
        .bind(Json(&profile.spec))
        .execute(db)
        .await
        .map(drop)
}

/// With all its revisions. Those that namespaces have had stay in their history.
pub(crate) async fn delete(db: &mut Db, name: &ProfileName) -> Result<()> {
    query("delete from profiles where name = $1").bind(name).execute(db).await.map(drop)
}
