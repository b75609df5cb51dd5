//! The credentials that a person made for something other than their own account.

use sqlx::{Result, query_as, query_scalar};

use crate::{
    domain::{
        DateTime,
        values::names::{ClusterName, TenantName, UserName},
    },
    store::Db,
};

#[derive(sqlx::FromRow)]
pub(crate) struct AutomationAccount {
    pub name: UserName,
    pub tenant: TenantName,
}

#[derive(sqlx::FromRow)]
pub(crate) struct ServiceAccountToken {
    /// As `cluster/name`.
    pub namespace: String,
    pub service_account: String,
    pub expires_at: DateTime,
}

/// Deletes the tokens of the automation accounts that `maker` made in tenants which they do not
/// govern. Returns the accounts that had any.
pub(crate) async fn delete_automation_tokens(
    db: &mut Db,
    maker: &UserName,
) -> Result<Vec<AutomationAccount>> {
    let sql = "with deleted as (
            delete from tokens t using users maker,
                users account left join tenants tenant on tenant.name = account.automation_for
            where t.user_name = account.name and account.created_by = maker.name
            and account.automation_for is not null and maker.name = $1
            and (maker.disabled or (maker.admin or maker.name = any(tenant.owners)) is not true)
            returning account.name, account.automation_for as tenant)
        select distinct name, tenant from deleted order by name";
    query_as(sql).bind(maker).fetch_all(db).await
}

/// For each ServiceAccount, the last to expire of the valid tokens that `taker` got from Leasehold.
pub(crate) async fn service_account_tokens(
    db: &mut Db,
    taker: &UserName,
    tenant: Option<&TenantName>,
) -> Result<Vec<ServiceAccountToken>> {
    let sql = "select target as namespace, after->>'service_account' as service_account,
            max((after->>'expires_at')::timestamptz) as expires_at
        from audit
        where actor = $1 and action = 'token.service_account' and ($2::text is null or tenant = $2)
        group by 1, 2 having max((after->>'expires_at')::timestamptz) > now() order by 1, 2";
    query_as(sql).bind(taker).bind(tenant).fetch_all(db).await
}

/// The other enabled accounts that `admin` was the last admin to give a password.
pub(crate) async fn passwords_set_by(db: &mut Db, admin: &UserName) -> Result<Vec<UserName>> {
    let sql = "select u.name from users u join (
            select distinct on (target) target, actor from audit
            where action in ('user.created', 'user.password_reset') order by target, id desc
        ) latest on latest.target = u.name
        where latest.actor = $1 and u.name <> $1 and u.password_hash is not null and not u.disabled
        order by u.name";
    query_scalar(sql).bind(admin).fetch_all(db).await
}

/// The clusters whose ingest token was issued to `admin`.
pub(crate) async fn ingest_tokens_of(db: &mut Db, admin: &UserName) -> Result<Vec<ClusterName>> {
    let sql = "select f.cluster from audit_feeds f join (
            select distinct on (target) target, actor from audit
            where action = 'cluster.ingest_token_issued' order by target, id desc
        ) latest on latest.target = f.cluster
        where latest.actor = $1 and f.token_hash is not null order by f.cluster";
    query_scalar(sql).bind(admin).fetch_all(db).await
}
