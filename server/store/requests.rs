//! Requests.

pub(crate) mod checks;
pub(crate) mod pending;
pub(crate) mod withdrawals;

use std::collections::BTreeMap;

use serde::Deserialize;
use sqlx::{Postgres, QueryBuilder, query, query_as, query_scalar, types::Json};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Db, Page, Paging, Scope, installations::Installation, search};
use crate::{
    domain::{
        DateTime,
        people::subject::Hat,
        requests::{Draft, Kind, RequestId, Review, State, Terms},
        tenancy::adoption::Survey,
        values::names::{ClusterName, NamespaceName, TenantName, UserName},
    },
    error::Result,
};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Request {
    pub id: RequestId,
    pub author: UserName,
    #[sqlx(json)]
    pub draft: Draft,
    #[sqlx(json)]
    pub terms: Terms,
    #[sqlx(json(nullable))]
    pub survey: Option<Survey>,
    #[sqlx(json)]
    pub review: Review,
    pub state: State,
    pub problem: Option<String>,
    pub namespace_id: Option<Uuid>,
    pub revision: Option<i32>,
    pub created_at: DateTime,
    pub expires_at: DateTime,
}

pub async fn next_id(db: &mut Db) -> Result<RequestId> {
    Ok(query_scalar("select nextval('requests_id_seq')").fetch_one(db).await?)
}

/// To be called under the tenant's lock.
pub async fn save(db: &mut Db, request: &Request) -> Result<()> {
    let sql = "
        insert into requests (
            id, tenant, kind, cluster, namespace, author, draft, terms, survey, review, state,
            problem, namespace_id, revision, readers, waiting, barred, created_at, expires_at
        ) overriding system value values (
            $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19
        )
        on conflict (id) do update set
            cluster = excluded.cluster, namespace = excluded.namespace, draft = excluded.draft,
            terms = excluded.terms, survey = excluded.survey, review = excluded.review,
            state = excluded.state, problem = excluded.problem,
            namespace_id = excluded.namespace_id, revision = excluded.revision,
            readers = excluded.readers, waiting = excluded.waiting, barred = excluded.barred,
            expires_at = excluded.expires_at";
    let Request { draft, review, .. } = request;
    let mut readers = review.named();
    readers.push(Hat::user(&request.author));
    readers.extend(review.concerned.iter().map(Hat::owner));
    query(sql)
        .bind(request.id)
        .bind(&draft.tenant)
        .bind(draft.kind())
        .bind(&draft.cluster)
        .bind(&draft.namespace)
        .bind(&request.author)
        .bind(Json(draft))
        .bind(Json(&request.terms))
        .bind(request.survey.as_ref().map(Json))
        .bind(Json(review))
        .bind(request.state)
        .bind(&request.problem)
        .bind(request.namespace_id)
        .bind(request.revision)
        .bind(readers)
        .bind(review.waiting())
        .bind(review.barred())
        .bind(request.created_at)
        .bind(request.expires_at)
        .execute(db)
        .await?;
    Ok(())
}

/// As `save`, where neither its fields, its terms nor its stages have changed.
pub async fn save_verdict(db: &mut Db, request: &Request) -> Result<()> {
    let sql = "
        update requests
        set review = $2, state = $3, problem = $4, namespace_id = $5, revision = $6, waiting = $7,
            barred = $8
        where id = $1";
    query(sql)
        .bind(request.id)
        .bind(Json(&request.review))
        .bind(request.state)
        .bind(&request.problem)
        .bind(request.namespace_id)
        .bind(request.revision)
        .bind(request.review.waiting())
        .bind(request.review.barred())
        .execute(db)
        .await?;
    Ok(())
}

/// A request is seen by its tenant, its author, and whomever its workflow names. One for a new
/// tenant has no tenant yet: whoever gets that name later has no part in it.
macro_rules! select_visible {
    ($columns:literal) => {
        concat!(
            "select ",
            $columns,
            " from requests
            where id = $1 and ($2 or (kind <> 'tenant' and tenant = any($3)) or readers && $4)"
        )
    };
}

