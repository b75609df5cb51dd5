//! What Leasehold ships, as it was when this installation last took it or passed it over.

use serde::Serialize;
use serde_json::Value;
use sqlx::{Result, query, query_as, types::Json};

use super::Db;
use crate::domain::tenancy::shipped::ShippedKind;

pub async fn all(db: &mut Db) -> Result<Vec<(ShippedKind, String, Value)>> {
    query_as("select kind, name, spec from shipped_versions").fetch_all(db).await
}

/// Returns false where this installation has met it before.
pub async fn meet(
    db: &mut Db,
    kind: ShippedKind,
    name: &str,
    spec: &impl Serialize,
) -> Result<bool> {
    let sql = "insert into shipped_versions values ($1, $2, $3) on conflict do nothing";
    let inserted = query(sql).bind(kind).bind(name).bind(Json(spec)).execute(db).await?;
    Ok(inserted.rows_affected() == 1)
}

pub async fn settle(db: &mut Db, kind: ShippedKind, name: &str, spec: &Value) -> Result<()> {
    let sql = "insert into shipped_versions values ($1, $2, $3)
        on conflict (kind, name) do update set spec = $3";
    query(sql).bind(kind).bind(name).bind(spec).execute(db).await?;
    Ok(())
}
