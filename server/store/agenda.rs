//! When each background loop next has something to do. None is never, and zero is now.

use std::time::Duration;

use sqlx::{Result, query_scalar};
use uuid::Uuid;

use super::Db;
use crate::domain::{
    DateTime,
    values::names::{ClusterName, TenantName},
};

fn from_now(seconds: Option<f64>) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds?.max(0.0)).ok()
}

/// When a grant, an exception or a namespace of any other tenant next ends. Leasehold's clock set
/// those times, so it also gives `now`.
pub(crate) async fn next_end(
    db: &mut Db,
    now: DateTime,
    busy: &[&str],
) -> Result<Option<Duration>> {
    let sql = "select date_part('epoch', min(due_at)) - date_part('epoch', $1::timestamptz)
        from namespaces where phase = 'active' and tenant <> all($2)";
    query_scalar(sql).bind(now).bind(busy).fetch_one(db).await.map(from_now)
}

/// The other tenants in whose namespaces something is due, the longest overdue first.
pub(crate) async fn tenants_due(
    db: &mut Db,
    now: DateTime,
    busy: &[&str],
    limit: usize,
) -> Result<Vec<TenantName>> {
    let sql = "select tenant from namespaces
        where phase = 'active' and due_at <= $1 and tenant <> all($2)
        group by tenant order by min(due_at) limit $3";
    query_scalar(sql).bind(now).bind(busy).bind(limit as i64).fetch_all(db).await
}

/// When a pending request next expires, or a sign-in lapses.
pub(crate) async fn next_expiry(db: &mut Db) -> Result<Option<Duration>> {
    let sql = "select date_part('epoch', least(
            (select min(expires_at) from requests where state = 'pending'),
            (select min(lapses_at) from identities))) - date_part('epoch', now())";
    query_scalar(sql).fetch_one(db).await.map(from_now)
}

pub(crate) async fn next_delivery(db: &mut Db) -> Result<Option<Duration>> {
    let sql = "select date_part('epoch', least(
            (select now() from notices where not addressed limit 1),
            (select min(greatest(due_at, leased_until)) from deliveries
                where state in ('pending', 'retrying')))) - date_part('epoch', now())";
    query_scalar(sql).fetch_one(db).await.map(from_now)
}

pub(crate) async fn next_namespace_pass(
    db: &mut Db,
    cluster: &ClusterName,
    busy: &[Uuid],
) -> Result<Option<Duration>> {
    let sql = "select date_part('epoch', min(retry_at)) - date_part('epoch', now()) from namespaces
        where cluster = $1 and synced_generation < generation and phase <> 'gone'
            and id <> all($2)";
    query_scalar(sql).bind(cluster).bind(busy).fetch_one(db).await.map(from_now)
}

pub(crate) async fn next_operator_pass(
    db: &mut Db,
    cluster: &ClusterName,
) -> Result<Option<Duration>> {
    let sql = "select date_part('epoch', min(due_at)) - date_part('epoch', now())
        from installations
        where cluster = $1 and (wanted is not null or applied_revision < revision)";
    query_scalar(sql).bind(cluster).fetch_one(db).await.map(from_now)
}

/// When the workload behind a denial is next looked at.
pub(crate) async fn next_look(db: &mut Db, cluster: &ClusterName) -> Result<Option<Duration>> {
    let sql = "select date_part('epoch', min(d.check_at)) - date_part('epoch', now())
        from denials d join namespaces n on n.id = d.namespace_id
        where d.cluster = $1 and d.owner is not null and d.state in ('open', 'muted')
            and n.phase = 'active'";
    query_scalar(sql).bind(cluster).fetch_one(db).await.map(from_now)
}
