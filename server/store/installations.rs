//! Operators on clusters: what each should be, and how far the reconciler has come.

use std::time::Duration;

use sqlx::{Result, query, query_as, query_scalar, types::Json};
use uuid::Uuid;

use super::{Db, sync};
use crate::domain::{
    DateTime,
    operators::catalogue::{Answer, Installed, ObjectId},
    people::subject::Subject,
    values::names::{ClusterName, OperatorName},
};

#[derive(Debug, sqlx::FromRow)]
pub struct Installation {
    pub cluster: ClusterName,
    pub operator: OperatorName,
    /// None while it is being removed.
    #[sqlx(json(nullable))]
    pub wanted: Option<Installed>,
    pub revision: i32,
    pub applied_revision: i32,
    #[sqlx(json)]
    pub objects: Vec<ObjectId>,
    pub watched: Vec<String>,
    /// The namespaces that it should watch now.
    pub to_watch: Vec<String>,
    #[sqlx(json)]
    pub answers: Vec<Answer>,
    pub checked_at: Option<DateTime>,
    pub due_at: Option<DateTime>,
    pub attempts: i32,
    pub error: Option<String>,
}

/// A row outlives its removal, so that revisions go on counting.
macro_rules! select_installation {
    ($rest:literal) => {
        concat!(
            "select * from (select i.*, array(select n.name from namespaces n where n.cluster = i.cluster and n.phase = 'active'
                and n.operators @> array[i.operator] and i.operator = any(n.bound_operators) order by n.name) as to_watch
            from installations i) i where (wanted is not null or applied_revision < revision) ",
            $rest
        )
    };
}

pub async fn get(
    db: &mut Db,
    cluster: &ClusterName,
    operator: &OperatorName,
) -> Result<Option<Installation>> {
    query_as(select_installation!("and cluster = $1 and operator = $2"))
        .bind(cluster)
        .bind(operator)
        .fetch_optional(db)
        .await
}

/// Those of one cluster, of one operator, or all.
pub async fn list(
    db: &mut Db,
    cluster: Option<&ClusterName>,
    operator: Option<&OperatorName>,
) -> Result<Vec<Installation>> {
    let sql = select_installation!(
        "and ($1::text is null or cluster = $1) and ($2::text is null or operator = $2) order by cluster, operator"
    );
    query_as(sql).bind(cluster).bind(operator).fetch_all(db).await
}

/// The operator that runs in a namespace.
pub async fn living_in(
    db: &mut Db,
    cluster: &ClusterName,
    namespace: &str,
) -> Result<Option<OperatorName>> {
    let sql = "select operator from installations where cluster = $1 and wanted->'about'->'offer'->'namespaces' ? $2 limit 1";
    query_scalar(sql).bind(cluster).bind(namespace).fetch_optional(db).await
}

/// The operator that a ServiceAccount belongs to.
pub async fn running_as(
    db: &mut Db,
    cluster: &ClusterName,
    account: &Subject,
) -> Result<Option<Installation>> {
    let is_its = |found: &Installation| {
        found.wanted.as_ref().is_some_and(|it| it.about.offer.runs_as(account))
    };
    Ok(list(db, Some(cluster), None).await?.into_iter().find(is_its))
}

/// Returns the new revision.
pub async fn want(
    db: &mut Db,
    cluster: &ClusterName,
    operator: &OperatorName,
    wanted: Option<&Installed>,
) -> Result<i32> {
    let sql = "insert into installations as i (cluster, operator, wanted, revision, due_at) values ($1, $2, $3, 1, now())
        on conflict (cluster, operator) do update set wanted = $3, revision = i.revision + 1, due_at = now() returning revision";
    let revision = query_scalar(sql)
        .bind(cluster)
        .bind(operator)
        .bind(wanted.map(Json))
        .fetch_one(&mut *db)
        .await?;
    sync::wake(db, cluster).await.map(|()| revision)
}

/// Has every object looked at again, and the access reviews repeated.
pub async fn make_due(db: &mut Db, cluster: &ClusterName, operator: &OperatorName) -> Result<()> {
    let sql = "update installations set due_at = now() where cluster = $1 and operator = $2";
    query(sql).bind(cluster).bind(operator).execute(db).await.map(drop)
}

pub async fn due(db: &mut Db, cluster: &ClusterName) -> Result<Vec<OperatorName>> {
    query_scalar("select operator from installations where cluster = $1 and due_at <= now()")
        .bind(cluster)
        .fetch_all(db)
        .await
}

pub async fn set_bound(db: &mut Db, namespace: Uuid, operators: &[OperatorName]) -> Result<()> {
    query("update namespaces set bound_operators = $2 where id = $1")
        .bind(namespace)
        .bind(operators)
        .execute(db)
        .await
        .map(drop)
}

pub async fn set_objects(db: &mut Db, of: &Installation, objects: &[ObjectId]) -> Result<()> {
    let update =
        query("update installations set objects = $3 where cluster = $1 and operator = $2");
    update.bind(&of.cluster).bind(&of.operator).bind(Json(objects)).execute(db).await.map(drop)
}

/// `done` is the record as it was when the work began. What came in meanwhile stays due.
pub async fn succeeded(db: &mut Db, done: &Installation, answers: &[Answer]) -> Result<()> {
    let sql = "update installations set applied_revision = $3, watched = $4, answers = $5, checked_at = now(),
        due_at = nullif(due_at, $6), attempts = 0, error = null where cluster = $1 and operator = $2";
    let update = query(sql)
        .bind(&done.cluster)
        .bind(&done.operator)
        .bind(done.revision)
        .bind(&done.to_watch);
    update.bind(Json(answers)).bind(done.due_at).execute(db).await.map(drop)
}

pub async fn failed(
    db: &mut Db,
    tried: &Installation,
    error: &str,
    retry_in: Duration,
) -> Result<()> {
    let sql = "update installations set error = $4, attempts = attempts + 1,
        due_at = case when revision = $3 then now() + make_interval(secs => $5) else due_at end
        where cluster = $1 and operator = $2";
    let update =
        query(sql).bind(&tried.cluster).bind(&tried.operator).bind(tried.revision).bind(error);
    update.bind(retry_in.as_secs_f64()).execute(db).await.map(drop)
}
