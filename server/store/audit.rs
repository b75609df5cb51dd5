//! The audit trail. A trigger refuses every change but an insert.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::{Postgres, QueryBuilder};
use utoipa::{IntoParams, ToSchema};

use super::{Db, Page, Paging, Scope, users};
use crate::{
    domain::{DateTime, Instant, values::names::TenantName},
    error::Result,
};

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct AuditEntry {
    pub id: i64,
    pub at: DateTime,
    pub actor: String,
    /// Such as `request.approved`.
    pub action: String,
    pub tenant: Option<TenantName>,
    pub target: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// An entry that is about to be written.
#[must_use]
pub struct Record<'a> {
    actor: &'a str,
    action: &'a str,
    target: String,
    tenant: Option<&'a TenantName>,
    before: Option<Value>,
    after: Option<Value>,
}

pub fn record<'a>(actor: &'a str, action: &'a str, target: impl ToString) -> Record<'a> {
    Record { actor, action, target: target.to_string(), tenant: None, before: None, after: None }
}

fn json(value: &impl Serialize) -> Option<Value> {
    serde_json::to_value(value).ok().filter(|value| !value.is_null())
}

impl<'a> Record<'a> {
    pub fn tenant(self, tenant: impl Into<Option<&'a TenantName>>) -> Self {
        Self { tenant: tenant.into(), ..self }
    }

    pub fn before(self, value: &impl Serialize) -> Self {
        Self { before: json(value), ..self }
    }

    pub fn after(self, value: &impl Serialize) -> Self {
        Self { after: json(value), ..self }
    }

    pub async fn write(self, db: &mut Db) -> Result<()> {
        let mut sql = QueryBuilder::new("");
        self.push_insert(&mut sql);
        sql.build().execute(db).await?;
        Ok(())
    }

    pub(super) fn push_insert(self, sql: &mut QueryBuilder<Postgres>) {
        sql.push("insert into audit (actor, action, target, tenant, before, after) values (");
        sql.separated(", ")
            .push_bind(self.actor)
            .push_bind(self.action)
            .push_bind(self.target)
            .push_bind(self.tenant)
            .push_bind(self.before)
            .push_bind(self.after);
        sql.push(")");
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    pub tenant: Option<TenantName>,
    /// In any case of letters.
    pub actor: Option<String>,
    /// A whole action such as `user.offboarded`, or either of its words.
    pub action: Option<String>,
    pub since: Option<Instant>,
    pub until: Option<Instant>,
}

/// An [`AuditFilter`], with what the entries are about.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TrailFilter {
    #[serde(flatten)]
    pub(crate) rest: AuditFilter,
    /// A whole target, or its last word.
    pub(crate) target: Option<String>,
}

impl From<AuditFilter> for TrailFilter {
    fn from(rest: AuditFilter) -> Self {
        Self { rest, target: None }
    }
}

impl From<&AuditFilter> for TrailFilter {
    fn from(rest: &AuditFilter) -> Self {
        rest.clone().into()
    }
}

impl TrailFilter {
    fn push_conditions(&self, sql: &mut QueryBuilder<Postgres>) {
        let Self { rest: AuditFilter { tenant, actor, action, since, until }, target } = self;
        if let Some(tenant) = tenant {
            sql.push(" and tenant = ").push_bind(tenant);
        }
        if let Some(actor) = actor {
            sql.push(" and actor = ").push_bind(actor);
        }
        if let Some(action) = action.as_deref().map(str::to_lowercase) {
            if action.contains('.') {
                sql.push(" and action = ").push_bind(action);
            } else {
                sql.push(" and (split_part(action, '.', 1) = ").push_bind(action.clone());
                sql.push(" or split_part(action, '.', 2) = ").push_bind(action).push(")");
            }
        }
        if let Some(target) = target {
            sql.push(" and last_word(target) = last_word(").push_bind(target).push(")");
            if target.contains([' ', '/']) {
                sql.push(" and lower(target) = lower(").push_bind(target).push(")");
            }
        }
        if let Some(since) = since {
            sql.push(" and at >= ").push_bind(since.start());
        }
        if let Some(until) = until {
            sql.push(" and at <= ").push_bind(until.end());
        }
    }
}

/// Newest first. Owners read their tenants' entries; members none.
pub async fn list(
    db: &mut Db,
    scope: &Scope,
    filter: impl Into<TrailFilter>,
    paging: &Paging,
) -> Result<Page<AuditEntry>> {
    let mut filter = filter.into();
    filter.rest.actor = users::as_spelled(db, filter.rest.actor).await?;
    let before = paging.number()?.unwrap_or(i64::MAX);
    let mut sql = QueryBuilder::new("select entry.* from ");
    if scope.everything() {
        sql.push("(select * from audit where id < ").push_bind(before);
    } else {
        // The latest of each tenant come straight from an index, however long its trail is.
        sql.push("unnest(").push_bind(scope.owned()).push(") owned, ");
        sql.push("lateral (select * from audit where tenant = owned and id < ").push_bind(before);
        sql.push(
            " and id > coalesce((select last_audit from former_tenants where name = owned), 0)",
        );
    }
    filter.push_conditions(&mut sql);
    sql.push(" order by id desc limit ").push_bind(paging.rows());
    sql.push(") entry order by id desc limit ").push_bind(paging.rows());
    let entries = sql.build_query_as().fetch_all(db).await?;
    Ok(paging.page(entries, |entry: &AuditEntry| entry.id.to_string()))
}
