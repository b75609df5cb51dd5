//! How often denials happened over time.

use serde::Serialize;
use sqlx::{Result, query_as};
use utoipa::ToSchema;

use super::{DenialFilter, read::matching};
use crate::{
    domain::{denials::DenialKind, values::names::TenantName},
    store::{Db, Scope},
};

/// Each denial's count in each hour from `since` on. Of sources that overlap, the one that saw most
/// is believed.
pub async fn hours(db: &mut Db, denials: &[i64], since: i64) -> Result<Vec<(i64, i64, i64)>> {
    let sql = "select denial, hour, max(count) from denial_hours
        where denial = any($1) and hour >= $2 group by denial, hour";
    query_as(sql).bind(denials).bind(since).fetch_all(db).await
}

/// A tenant's refusals, or a rule's.
#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Trend {
    /// Null in a rule's trend, and for what lies outside all tenants.
    pub tenant: Option<TenantName>,
    pub kind: Option<DenialKind>,
    pub rule: Option<String>,
    pub total: i64,
    /// For each day in UTC, the oldest first.
    pub days: Vec<i64>,
}

/// The 20 tenants and the 20 rules with most refusals in `days` days, of which `first` is the first
/// since 1970.
pub async fn days(
    db: &mut Db,
    scope: &Scope,
    filter: &DenialFilter,
    first: i64,
    days: i64,
) -> Result<Vec<Trend>> {
    let sql = concat!(
        "with chosen as (select d.id, n.tenant, d.cause->>'kind' as kind, d.rule",
        matching!(),
        "), hourly as (
            select denial, hour / 24 - $10 as day, max(count) as count from denial_hours
            where denial in (select id from chosen) and hour >= $10 * 24 group by denial, hour
        ), daily as (
            select tenant, kind, rule, day, sum(count) as count
            from hourly join chosen on id = denial
            group by grouping sets ((tenant, day), (kind, rule, day))
        ), ranked as (
            select tenant, kind, rule, sum(count)::bigint as total,
                jsonb_object_agg(day, count) as counts,
                row_number() over (
                    partition by kind is null order by sum(count) desc, tenant, kind, rule
                ) as place
            from daily group by tenant, kind, rule
        )
        select tenant, kind, rule, total, array(
            select coalesce((counts->>day::text)::bigint, 0) from generate_series(0, $11 - 1) day
        ) as days
        from ranked where place <= 20 order by place"
    );
    filter.bind(scope, query_as(sql)).bind(first).bind(days).fetch_all(db).await
}
