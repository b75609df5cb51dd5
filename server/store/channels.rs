//! Channels. Their URLs and secrets arrive sealed.

use sqlx::{Result, query, query_as};

use super::Db;
use crate::domain::{notices::channel::Channel, values::names::ChannelName};

/// None of them can be deleted until the transaction ends, so deliveries can be made out for them.
pub async fn all(db: &mut Db) -> Result<Vec<Channel>> {
    query_as("select name, kind, topics, tenants from channels order by name for key share")
        .fetch_all(db)
        .await
}

/// Locks it until the transaction ends.
pub async fn get(db: &mut Db, name: &ChannelName) -> Result<Option<Channel>> {
    let sql = "select name, kind, topics, tenants from channels where name = $1 for no key update";
    query_as(sql).bind(name).fetch_optional(db).await
}

/// Its URL and its secret.
pub(crate) async fn sealed(db: &mut Db, name: &ChannelName) -> Result<(Vec<u8>, Option<Vec<u8>>)> {
    let sql = "select sealed_url, sealed_secret from channels where name = $1";
    query_as(sql).bind(name).fetch_one(db).await
}

/// Returns false when the name is taken.
pub async fn insert(
    db: &mut Db,
    channel: &Channel,
    url: &[u8],
    secret: Option<&[u8]>,
) -> Result<bool> {
    let sql = "insert into channels (name, kind, topics, tenants, sealed_url, sealed_secret)
        values ($1, $2, $3, $4, $5, $6) on conflict do nothing";
    let inserted = query(sql)
        .bind(&channel.name)
        .bind(channel.kind)
        .bind(topics(channel))
        .bind(&channel.tenants)
        .bind(url)
        .bind(secret)
        .execute(db)
        .await?;
    Ok(inserted.rows_affected() == 1)
}

/// A URL or secret that is not given stays.
pub async fn update(
    db: &mut Db,
    channel: &Channel,
    url: Option<&[u8]>,
    secret: Option<&[u8]>,
) -> Result<()> {
    let sql = "update channels
        set topics = $2, tenants = $3,
            sealed_url = coalesce($4, sealed_url), sealed_secret = coalesce($5, sealed_secret)
        where name = $1";
    query(sql)
        .bind(&channel.name)
        .bind(topics(channel))
        .bind(&channel.tenants)
        .bind(url)
        .bind(secret)
        .execute(db)
        .await
        .map(drop)
}

/// Its deliveries go with it.
pub async fn delete(db: &mut Db, name: &ChannelName) -> Result<Option<Channel>> {
    let sql = "delete from channels where name = $1 returning name, kind, topics, tenants";
    query_as(sql).bind(name).fetch_optional(db).await
}

fn topics(channel: &Channel) -> Vec<String> {
    channel.topics.iter().map(ToString::to_string).collect()
}
