//! What has happened to a request.

use serde::Serialize;
use sqlx::{QueryBuilder, query_as};
use utoipa::ToSchema;

use super::{Db, audit, notices, requests::Request};
use crate::{
    domain::{
        DateTime,
        notices::notice::Notice,
        requests::{Act, RequestId},
        values::names::UserName,
    },
    error::Result,
};

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct TimelineEntry {
    pub at: DateTime,
    pub actor: UserName,
    pub act: Act,
    pub comment: Option<String>,
}

/// An act on a request: its entries in the timeline and in the audit trail, and the notice that it
/// causes.
pub struct Happening<'a> {
    pub actor: &'a UserName,
    pub act: Act,
    pub comment: Option<&'a str>,
    pub record: audit::Record<'a>,
    pub notice: Option<Notice>,
}

/// In one statement, since the tenant's lock is held meanwhile.
pub async fn log(db: &mut Db, id: RequestId, happening: Happening<'_>) -> Result<()> {
    let Happening { actor, act, comment, record, notice } = happening;
    let mut sql = QueryBuilder::new("with audited as (");
    record.push_insert(&mut sql);
    if let Some(notice) = &notice {
        notices::push_insert(sql.push("), told as ("), notice);
    }
    let mut row = sql
        .push(") insert into request_events (request, actor, act, comment) values (")
        .separated(", ");
    row.push_bind(id).push_bind(actor).push_bind(act).push_bind(comment).push_unseparated(")");
    sql.build().execute(db).await?;
    Ok(())
}

pub async fn of(db: &mut Db, request: &Request) -> Result<Vec<TimelineEntry>> {
    Ok(query_as("select * from request_events where request = $1 order by id")
        .bind(request.id)
        .fetch_all(db)
        .await?)
}
