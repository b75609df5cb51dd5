//! The replies kept for an `Idempotency-Key`, and for a form that is sent again.

use sqlx::{Result, query, query_as};

use super::Db;
use crate::domain::values::names::UserName;

#[derive(sqlx::FromRow)]
pub struct Earlier {
    pub fingerprint: Vec<u8>,
    /// None while the first call is under way.
    pub status: Option<i16>,
    pub reply: Option<Vec<u8>>,
}

/// Returns false when the key has been used.
pub async fn claim(db: &mut Db, user: &UserName, key: &str, fingerprint: &[u8]) -> Result<bool> {
    let sql = "insert into idempotency_keys (user_name, key, fingerprint) values ($1, $2, $3)
        on conflict do nothing";
    let inserted = query(sql).bind(user).bind(key).bind(fingerprint).execute(db).await?;
    Ok(inserted.rows_affected() == 1)
}

pub async fn get(db: &mut Db, user: &UserName, key: &str) -> Result<Option<Earlier>> {
    let sql = "select * from idempotency_keys where user_name = $1 and key = $2";
    query_as(sql).bind(user).bind(key).fetch_optional(db).await
}

pub async fn keep(
    db: &mut Db,
    user: &UserName,
    key: &str,
    status: i16,
    reply: &[u8],
) -> Result<()> {
    let sql =
        "update idempotency_keys set status = $3, reply = $4 where user_name = $1 and key = $2";
    query(sql).bind(user).bind(key).bind(status).bind(reply).execute(db).await?;
    Ok(())
}

pub async fn release(db: &mut Db, user: &UserName, key: &str) -> Result<()> {
    let sql = "delete from idempotency_keys where user_name = $1 and key = $2";
    query(sql).bind(user).bind(key).execute(db).await?;
    Ok(())
}
