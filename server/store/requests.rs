//! Requests.

use serde::Deserialize;
use sqlx::{Postgres, QueryBuilder, query, query_as, query_scalar, types::Json};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Db, Page, Paging, Scope, installations::Installation};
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
    let sql = "insert into requests (id, tenant, kind, cluster, namespace, author, draft, terms, survey, review, state,
            problem, namespace_id, revision, readers, waiting, barred, created_at, expires_at) overriding system value
        values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)
        on conflict (id) do update set cluster = $4, namespace = $5, draft = $7, terms = $8, survey = $9, review = $10,
            state = $11, problem = $12, namespace_id = $13, revision = $14, readers = $15, waiting = $16, barred = $17,
            expires_at = $19";
    let Request { draft, review, .. } = request;
    let readers = [review.named(), vec![Hat::user(&request.author)]].concat();
    let save = query(sql)
        .bind(request.id)
        .bind(&draft.tenant)
        .bind(draft.kind())
        .bind(&draft.cluster)
        .bind(&draft.namespace);
    let save = save
        .bind(&request.author)
        .bind(Json(draft))
        .bind(Json(&request.terms))
        .bind(request.survey.as_ref().map(Json));
    let save = save
        .bind(Json(review))
        .bind(request.state)
        .bind(&request.problem)
        .bind(request.namespace_id);
    let save =
        save.bind(request.revision).bind(readers).bind(review.waiting()).bind(review.barred());
    save.bind(request.created_at).bind(request.expires_at).execute(db).await?;
    Ok(())
}

/// As `save`, where neither its fields nor its terms have changed.
pub async fn save_verdict(db: &mut Db, request: &Request) -> Result<()> {
    let sql =
        "update requests set review = $2, state = $3, problem = $4, namespace_id = $5, revision = $6, waiting = $7,
        barred = $8 where id = $1";
    let review = &request.review;
    let save =
        query(sql).bind(request.id).bind(Json(review)).bind(request.state).bind(&request.problem);
    save.bind(request.namespace_id)
        .bind(request.revision)
        .bind(review.waiting())
        .bind(review.barred())
        .execute(db)
        .await?;
    Ok(())
}

/// A request is seen by its tenant, its author, and whomever its workflow names. One for a new
/// tenant has no tenant yet: whoever gets that name later has no part in it.
fn visible(columns: &str, scope: &Scope) -> QueryBuilder<Postgres> {
    let mut sql = QueryBuilder::new(format!("select {columns} from requests where true"));
    if !scope.everything() {
        sql.push(" and ((kind <> 'tenant' and tenant = any(")
            .push_bind(scope.tenants())
            .push(")) or readers && ");
        sql.push_bind(scope.hats()).push(")");
    }
    sql
}

pub async fn get(db: &mut Db, scope: &Scope, id: RequestId) -> Result<Option<Request>> {
    Ok(visible("*", scope)
        .push(" and id = ")
        .push_bind(id)
        .build_query_as()
        .fetch_optional(db)
        .await?)
}

pub async fn draft(db: &mut Db, scope: &Scope, id: RequestId) -> Result<Option<Draft>> {
    let found = visible("draft", scope)
        .push(" and id = ")
        .push_bind(id)
        .build_query_scalar()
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

/// Newest first.
pub async fn list(
    db: &mut Db,
    scope: &Scope,
    filter: &RequestFilter,
    paging: &Paging,
) -> Result<Page<Request>> {
    let mut sql = QueryBuilder::new("select distinct on (id) found.* from ");
    let number = if scope.everything() {
        sql.push("(select * from requests where true");
        "id"
    } else {
        sql.push("(select unnest(")
            .push_bind(scope.hats())
            .push(") union select 'tenant:' || unnest(");
        sql.push_bind(scope.tenants())
            .push(")) own (hat), lateral (select requests.* from request_readers reader");
        sql.push(" join requests on id = reader.request where reader.hat = own.hat");
        "reader.request"
    };
    sql.push(format_args!(" and {number} < ")).push_bind(paging.number()?.unwrap_or(i64::MAX));
    // Spelled out, so that the planner can use the indexes that hold only pending requests.
    if let Some(state) = filter.state {
        sql.push(format_args!(" and state = '{state}'"));
    }
    let kind = filter.kind.map(|kind| kind.to_string());
    let columns = [
        ("kind", kind.as_deref()),
        ("tenant", filter.tenant.as_deref()),
        ("cluster", filter.cluster.as_deref()),
        ("namespace", filter.namespace.as_deref()),
        ("author", filter.author.as_deref()),
    ];
    for (column, value) in columns.into_iter().filter_map(|(column, value)| Some((column, value?)))
    {
        sql.push(format_args!(" and {column} = ")).push_bind(value);
    }
    match filter.q.as_ref().and_then(|text| text.trim().trim_start_matches('#').parse::<i64>().ok())
    {
        Some(number) => drop(sql.push(" and id = ").push_bind(number)),
        None => {
            for word in super::words(&filter.q) {
                sql.push(" and strpos(words, lower(").push_bind(word).push(")) > 0");
            }
        }
    }
    if filter.waiting.is_some() {
        sql.push(" and state = 'pending' and waiting && ").push_bind(scope.hats());
        sql.push(" and not barred && ").push_bind(scope.hats());
    }
    sql.push(format_args!(" order by {number} desc limit ")).push_bind(paging.rows());
    let found = sql
        .push(") found order by id desc limit ")
        .push_bind(paging.rows())
        .build_query_as()
        .fetch_all(db)
        .await?;
    Ok(paging.page(found, |request: &Request| request.id.to_string()))
}

pub async fn pending_by(db: &mut Db, author: &UserName) -> Result<i64> {
    let sql = "select count(*) from requests where state = 'pending' and author = $1";
    Ok(query_scalar(sql).bind(author).fetch_one(db).await?)
}

pub async fn overdue(db: &mut Db, now: DateTime) -> Result<Vec<RequestId>> {
    let sql = "select id from requests where state = 'pending' and expires_at <= $1 limit 100";
    Ok(query_scalar(sql).bind(now).fetch_all(db).await?)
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
    let sql = "with moved as (
            update requests r set state = coalesce($3, r.state), problem = $4 from requests earlier
            where earlier.id = r.id and r.namespace_id = $1 and r.revision <= $2 and r.state in ('approved', 'failed')
            returning r.*, earlier.state as was)
        select * from moved where state <> was order by id";
    Ok(query_as(sql).bind(namespace).bind(revision).bind(state).bind(problem).fetch_all(db).await?)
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
            where earlier.id = r.id and r.kind in ('install', 'uninstall') and r.cluster = $1
            and r.draft->>'operator' = $2 and r.revision <= $3 and r.state in ('approved', 'failed')
            returning r.*, earlier.state as was)
        select * from moved where state <> was order by id";
    let update = query_as(sql).bind(&of.cluster).bind(&of.operator).bind(of.revision);
    Ok(update.bind(state).bind(problem).fetch_all(db).await?)
}
