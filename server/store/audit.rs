//! The audit trail. A trigger refuses every change but an insert.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::{Postgres, QueryBuilder};
use utoipa::{IntoParams, ToSchema};

use super::{Db, Page, Paging, Scope};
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
        let mut row = sql
            .push("insert into audit (actor, action, target, tenant, before, after) values (")
            .separated(", ");
        row.push_bind(self.actor)
            .push_bind(self.action)
            .push_bind(self.target)
            .push_bind(self.tenant);
        row.push_bind(self.before).push_bind(self.after).push_unseparated(")");
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    pub tenant: Option<TenantName>,
    pub actor: Option<String>,
    /// A whole action, or its first word, such as `request`.
    pub action: Option<String>,
    pub since: Option<Instant>,
    pub until: Option<Instant>,
}

/// Newest first. Owners read their tenants' entries; members none.
pub async fn list(
    db: &mut Db,
    scope: &Scope,
    filter: &AuditFilter,
    paging: &Paging,
) -> Result<Page<AuditEntry>> {
    let mut sql = QueryBuilder::new("select entry.* from ");
    // The latest of each tenant come straight from an index, however long its trail is.
    match scope.everything() {
        true => sql.push("(select * from audit where id < "),
        false => sql
            .push("unnest(")
            .push_bind(scope.owned())
            .push(") owned, lateral (select * from audit where tenant = owned and id < "),
    };
    sql.push_bind(paging.number()?.unwrap_or(i64::MAX));
    for (column, value) in
        [("tenant", filter.tenant.as_deref()), ("actor", filter.actor.as_deref())]
    {
        if let Some(value) = value {
            sql.push(format_args!(" and {column} = ")).push_bind(value);
        }
    }
    match &filter.action {
        Some(action) if action.contains('.') => sql.push(" and action = ").push_bind(action),
        Some(subject) => sql.push(" and split_part(action, '.', 1) = ").push_bind(subject),
        None => &mut sql,
    };
    for (test, time) in [
        (" and at >= ", filter.since.map(Instant::start)),
        (" and at <= ", filter.until.map(Instant::end)),
    ] {
        if let Some(time) = time {
            sql.push(test).push_bind(time);
        }
    }
    sql.push(" order by id desc limit ").push_bind(paging.rows());
    let entries = sql
        .push(") entry order by id desc limit ")
        .push_bind(paging.rows())
        .build_query_as()
        .fetch_all(db)
        .await?;
    Ok(paging.page(entries, |entry: &AuditEntry| entry.id.to_string()))
}
