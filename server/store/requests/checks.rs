//! What the inbox last found for each request, so that a refresh need not work it out again.

use std::time::Duration;

use sqlx::{Result, query, query_as, types::Json};

use crate::{
    domain::requests::{RequestId, Terms},
    store::Db,
};

#[derive(sqlx::FromRow)]
pub struct Check {
    pub request: RequestId,
    /// The state of what the request rests on: its own row, its tenant, the tenant's namespaces
    /// and the last change to the platform. It differs whenever one of those does.
    pub basis: String,
    /// `problem` and `terms` were found on this basis, and recently.
    pub holds: bool,
    pub problem: Option<String>,
    /// None where they are the stored ones.
    #[sqlx(json(nullable))]
    pub terms: Option<Terms>,
}

/// One for each of the requests. What was found longer ago than `lifetime` does not hold.
pub async fn of(db: &mut Db, requests: &[RequestId], lifetime: Duration) -> Result<Vec<Check>> {
    // `xmin` changes with each update of a row. A transfer also rests on the tenant in `to`.
    let sql = "
        with listed as materialized (
            select id, xmin::text as version, array[tenant, draft->>'to'] as tenants
            from requests where id = any($1)
        ), tenant_states as materialized (
            select t.name, concat_ws('/', t.xmin::text, (
                select sum(revision + applied_revision) || '/' || count(*) from namespaces
                where tenant = t.name and phase <> 'gone')) as state
            from tenants t where t.name in (select unnest(tenants) from listed)
        ), bases as (
            select l.id, concat_ws(' ', l.version,
                (select string_agg(state, ' ' order by name) from tenant_states
                    where name = any(l.tenants)),
                (select id from audit where tenant is null order by tenant desc, id desc limit 1),
                (select since from stale_requests where request = l.id)) as basis
            from listed l
        )
        select b.id as request, b.basis, c.request is not null as holds, c.problem, c.terms
        from bases b left join request_checks c on c.request = b.id and c.basis = b.basis
            and c.checked_at > now() - make_interval(secs => $2)";
    query_as(sql).bind(requests).bind(lifetime.as_secs_f64()).fetch_all(db).await
}

pub async fn save(db: &mut Db, check: &Check) -> Result<()> {
    let sql = "
        insert into request_checks values ($1, $2, now(), $3, $4)
        on conflict (request) do update set basis = excluded.basis,
            checked_at = excluded.checked_at, problem = excluded.problem, terms = excluded.terms";
    query(sql)
        .bind(check.request)
        .bind(&check.basis)
        .bind(&check.problem)
        .bind(check.terms.as_ref().map(Json))
        .execute(db)
        .await?;
    Ok(())
}

pub async fn forget_older_than(db: &mut Db, lifetime: Duration) -> Result<()> {
    let sql = "
        delete from request_checks where request in (
            select request from request_checks
            where checked_at <= now() - make_interval(secs => $1) for update skip locked)";
    query(sql).bind(lifetime.as_secs_f64()).execute(db).await?;
    Ok(())
}
