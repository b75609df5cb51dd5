//! Which replicas are alive, and which of them leads each cluster. Both are advisory locks that end
//! with their connection.

use std::time::Duration;

use sqlx::{Result, query, query_as, query_scalar};

use super::{Db, locks::Class};
use crate::domain::values::names::ClusterName;

/// Postgres ends this connection, and frees its locks, when its holder falls silent.
pub(super) async fn expect_heartbeat(db: &mut Db) -> Result<()> {
    let sql = "select set_config('idle_session_timeout', '7s', false),
        set_config('statement_timeout', '7s', false)";
    query(sql).execute(db).await?;
    Ok(())
}

pub(super) async fn set_deadlines(db: &mut Db, lock: Duration, statement: Duration) -> Result<()> {
    let sql = "select set_config('lock_timeout', $1, false),
        set_config('statement_timeout', $2, false),
        set_config('idle_in_transaction_session_timeout', '30s', false),
        set_config('idle_session_timeout', '15min', false)";
    let [lock, statement] = [lock, statement].map(|limit| limit.as_millis().to_string());
    query(sql).bind(lock).bind(statement).execute(db).await?;
    Ok(())
}

/// The session lasts for as long as this connection does.
pub(super) async fn begin_session(db: &mut Db, session: i32) -> Result<()> {
    share(db, Class::Session, session).await?;
    join(db, session).await
}

/// Marks a connection as one of a session's.
pub(super) async fn join(db: &mut Db, session: i32) -> Result<()> {
    share(db, Class::Member, session).await
}

/// Counts this connection's replica among those that share the clusters out.
pub(crate) async fn offer_to_lead(db: &mut Db) -> Result<()> {
    share(db, Class::Leaders, 0).await
}

async fn share(db: &mut Db, class: Class, key: i32) -> Result<()> {
    query("select pg_advisory_lock_shared($1, $2)").bind(class).bind(key).execute(db).await?;
    Ok(())
}

#[derive(sqlx::FromRow)]
pub(super) struct Pulse {
    pub read_only: bool,
    /// Postgres' processes for connections whose session is over.
    pub orphans: Vec<i32>,
}

/// `ended` is a session that counts as over, whatever its lock says.
pub(super) async fn pulse(db: &mut Db, ended: Option<i32>) -> Result<Pulse> {
    let sql = "with held as materialized (select * from held_locks)
        select current_setting('transaction_read_only') = 'on' as read_only,
            array(select pid from held where class = $1
                and (key = $3 or key not in (select key from held where class = $2))) as orphans";
    query_as(sql).bind(Class::Member).bind(Class::Session).bind(ended).fetch_one(db).await
}

pub(super) async fn terminate(db: &mut Db, processes: &[i32]) -> Result<()> {
    let sql = "select pg_terminate_backend(pid) from unnest($1::int[]) pid";
    query(sql).bind(processes).execute(db).await?;
    Ok(())
}

#[derive(Debug, sqlx::FromRow)]
pub(crate) struct Seat {
    pub cluster: ClusterName,
    /// Differs whenever the cluster's credential is replaced.
    pub credential: Vec<u8>,
    /// Some replica leads the cluster.
    pub taken: bool,
    /// How many replicas offer to lead. Every seat has the same.
    pub replicas: i64,
}

/// One for each registered cluster.
pub(crate) async fn seats(db: &mut Db) -> Result<Vec<Seat>> {
    let sql = "with held as materialized (select * from held_locks)
        select name as cluster, sha256(credential) as credential,
            hashtext(name) in (select key from held where class = $1) as taken,
            (select count(*) from held where class = $2) as replicas
        from clusters order by name";
    query_as(sql).bind(Class::Cluster).bind(Class::Leaders).fetch_all(db).await
}

pub(crate) async fn step_down(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    let sql = "select pg_advisory_unlock($1, hashtext($2))";
    query(sql).bind(Class::Cluster).bind(cluster).execute(db).await?;
    Ok(())
}

/// It need not be registered any more.
pub(crate) async fn is_led(db: &mut Db, cluster: &ClusterName) -> Result<bool> {
    let sql = "select exists (select from held_locks where class = $1 and key = hashtext($2))";
    query_scalar(sql).bind(Class::Cluster).bind(cluster).fetch_one(db).await
}

/// The clusters that no replica leads. One that was checked a moment ago is only changing hands.
pub(crate) async fn unled(db: &mut Db) -> Result<Vec<ClusterName>> {
    let sql = "select name from clusters where checked_at < now() - interval '10 seconds'
        and hashtext(name) not in (select key from held_locks where class = $1) order by name";
    query_scalar(sql).bind(Class::Cluster).fetch_all(db).await
}
