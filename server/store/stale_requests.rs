//! The queue of pending requests to work out again. It holds each at most once.

use sqlx::{QueryBuilder, Result, query, query_scalar};

use super::{Db, Scope, requests::RequestFilter};
use crate::domain::requests::RequestId;

/// Returns how many were not in the queue yet.
pub async fn add(db: &mut Db, filter: &RequestFilter) -> Result<u64> {
    let mut sql = QueryBuilder::new(
        "insert into stale_requests (request) select id from requests where state = 'pending'",
    );
    filter.push_conditions(&mut sql, Scope::SYSTEM);
    // Two callers who add the same requests in one order cannot deadlock.
    sql.push(" order by id on conflict do nothing");
    Ok(sql.build().execute(db).await?.rows_affected())
}

/// `requests` are in the order of their ids, for the same reason.
pub(crate) async fn add_those(db: &mut Db, requests: &[RequestId]) -> Result<()> {
    let sql = "
        insert into stale_requests (request) select unnest($1::bigint[]) on conflict do nothing";
    query(sql).bind(requests).execute(db).await?;
    Ok(())
}

/// Adds the fixes whose denials are all resolved.
pub async fn add_resolved_fixes(db: &mut Db) -> Result<()> {
    let sql = "
        insert into stale_requests (request)
        select r.id from requests r join denials d on d.request = r.id
        where r.state = 'pending' and r.expires_at > now() and r.review->>'source' = 'denial'
        group by r.id having bool_and(d.state = 'resolved')
        order by r.id on conflict do nothing";
    query(sql).execute(db).await?;
    Ok(())
}

/// Whether a request answers some denials, and all of them are resolved.
pub async fn is_resolved_fix(db: &mut Db, id: RequestId) -> Result<bool> {
    let sql =
        "select coalesce(bool_and(state = 'resolved'), false) from denials where request = $1";
    query_scalar(sql).bind(id).fetch_one(db).await
}

/// Takes the oldest out of the queue.
pub async fn take(db: &mut Db, limit: i64) -> Result<Vec<RequestId>> {
    let sql = "
        delete from stale_requests where request in (
            select request from stale_requests order by since limit $1 for update skip locked)
        returning request";
    query_scalar(sql).bind(limit).fetch_all(db).await
}
