//! Counts and finds pending requests by their ids, so that a long queue is never read whole.

use sqlx::{QueryBuilder, Result, query_as, query_scalar, types::Json};

use super::RequestFilter;
use crate::{
    domain::{
        people::subject::{Subject, SubjectKind},
        requests::{Draft, RequestId},
        values::names::{TenantName, UserName},
    },
    store::{Db, Scope},
};

/// How many requests are pending where a new one would wait.
#[derive(sqlx::FromRow)]
pub struct QueueLengths {
    pub of_tenant: i64,
    pub about_namespace: i64,
}

pub async fn lengths(db: &mut Db, draft: &Draft) -> Result<QueueLengths> {
    let sql = "
        select count(*) as of_tenant,
            count(*) filter (where cluster = $2 and namespace = $3) as about_namespace
        from requests where state = 'pending' and tenant = $1";
    query_as(sql)
        .bind(&draft.tenant)
        .bind(&draft.cluster)
        .bind(&draft.namespace)
        .fetch_one(db)
        .await
}

/// Oldest first, as are the next two.
pub async fn matching(db: &mut Db, filter: &RequestFilter) -> Result<Vec<RequestId>> {
    let mut sql = QueryBuilder::new("select id from requests where state = 'pending'");
    filter.push_conditions(&mut sql, Scope::SYSTEM);
    sql.push(" order by id");
    sql.build_query_scalar().fetch_all(db).await
}

/// Those of a tenant that one of `people` made, or would gain a role from.
pub async fn involving(
    db: &mut Db,
    tenant: &TenantName,
    people: &[Subject],
) -> Result<Vec<RequestId>> {
    let sql = "
        select id from requests
        where state = 'pending' and tenant = $1
            and (author = any($2) or draft->'subject' in (select jsonb_array_elements($3)))
        order by id";
    let users = people.iter().filter(|person| person.kind == SubjectKind::User);
    let authors: Vec<_> = users.map(|user| user.name.as_str()).collect();
    query_scalar(sql).bind(tenant).bind(authors).bind(Json(people)).fetch_all(db).await
}

/// Those that `user` has approved, or has asked for changes to.
pub async fn reviewed_by(db: &mut Db, user: &UserName) -> Result<Vec<RequestId>> {
    let sql = "
        select id from requests
        where state = 'pending'
            and (review->'approvals' <> '[]' or review->>'changes_requested_by' is not null)
            and (review->>'changes_requested_by' = $1 or review->'approvals'
                @> jsonb_build_array(jsonb_build_object('user', $1::text)))
        order by id";
    query_scalar(sql).bind(user).fetch_all(db).await
}
