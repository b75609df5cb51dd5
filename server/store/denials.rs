//! Denials, one row for each workload and cause.

use serde::Deserialize;
use sqlx::{query, query_as, query_scalar, types::Json};
use utoipa::IntoParams;
use uuid::Uuid;

use super::{Db, Page, Paging};
use crate::{
    access::Scope,
    domain::{
        DateTime,
        denials::{Cause, DenialKind},
        names::{ClusterName, NamespaceName, TenantName},
    },
    error::Result,
};

/// Tenants can write Events, so their number must not decide the size of this table.
const MOST_IN_A_NAMESPACE: i64 = 200;

#[derive(Debug, sqlx::FromRow)]
pub struct Denial {
    pub id: i64,
    pub cluster: ClusterName,
    pub namespace: NamespaceName,
    pub tenant: TenantName,
    pub workload: String,
    #[sqlx(json)]
    pub cause: Cause,
    pub message: String,
    pub count: i64,
    pub first_seen: DateTime,
    pub last_seen: DateTime,
}

/// One Kubernetes Event that tells of a refusal.
pub struct Sighting<'a> {
    pub event_uid: &'a str,
    /// How often the Event has happened in all.
    pub count: i32,
    pub at: DateTime,
    pub workload: &'a str,
    pub cause: &'a Cause,
    pub message: &'a str,
}

/// Counts what is new in an Event. To be called in a transaction.
pub async fn record(db: &mut Db, namespace: Uuid, seen: &Sighting<'_>) -> Result<()> {
    let sql = "with earlier as (select count from counted_events where namespace_id = $1 and uid = $2)
        insert into counted_events as e (namespace_id, uid, count) values ($1, $2, $3)
        on conflict (namespace_id, uid) do update set count = greatest(e.count, $3), seen_at = now()
        returning $3 - coalesce((select count from earlier), 0)";
    let new: i32 = query_scalar(sql).bind(namespace).bind(seen.event_uid).bind(seen.count).fetch_one(&mut *db).await?;
    if new <= 0 {
        return Ok(());
    }
    let sql = "insert into denials as d (namespace_id, workload, fingerprint, kind, cause, message, count, first_seen, last_seen)
        values ($1, $2, md5($3), $4, $5, $6, $7, $8, $8) on conflict (namespace_id, workload, fingerprint) do update set
        count = d.count + $7, first_seen = least(d.first_seen, $8), last_seen = greatest(d.last_seen, $8),
        cause = case when $8 >= d.last_seen then $5 else d.cause end,
        message = case when $8 >= d.last_seen then $6 else d.message end";
    let insert = query(sql).bind(namespace).bind(seen.workload).bind(seen.cause.fingerprint()).bind(seen.cause.kind());
    insert.bind(Json(seen.cause)).bind(seen.message).bind(i64::from(new)).bind(seen.at).execute(&mut *db).await?;
    let trim = "delete from denials where id in
        (select id from denials where namespace_id = $1 order by last_seen desc offset $2)";
    query(trim).bind(namespace).bind(MOST_IN_A_NAMESPACE).execute(db).await?;
    Ok(())
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DenialFilter {
    pub tenant: Option<TenantName>,
    pub cluster: Option<ClusterName>,
    pub namespace: Option<NamespaceName>,
    pub kind: Option<DenialKind>,
}

macro_rules! select_denial {
    ($rest:literal) => {
        concat!(
            "select d.*, n.cluster, n.name as namespace, n.tenant from denials d join namespaces n on n.id = d.namespace_id
            where n.phase <> 'gone' and ($1 or n.tenant = any($2)) ",
            $rest
        )
    };
}

pub async fn get(db: &mut Db, scope: &Scope, id: i64) -> Result<Option<Denial>> {
    let select = query_as(select_denial!("and d.id = $3")).bind(scope.everything()).bind(scope.tenants());
    Ok(select.bind(id).fetch_optional(db).await?)
}

/// The most recently seen first.
pub async fn list(db: &mut Db, scope: &Scope, filter: &DenialFilter, paging: &Paging) -> Result<Page<Denial>> {
    let sql = select_denial!(
        "and ($3::text is null or n.tenant = $3) and ($4::text is null or n.cluster = $4)
        and ($5::text is null or n.name = $5) and ($6::text is null or d.kind = $6)
        order by d.last_seen desc, d.id desc offset $7 limit $8"
    );
    let offset = paging.number()?.unwrap_or(0);
    let select =
        query_as(sql).bind(scope.everything()).bind(scope.tenants()).bind(&filter.tenant).bind(&filter.cluster);
    let select = select.bind(&filter.namespace).bind(filter.kind).bind(offset).bind(paging.rows());
    Ok(paging.page_at(select.fetch_all(db).await?, offset))
}
