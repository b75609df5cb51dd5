//! The gateway's tokens, and the bindings that its callers hold.

use std::{collections::BTreeSet, time::Duration};

use serde_json::Value;
use sqlx::{Result, query, query_as, query_scalar};

use super::Db;
use crate::domain::{
    DateTime,
    people::subject::Hat,
    values::names::{ClusterName, NamespaceName, UserName},
};

/// A binding that the cluster has reported. The namespace of a ClusterRoleBinding is empty.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Binding {
    pub namespace: String,
    pub name: String,
    pub role: String,
}

/// The bindings that name one caller.
#[derive(Default)]
pub struct Bindings {
    pub live: BTreeSet<Binding>,
    /// Each with the time at which its end was reported.
    pub ended: BTreeSet<(Binding, DateTime)>,
}

pub async fn limit_token(db: &mut Db, token: i64, cluster: &ClusterName) -> Result<()> {
    let sql = "update tokens set cluster = $2 where id = $1";
    query(sql).bind(token).bind(cluster).execute(db).await.map(drop)
}

pub async fn cluster_of_token(db: &mut Db, token: i64) -> Result<Option<ClusterName>> {
    let sql = "select cluster from tokens where id = $1 and cluster is not null";
    query_scalar(sql).bind(token).fetch_optional(db).await
}

/// Deletes those of a user's tokens for the gateway that have expired, and counts the rest.
pub async fn sweep_tokens(db: &mut Db, user: &UserName) -> Result<i64> {
    let sql = "with expired as (
            delete from tokens where user_name = $1 and cluster is not null and expires_at <= now()
        ) select count(*) from tokens
        where user_name = $1 and cluster is not null and expires_at > now()";
    query_scalar(sql).bind(user).fetch_one(db).await
}

/// Those that contain any of `subjects`, and are there or have ended within the last `lately`.
pub async fn bindings(
    db: &mut Db,
    cluster: &ClusterName,
    subjects: &[Value],
    lately: Duration,
) -> Result<Bindings> {
    let sql = "select namespace, name, role, until from seen_bindings
        where cluster = $1 and until is null and subjects @> any($2::jsonb[])
        union all
        select namespace, name, role, until from seen_bindings
        where cluster = $1 and until > now() - $3::interval and subjects @> any($2::jsonb[])";
    let rows = query_as(sql).bind(cluster).bind(subjects).bind(lately).fetch_all(db).await?;
    let mut bindings = Bindings::default();
    for (namespace, name, role, until) in rows {
        let binding = Binding { namespace, name, role };
        match until {
            None => bindings.live.insert(binding),
            Some(until) => bindings.ended.insert((binding, until)),
        };
    }
    Ok(bindings)
}

/// The namespaces in which any of `hats` has been granted a role, by name.
pub async fn granted(
    db: &mut Db,
    cluster: &ClusterName,
    hats: &[Hat],
) -> Result<Vec<NamespaceName>> {
    let sql = "select name from namespaces
        where cluster = $1 and phase <> 'gone' and grantees && $2 order by name";
    query_scalar(sql).bind(cluster).bind(hats).fetch_all(db).await
}

/// The latest revision of a namespace that took access away from anyone.
#[derive(PartialEq, Eq, PartialOrd, Ord, sqlx::FromRow)]
pub struct Revocation {
    pub namespace: String,
    revision: i32,
    is_applied: bool,
}

pub async fn revocations(
    db: &mut Db,
    cluster: &ClusterName,
    namespaces: &[NamespaceName],
) -> Result<Vec<Revocation>> {
    let sql = "select name as namespace, revoking_revision as revision,
            applied_revision >= revoking_revision as is_applied
        from namespaces
        where cluster = $1 and name = any($2) and phase <> 'gone' and revoking_revision > 0";
    query_as(sql).bind(cluster).bind(namespaces).fetch_all(db).await
}
