//! The notices in the outbox.

use sqlx::{Result, query, query_as, query_scalar};

use super::Db;
use crate::domain::notice::{Envelope, Notice, Topic};

/// Queues a notice in the caller's transaction, so that it is sent exactly when its cause is committed.
pub async fn queue(db: &mut Db, notice: &Notice) -> Result<()> {
    let sql = "insert into notices (topic, tenant, title, text, path, data, audience, excepted)
        values ($1, $2, $3, $4, $5, $6, $7, $8)";
    let insert = query(sql).bind(notice.topic).bind(&notice.tenant).bind(&notice.title).bind(&notice.text);
    insert.bind(&notice.path).bind(&notice.data).bind(&notice.audience).bind(&notice.except).execute(db).await.map(drop)
}

/// Stores a notice that goes to no one but the receiver that the caller then names.
pub async fn insert_test(db: &mut Db, title: &str, text: &str, path: &str) -> Result<i64> {
    let sql = "insert into notices (topic, title, text, path, data, audience, excepted, addressed)
        values ($1, $2, $3, $4, '{}', '{}', '{}', true) returning id";
    query_scalar(sql).bind(Topic::Test).bind(title).bind(text).bind(path).fetch_one(db).await
}

/// Takes the oldest notices that have no deliveries yet. The caller makes those out in the same transaction.
pub async fn take_unaddressed(db: &mut Db, limit: i64) -> Result<Vec<Envelope>> {
    let sql = "with next as materialized (
            select id from notices where not addressed order by id limit $1 for update skip locked
        ), taken as (
            update notices n set addressed = true from next where n.id = next.id
            returning n.id, topic, tenant, audience, excepted
        ) select * from taken order by id";
    query_as(sql).bind(limit).fetch_all(db).await
}
