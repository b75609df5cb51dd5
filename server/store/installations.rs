//! Operators on clusters: what each should be, and how far the reconciler has come.

use std::{collections::BTreeMap, time::Duration};

use sqlx::{Result, query, query_as, query_scalar, types::Json};
use uuid::Uuid;

use super::{Db, sync};
use crate::domain::{
    DateTime,
    bundles::Drift,
    operators::catalogue::{Answer, Installed, ObjectId},
    people::subject::Subject,
    values::names::{ClusterName, OperatorName, UserName},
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

/// An installation, with how its objects stand.
#[derive(Debug, sqlx::FromRow)]
pub(crate) struct Tracked {
    #[sqlx(flatten)]
    pub record: Installation,
    #[sqlx(json)]
    pub uids: BTreeMap<String, String>,
    pub paused_by: Option<UserName>,
    /// It was installed before drift was repaired, and may hold edits that nobody has decided on.
    pub inherited: bool,
    /// What was found changed, and left so.
    #[sqlx(json)]
    pub differences: Vec<Drift>,
    pub compared_at: Option<DateTime>,
    /// Its workloads whose pods are not all ready.
    pub unready: Vec<String>,
    /// It was not compared within the last minute, or its cluster is down or paused.
    pub stale: bool,
    /// One of its objects was put back five times in three minutes, last under 20 seconds ago.
    pub contested: bool,
}

impl Tracked {
    /// Whether changed objects are left as they are until an admin says otherwise.
    pub fn holds_repairs(&self) -> bool {
        self.paused_by.is_some() || self.inherited
    }
}

/// A row outlives its removal, so that revisions go on counting.
macro_rules! select_installation {
    ($rest:literal) => {
        concat!(
            "select * from (
                select i.*,
                    array(select n.name from namespaces n
                        where n.cluster = i.cluster and n.phase = 'active'
                        and n.operators @> array[i.operator] and i.operator = any(n.bound_operators)
                        order by n.name) as to_watch,
                    (coalesce(i.compared_at < now() - interval '1 minute', true)
                        or c.unreachable is not null or c.paused is not null) as stale,
                    exists (select from operator_drift d
                        where d.cluster = i.cluster and d.operator = i.operator
                        and d.at > now() - interval '3 minutes' group by d.found->>'object'
                        having count(*) >= 5 and max(d.at) > now() - interval '20 seconds')
                        as contested
                from installations i join clusters c on c.name = i.cluster
            ) i where (wanted is not null or applied_revision < revision) ",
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
    let tracked = list_tracked(db, cluster, operator).await?;
    Ok(tracked.into_iter().map(|tracked| tracked.record).collect())
}

pub(crate) async fn list_tracked(
    db: &mut Db,
    cluster: Option<&ClusterName>,
    operator: Option<&OperatorName>,
) -> Result<Vec<Tracked>> {
    let sql = select_installation!(
        "and ($1::text is null or cluster = $1) and ($2::text is null or operator = $2)
        order by cluster, operator"
    );
    query_as(sql).bind(cluster).bind(operator).fetch_all(db).await
}

pub(crate) async fn get_tracked(
    db: &mut Db,
    cluster: &ClusterName,
    operator: &OperatorName,
) -> Result<Option<Tracked>> {
    Ok(list_tracked(db, Some(cluster), Some(operator)).await?.pop())
}

/// The operator that runs in a namespace.
pub async fn living_in(
    db: &mut Db,
    cluster: &ClusterName,
    namespace: &str,
) -> Result<Option<OperatorName>> {
    let sql = "select operator from installations
        where cluster = $1 and wanted->'about'->'offer'->'namespaces' ? $2 limit 1";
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
    let sql = "insert into installations as i (cluster, operator, wanted, revision, due_at)
        values ($1, $2, $3, 1, now())
        on conflict (cluster, operator) do update
        set wanted = $3, revision = i.revision + 1, due_at = now(),
            paused_by = case when $3 is not null then i.paused_by end,
            inherited = i.inherited and $3 is not null
        returning revision";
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
    let sql = "update installations set applied_revision = $3, watched = $4, answers = $5,
            checked_at = now(), due_at = nullif(due_at, $6), attempts = 0, error = null
        where cluster = $1 and operator = $2";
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

pub(crate) async fn set_uids(
    db: &mut Db,
    of: &Installation,
    uids: &BTreeMap<String, String>,
) -> Result<()> {
    let sql = "update installations set uids = $3 where cluster = $1 and operator = $2";
    query(sql).bind(&of.cluster).bind(&of.operator).bind(Json(uids)).execute(db).await?;
    Ok(())
}

/// Notes that every object was compared. With no difference, there is nothing left to decide on.
pub(crate) async fn compared(db: &mut Db, of: &Installation, differences: &[Drift]) -> Result<()> {
    let sql = "update installations
        set differences = $3, compared_at = now(), inherited = inherited and $3 <> '[]'::jsonb
        where cluster = $1 and operator = $2";
    query(sql).bind(&of.cluster).bind(&of.operator).bind(Json(differences)).execute(db).await?;
    Ok(())
}

pub(crate) async fn set_unready(db: &mut Db, of: &Installation, unready: &[String]) -> Result<()> {
    let sql = "update installations set unready = $3
        where cluster = $1 and operator = $2 and unready <> $3";
    query(sql).bind(&of.cluster).bind(&of.operator).bind(unready).execute(db).await.map(drop)
}

/// Notes that no object has changed since they were compared.
pub(crate) async fn unchanged(db: &mut Db, of: &Installation) -> Result<()> {
    let sql = "update installations set compared_at = now() where cluster = $1 and operator = $2";
    query(sql).bind(&of.cluster).bind(&of.operator).execute(db).await?;
    Ok(())
}

/// Pausing and resuming both decide on inherited edits. Either way it is looked at whole.
pub(crate) async fn pause(db: &mut Db, of: &Installation, by: Option<&UserName>) -> Result<()> {
    let sql = "update installations set paused_by = $3, inherited = false, due_at = now()
        where cluster = $1 and operator = $2";
    query(sql).bind(&of.cluster).bind(&of.operator).bind(by).execute(db).await?;
    Ok(())
}

/// Whether it got another revision, or was paused or resumed, since this record was read.
pub(crate) async fn is_overtaken(db: &mut Db, read: &Tracked) -> Result<bool> {
    let sql = "select revision <> $3 or paused_by is distinct from $4 from installations
        where cluster = $1 and operator = $2";
    query_scalar(sql)
        .bind(&read.record.cluster)
        .bind(&read.record.operator)
        .bind(read.record.revision)
        .bind(&read.paused_by)
        .fetch_one(db)
        .await
}
