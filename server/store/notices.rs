//! The notices in the outbox.

use sqlx::{Postgres, QueryBuilder, Result, query_as, query_scalar};

use super::Db;
use crate::domain::notices::notice::{Envelope, Notice, Topic};

/// Queues a notice in the caller's transaction, so that it is sent exactly when its cause is
/// committed.
pub async fn queue(db: &mut Db, notice: &Notice) -> Result<()> {
    let mut sql = QueryBuilder::new("");
    push_insert(&mut sql, notice);
    sql.build().execute(db).await.map(drop)
}

pub(super) fn push_insert(sql: &mut QueryBuilder<Postgres>, notice: &Notice) {
    sql.push("insert into notices (topic, tenant, title, text, path, data, audience, excepted)");
    sql.push(" values (");
    sql.separated(", ")
        .push_bind(notice.topic)
        .push_bind(&notice.tenant)
        .push_bind(&notice.title)
        .push_bind(&notice.text)
        .push_bind(&notice.path)
        .push_bind(&notice.data)
        .push_bind(&notice.audience)
        .push_bind(&notice.except);
    sql.push(")");
}

/// Stores a notice that goes to no one but the receiver that the caller then names.
pub async fn insert_test(db: &mut Db, title: &str, text: &str, path: &str) -> Result<i64> {
    let sql = "insert into notices (topic, title, text, path, data, audience, excepted, addressed)
        values ($1, $2, $3, $4, '{}', '{}', '{}', true) returning id";
    query_scalar(sql).bind(Topic::Test).bind(title).bind(text).bind(path).fetch_one(db).await
}

/// Takes the oldest notices that have no deliveries yet. The caller makes those out in the same
/// transaction.
pub async fn take_unaddressed(db: &mut Db, limit: i64) -> Result<Vec<Envelope>> {
    let sql = "with next as materialized (
            select id from notices where not addressed order by id limit $1 for update skip locked
        ), taken as (
            update notices n set addressed = true from next where n.id = next.id
            returning n.id, topic, tenant, audience, excepted
        ) select * from taken order by id";
    query_as(sql).bind(limit).fetch_all(db).await
}
