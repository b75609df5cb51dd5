//! The one row of settings.

use sqlx::{Result, query, query_scalar, types::Json};

use super::Db;
use crate::domain::tenancy::{limits::Limits, settings::Settings};

pub async fn get(db: &mut Db) -> Result<Settings> {
    let Json(settings) = query_scalar("select value from settings").fetch_one(db).await?;
    Ok(settings)
}

pub async fn save(db: &mut Db, settings: &Settings) -> Result<()> {
    query("update settings set value = $1").bind(Json(settings)).execute(db).await.map(drop)
}

pub(crate) async fn limits(db: &mut Db) -> Result<Limits> {
    let Json(limits) = query_scalar("select limits from settings").fetch_one(db).await?;
    Ok(limits)
}

pub(crate) async fn save_limits(db: &mut Db, limits: &Limits) -> Result<()> {
    query("update settings set limits = $1").bind(Json(limits)).execute(db).await.map(drop)
}
