//! Tenants.

use serde::Deserialize;
use sqlx::{Result, query, query_as, query_scalar, types::Json};
use utoipa::IntoParams;

use super::{Db, Page, Paging, Scope};
use crate::domain::{people::subject::Hat, tenancy::tenant::Tenant, values::names::TenantName};

/// Selects the tenants in a scope, which is bound as `$1` and `$2`.
macro_rules! select_tenant {
    ($rest:literal) => {
        concat!(
            "select t.*, array(select name from users
                where disabled and 'user:' || name = any(t.hats)) as disabled
            from tenants t where ($1 or t.name = any($2)) ",
            $rest
        )
    };
}

pub async fn get(db: &mut Db, scope: &Scope, name: &TenantName) -> Result<Option<Tenant>> {
    query_as(select_tenant!("and t.name = $3"))
        .bind(scope.everything())
        .bind(scope.tenants())
        .bind(name)
        .fetch_optional(db)
        .await
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TenantFilter {
    /// Words that must all be in its name or its owners'.
    pub q: Option<String>,
}

pub async fn list(
    db: &mut Db,
    scope: &Scope,
    filter: &TenantFilter,
    paging: &Paging,
) -> Result<Page<Tenant>> {
    let sql = select_tenant!(
        "and t.name > $3 and not exists (select from unnest($4::text[]) word
            where strpos(lower(t.name || ' ' || array_to_string(t.owners, ' ')), lower(word)) = 0)
        order by t.name limit $5"
    );
    let tenants = query_as(sql)
        .bind(scope.everything())
        .bind(scope.tenants())
        .bind(paging.after_name())
        .bind(super::words(&filter.q))
        .bind(paging.rows())
        .fetch_all(db)
        .await?;
    Ok(paging.page(tenants, |tenant: &Tenant| tenant.name.to_string()))
}

pub async fn any(db: &mut Db) -> Result<bool> {
    query_scalar("select exists (select from tenants)").fetch_one(db).await
}

pub async fn names(db: &mut Db, scope: &Scope) -> Result<Vec<TenantName>> {
    let sql = "select name from tenants where $1 or name = any($2) order by name";
    query_scalar(sql).bind(scope.everything()).bind(scope.tenants()).fetch_all(db).await
}

/// The tenants that a pending request would create.
pub(crate) async fn requested(db: &mut Db) -> Result<Vec<TenantName>> {
    let sql = "select distinct tenant from requests where state = 'pending' and kind = 'tenant'";
    query_scalar(sql).fetch_all(db).await
}

/// The tenants in which any of `hats` is an owner or a member.
pub async fn joined_by(db: &mut Db, hats: &[Hat]) -> Result<Vec<TenantName>> {
    let sql = "select name from tenants where hats && $1 order by name";
    query_scalar(sql).bind(hats).fetch_all(db).await
}

pub async fn save(db: &mut Db, tenant: &Tenant) -> Result<()> {
    let sql = "insert into tenants (name, owners, members, hats, budget)
        values ($1, $2, $3, $4, $5)
        on conflict (name) do update set owners = $2, members = $3, hats = $4, budget = $5";
    let hats: Vec<_> = tenant.people().map(|subject| subject.hat()).collect();
    query(sql)
        .bind(&tenant.name)
        .bind(&tenant.owners)
        .bind(Json(&tenant.members))
        .bind(hats)
        .bind(Json(&tenant.budget))
        .execute(db)
        .await?;
    Ok(())
}