pub async fn get(db: &mut Db, scope: &Scope, id: RequestId) -> Result<Option<Request>> {
    let found = query_as(select_visible!("*"))
        .bind(id)
        .bind(scope.everything())
        .bind(scope.tenants())
        .bind(scope.hats())
        .fetch_optional(db)
        .await?;
    Ok(found)
}

pub async fn draft(db: &mut Db, scope: &Scope, id: RequestId) -> Result<Option<Draft>> {
    let found = query_scalar(select_visible!("draft"))
        .bind(id)
        .bind(scope.everything())
        .bind(scope.tenants())
        .bind(scope.hats())
        .fetch_optional(db)
        .await?;
    Ok(found.map(|Json(draft)| draft))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitingFor {
    Me,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RequestFilter {
    pub state: Option<State>,
    pub kind: Option<Kind>,
    pub tenant: Option<TenantName>,
    pub cluster: Option<ClusterName>,
    pub namespace: Option<NamespaceName>,
    pub author: Option<UserName>,
    /// Its number, or words that must all be in its summary, its reason or its names.
    pub q: Option<String>,
    /// `me`: the caller's inbox.
    #[param(inline)]
    pub waiting: Option<WaitingFor>,
}

impl RequestFilter {
    /// Adds a condition for each field that is given.
    pub(super) fn push_conditions(&self, sql: &mut QueryBuilder<Postgres>, scope: &Scope) {
        // Spelled out, so that the planner can use the indexes that hold only pending requests.
        if let Some(state) = self.state {
            sql.push(format_args!(" and state = '{state}'"));
        }
        let columns = [
            ("kind", self.kind.map(<&str>::from)),
            ("tenant", self.tenant.as_deref()),
            ("cluster", self.cluster.as_deref()),
            ("namespace", self.namespace.as_deref()),
        ];
        if let Some(author) = &self.author {
            sql.push(" and author = coalesce((select name from users where lower(name) = lower(");
            sql.push_bind(author).push(")), ").push_bind(author).push(")");
        }
        for (column, value) in columns {
            if let Some(value) = value {
                sql.push(format_args!(" and {column} = ")).push_bind(value);
            }
        }
        if let Some(number) = self.searched_number() {
            sql.push(" and id = ").push_bind(number);
        }
        for word in self.searched_words() {
            sql.push(" and strpos(words, lower(").push_bind(word).push(")) > 0");
        }
        if self.waiting.is_some() {
            sql.push(" and state = 'pending' and waiting && ").push_bind(scope.hats());
            sql.push(" and not barred && ").push_bind(scope.hats());
        }
    }

    fn searched_words(&self) -> Vec<&str> {
        if self.searched_number().is_some() { Vec::new() } else { search::words(&self.q) }
    }

    /// From a search such as `12` or `#12`.
    fn searched_number(&self) -> Option<i64> {
        self.q.as_ref()?.trim().trim_start_matches('#').parse().ok()
    }
}

/// Newest first.
pub async fn list(
    db: &mut Db,
    scope: &Scope,
    filter: &RequestFilter,
    paging: &Paging,
) -> Result<Page<Request>> {
    let mut sql = QueryBuilder::new("select distinct on (id) found.* from ");
    let id_column = if scope.everything() {
        sql.push("(select * from requests where true");
        "id"
    } else {
        // A page is read from the index for each of the caller's hats, and those are merged.
        sql.push("(select unnest(").push_bind(scope.hats()).push(")");
        sql.push(" union select 'tenant:' || unnest(").push_bind(scope.tenants()).push("))");
        sql.push(" own (hat), lateral (select requests.* from request_readers reader");
        sql.push(" join requests on id = reader.request where reader.hat = own.hat");
        "reader.request"
    };
    let before = paging.number()?.unwrap_or(i64::MAX);
    sql.push(format_args!(" and {id_column} < ")).push_bind(before);
    filter.push_conditions(&mut sql, scope);
    if let Some(among) =
        search::requests(db, scope, &filter.searched_words(), before, paging).await?
    {
        sql.push(" and id = any(").push_bind(among).push(")");
    }
    sql.push(format_args!(" order by {id_column} desc limit ")).push_bind(paging.rows());
    sql.push(") found order by id desc limit ").push_bind(paging.rows());
    let found = sql.build_query_as().fetch_all(db).await?;
    Ok(paging.page(found, |request: &Request| request.id.to_string()))
}

pub async fn pending_by(db: &mut Db, author: &UserName) -> Result<i64> {
    let sql = "select count(*) from requests where state = 'pending' and author = $1";
    Ok(query_scalar(sql).bind(author).fetch_one(db).await?)
}

/// The first 100 pending requests that have expired.
pub async fn overdue(db: &mut Db, now: DateTime) -> Result<Vec<RequestId>> {
    let sql = "
        select id from requests where state = 'pending' and expires_at <= $1
        order by expires_at limit 100";
    Ok(query_scalar(sql).bind(now).fetch_all(db).await?)
}

/// For a request that revised several namespaces: it is applied once each has this revision.
pub(crate) async fn await_all(
    db: &mut Db,
    request: RequestId,
    revisions: &BTreeMap<Uuid, i32>,
) -> Result<()> {
    let sql = "update requests set awaited = $2 where id = $1";
    query(sql).bind(request).bind(Json(revisions)).execute(db).await?;
    Ok(())
}

/// Sets the state of the approved requests up to `revision` that are not applied yet. Returns those
/// that moved.
pub async fn settle(
    db: &mut Db,
    namespace: Uuid,
    revision: i32,
    state: Option<State>,
    problem: Option<&str>,
) -> Result<Vec<Request>> {
    settle_but(db, namespace, revision, (state, problem), &BTreeMap::new()).await
}

/// The same, but the requests that made the revisions in `gaps` fail, each for that reason.
pub(crate) async fn settle_but(
    db: &mut Db,
    namespace: Uuid,
    revision: i32,
    (state, problem): (Option<State>, Option<&str>),
    gaps: &BTreeMap<i32, String>,
) -> Result<Vec<Request>> {
    let sql = "
        with waiting as (
            select id, state as was, awaited - $1::uuid::text as others,
                coalesce((awaited->>$1::text)::integer, revision) as made
            from requests where state in ('approved', 'failed')
                and ((awaited is null and namespace_id = $1)
                    or (awaited is not null and awaited ? $1::text))
            order by id for update
        ), judged as (
            select *, $5::jsonb->>made::text as gap,
                ($3 = 'applied' and not $5 ? made::text) is true as done
            from waiting where made <= $2
        ), moved as (
            update requests r set
                awaited = case when done then others else r.awaited end,
                state = case when gap is not null then 'failed'
                    when done and others <> '{}' then r.state else coalesce($3, r.state) end,
                problem = case when done and others <> '{}' and r.state = 'failed' then r.problem
                    else coalesce(gap, $4) end
            from judged where judged.id = r.id returning r.*, was)
        select * from moved where state <> was order by id";
    let moved = query_as(sql).bind(namespace).bind(revision).bind(state).bind(problem);
    Ok(moved.bind(Json(gaps)).fetch_all(db).await?)
}

/// The same for the requests that install or remove an operator.
pub async fn settle_installs(
    db: &mut Db,
    of: &Installation,
    state: Option<State>,
    problem: Option<&str>,
) -> Result<Vec<Request>> {
    let sql = "with moved as (
            update requests r set state = coalesce($4, r.state), problem = $5 from requests earlier
            where earlier.id = r.id and r.kind in ('install', 'uninstall', 'narrow', 'widen')
            and r.cluster = $1
            and r.draft->>'operator' = $2 and r.revision <= $3
            and r.state in ('approved', 'failed')
            returning r.*, earlier.state as was)
        select * from moved where state <> was order by id";
    let moved = query_as(sql)
        .bind(&of.cluster)
        .bind(&of.operator)
        .bind(of.revision)
        .bind(state)
        .bind(problem)
        .fetch_all(db)
        .await?;
    Ok(moved)
}
