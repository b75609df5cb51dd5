//! The authorities that sign the webhooks' certificates.

use sqlx::{Result, query, query_as};

use super::Db;
use crate::domain::DateTime;

#[derive(Clone, sqlx::FromRow)]
pub struct Authority {
    pub name: String,
    pub certificate: String,
    /// Sealed.
    pub key: Vec<u8>,
    pub expires_at: DateTime,
}

/// Oldest first.
pub async fn unexpired(db: &mut Db) -> Result<Vec<Authority>> {
    let sql = "select * from authorities where expires_at > now() order by expires_at, name";
    query_as(sql).fetch_all(db).await
}

/// Of two replicas that make the same one, the first wins.
pub async fn insert(db: &mut Db, authority: &Authority) -> Result<()> {
    let sql = "insert into authorities (name, certificate, key, expires_at)
        values ($1, $2, $3, $4) on conflict do nothing";
    query(sql)
        .bind(&authority.name)
        .bind(&authority.certificate)
        .bind(&authority.key)
        .bind(authority.expires_at)
        .execute(db)
        .await
        .map(drop)
}
