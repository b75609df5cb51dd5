//! The withdrawals that are decided, and left to the background because they were many.

use sqlx::{Result, query, query_scalar};

use crate::{domain::requests::RequestId, store::Db};

/// A request that is already here keeps its first reason.
pub async fn defer(db: &mut Db, requests: &[RequestId], reason: &str) -> Result<()> {
    let sql = "
        insert into deferred_withdrawals select unnest($1::bigint[]), $2 on conflict do nothing";
    query(sql).bind(requests).bind(reason).execute(db).await?;
    Ok(())
}

/// Why a request is to be withdrawn, if it is.
pub async fn reason(db: &mut Db, request: RequestId) -> Result<Option<String>> {
    let sql = "select reason from deferred_withdrawals where request = $1";
    query_scalar(sql).bind(request).fetch_optional(db).await
}

/// The oldest that are still pending. It also forgets those that have been closed.
pub async fn outstanding(db: &mut Db, limit: i64) -> Result<Vec<RequestId>> {
    let sql = "
        with closed as (
            delete from deferred_withdrawals where request in (
                select w.request from deferred_withdrawals w join requests r on r.id = w.request
                where r.state <> 'pending' for update of w skip locked)
        )
        select w.request from deferred_withdrawals w join requests r on r.id = w.request
        where r.state = 'pending' order by w.request limit $1";
    query_scalar(sql).bind(limit).fetch_all(db).await
}
