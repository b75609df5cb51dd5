//! Adds samples to the history, and deletes what is past.

use serde::Serialize;
use sqlx::{Result, query, query_as, types::Json};
use uuid::Uuid;

use crate::{
    domain::{
        bundles,
        metering::{Decimal, Month, Readings, Sample, SampledNamespace, Step},
        values::names::{ClusterName, TenantName},
    },
    store::Db,
};

/// A connection keeps a buffer as large as the largest statement that it has sent.
const ROWS_AT_ONCE: usize = 250;

/// Those that are on the cluster and managed, with their quotas as last seen. One whose new quota has
/// not been counted yet is left out, since it would read as zero.
pub async fn namespaces(db: &mut Db, cluster: &ClusterName) -> Result<Vec<SampledNamespace>> {
    let sql = "select n.id, n.name, n.tenant, (select coalesce(jsonb_agg(q.quota), '[]')
            from seen_quotas q where q.cluster = n.cluster and q.namespace = n.name) as quotas
        from namespaces n where n.cluster = $1 and n.phase <> 'gone' and n.applied_revision > 0
        and (not n.uids ? ('ResourceQuota/' || $2) or exists (select from seen_quotas q
            where q.cluster = n.cluster and q.namespace = n.name and q.quota->'used' <> '{}'))";
    query_as(sql).bind(cluster).bind(bundles::NAME).fetch_all(db).await
}

#[derive(Serialize)]
struct Row<'a> {
    tenant: &'a str,
    namespace: &'a str,
    namespace_id: Uuid,
    resource: &'a str,
    granted: Option<Decimal>,
    requested: Decimal,
    requested_peak: Decimal,
    used: Option<Decimal>,
    held: Decimal,
}

fn rows<'a>(
    tenant: &'a TenantName,
    (namespace, namespace_id): (&'a str, Uuid),
    readings: &'a Readings,
) -> impl Iterator<Item = Row<'a>> {
    readings.iter().map(move |(resource, reading)| Row {
        tenant,
        namespace,
        namespace_id,
        resource,
        granted: reading.granted.map(Decimal::from),
        requested: reading.requested.into(),
        requested_peak: reading.requested_peak.into(),
        used: reading.used.map(Decimal::from),
        held: reading.held.into(),
    })
}

/// To be called under the lock of the cluster's clock.
pub async fn add(db: &mut Db, cluster: &ClusterName, sample: &Sample, step: Step) -> Result<()> {
    let holdings =
        "insert into usage_holdings (cluster, tenant, namespace, namespace_id, first_day)
        select distinct $1::text, tenant, namespace, namespace_id, $3::date
        from jsonb_to_recordset($2) as r (tenant text, namespace text, namespace_id uuid)
        where not exists (select from usage_holdings h where not h.former and h.cluster = $1
            and h.tenant = r.tenant and h.namespace_id = r.namespace_id)";
    let sums = "with given as (
            select r.*, (select h.id from usage_holdings h where not h.former and h.cluster = $1
                and h.tenant = r.tenant and h.namespace_id = r.namespace_id) as holding
            from jsonb_to_recordset($2) as r (tenant text, namespace text, namespace_id uuid,
                resource text, granted numeric, requested numeric, requested_peak numeric,
                used numeric, held numeric)
        ), days as (
            insert into usage_days as d
            select holding, $3::date, $4::int, case when granted is null then 0 else $4 end,
                case when used is null then 0 else $4 end, resource, coalesce(granted, 0) * $4,
                requested * $4, coalesce(used, 0) * $4, requested_peak, used
            from given
            on conflict (holding, day, resource) do update set seconds = d.seconds + $4,
                granted_seconds = d.granted_seconds + excluded.granted_seconds,
                used_seconds = d.used_seconds + excluded.used_seconds,
                granted = d.granted + excluded.granted, requested = d.requested + excluded.requested,
                used = d.used + excluded.used,
                requested_peak = greatest(d.requested_peak, excluded.requested_peak),
                used_peak = greatest(d.used_peak, excluded.used_peak)
        ) insert into usage_months as m
        select $5::date, holding, resource, t.labels, $4, coalesce(granted, 0) * $4, requested * $4,
            used * $4, held * $4
        from given join tenants t on t.name = given.tenant where namespace = ''
        on conflict (month, holding, resource) do update set seconds = m.seconds + $4,
            labels = excluded.labels, granted = m.granted + excluded.granted,
            requested = m.requested + excluded.requested, held = m.held + excluded.held,
            used = coalesce(m.used + excluded.used, m.used, excluded.used)";

    let of_tenants = sample.tenants.iter().flat_map(|(name, it)| rows(name, ("", Uuid::nil()), it));
    let of_namespaces = sample.namespaces.iter().flat_map(|(namespace, readings)| {
        rows(&namespace.tenant, (&namespace.name, namespace.id), readings)
    });
    let all: Vec<_> = of_tenants.chain(of_namespaces).collect();
    for batch in all.chunks(ROWS_AT_ONCE) {
        query(holdings).bind(cluster).bind(Json(batch)).bind(step.day).execute(&mut *db).await?;
        let add = query(sums).bind(cluster).bind(Json(batch)).bind(step.day).bind(step.seconds);
        add.bind(Month::of(step.day)).execute(&mut *db).await?;
    }
    Ok(())
}

/// Deletes the history of some holdings from before `first`. Returns whether there may be more.
pub async fn forget_before(db: &mut Db, first: Month) -> Result<bool> {
    let sql = "with old as (
            select id, not exists (select from usage_days where holding = h.id and day >= $1) as ended
            from usage_holdings h where first_day < $1 limit 500 for update skip locked
        ), days as (delete from usage_days where holding in (select id from old) and day < $1
        ), months as (delete from usage_months
            where holding in (select id from old where not ended) and month < $1
        ), ended as (delete from usage_holdings where id in (select id from old where ended) returning id
        ), kept as (update usage_holdings set first_day = $1
            where id in (select id from old where not ended) returning id
        ) select id from ended union all select id from kept";
    Ok(query(sql).bind(first).execute(db).await?.rows_affected() > 0)
}
