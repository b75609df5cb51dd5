//! The one row of settings.

use std::collections::BTreeSet;

use sqlx::{Result, query, query_as, query_scalar, types::Json};

use super::Db;
use crate::domain::{
    tenancy::{limits::Limits, settings::Settings},
    values::names::GuardrailName,
};

pub async fn get(db: &mut Db) -> Result<Settings> {
    let Json(settings) = query_scalar("select value from settings").fetch_one(db).await?;
    Ok(settings)
}

/// With the guardrails that this installation has on by default, besides the first release's.
pub(crate) async fn with_defaults(db: &mut Db) -> Result<(Settings, BTreeSet<GuardrailName>)> {
    let sql = "select value, default_guardrails from settings";
    let (Json(settings), defaults): (_, Vec<_>) = query_as(sql).fetch_one(db).await?;
    Ok((settings, defaults.into_iter().collect()))
}

pub(crate) async fn add_default(db: &mut Db, guardrail: &str) -> Result<()> {
    let sql = "update settings set default_guardrails = default_guardrails || $1
        where $1 <> all(default_guardrails)";
    query(sql).bind(guardrail).execute(db).await.map(drop)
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
