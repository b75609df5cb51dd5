//! Managed namespaces: their records, and what they are charged.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sqlx::{Result, query, query_as, query_scalar, types::Json};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Db, Page, Paging, revisions, sync};
use crate::{
    access::Scope,
    domain::{
        DateTime,
        budget::{self, SeenQuota},
        bundles::{Life, Revision},
        names::{ClusterName, NamespaceName, OperatorName, ProfileName, TenantName, UserName},
        resources::{self, Resources},
        subject::Hat,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Phase {
    Active,
    Deleting,
    /// Deleted, let go, or never made. Its name and its budget are free.
    Gone,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Namespace {
    pub id: Uuid,
    pub cluster: ClusterName,
    pub name: NamespaceName,
    pub tenant: TenantName,
    pub phase: Phase,
    pub created_at: DateTime,
    pub revision: i32,
    pub applied_revision: i32,
    pub profile: ProfileName,
    pub profile_revision: i32,
    #[sqlx(json)]
    pub life: Life,
    pub due_at: Option<DateTime>,
    #[sqlx(json)]
    pub claim: Resources,
    #[sqlx(json)]
    pub held: Resources,
    pub generation: i64,
    pub drift_generation: i64,
    pub synced_generation: i64,
    #[sqlx(json)]
    pub uids: BTreeMap<String, String>,
    pub attempts: i32,
    pub error: Option<String>,
    /// The error is the cluster's refusal, and not a passing fault.
    pub refused: bool,
    pub paused_by: Option<UserName>,
    pub contested_until: Option<DateTime>,
    #[sqlx(json)]
    pub quotas: Vec<SeenQuota>,
}

impl Namespace {
    pub fn charge(&self) -> Resources {
        budget::charge(&self.held, &self.quotas)
    }

    pub fn path(&self) -> String {
        format!("/clusters/{}/namespaces/{}", self.cluster, self.name)
    }

    pub fn label(&self) -> String {
        format!("{}/{}", self.cluster, self.name)
    }
}

/// Selects `columns` of `namespaces n` that are not gone, with their quotas as last seen.
macro_rules! select_namespace {
    ($columns:literal, $rest:literal) => {
        concat!(
            "select ",
            $columns,
            ", (select coalesce(jsonb_agg(q.quota), '[]') from seen_quotas q
                where q.cluster = n.cluster and q.namespace = n.name) as quotas
            from namespaces n where n.phase <> 'gone' ",
            $rest
        )
    };
}
pub(super) use select_namespace;

pub async fn get(db: &mut Db, scope: &Scope, cluster: &ClusterName, name: &str) -> Result<Option<Namespace>> {
    let sql = select_namespace!("n.*", "and ($1 or n.tenant = any($2)) and n.cluster = $3 and n.name = $4");
    query_as(sql).bind(scope.everything()).bind(scope.tenants()).bind(cluster).bind(name).fetch_optional(db).await
}

pub async fn by_id(db: &mut Db, scope: &Scope, id: Uuid) -> Result<Option<Namespace>> {
    let sql = select_namespace!("n.*", "and ($1 or n.tenant = any($2)) and n.id = $3");
    query_as(sql).bind(scope.everything()).bind(scope.tenants()).bind(id).fetch_optional(db).await
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct NamespaceFilter {
    /// Those in which this operator is granted.
    pub operator: Option<OperatorName>,
    pub tenant: Option<TenantName>,
    pub cluster: Option<ClusterName>,
    pub profile: Option<ProfileName>,
}

pub async fn list(db: &mut Db, scope: &Scope, filter: &NamespaceFilter, paging: &Paging) -> Result<Page<Namespace>> {
    let sql = select_namespace!(
        "n.*",
        "and ($1 or n.tenant = any($2)) and ($3::text is null or n.tenant = $3) and ($4::text is null or n.cluster = $4)
        and ($5::text is null or n.profile = $5) and ($9::text is null or n.operators @> array[$9])
        and (n.cluster, n.name) > ($6, $7) order by n.cluster, n.name limit $8"
    );
    let (cluster, name) = paging.after_name().split_once('/').unwrap_or_default();
    let select =
        query_as(sql).bind(scope.everything()).bind(scope.tenants()).bind(&filter.tenant).bind(&filter.cluster);
    let found = select
        .bind(&filter.profile)
        .bind(cluster)
        .bind(name)
        .bind(paging.rows())
        .bind(&filter.operator)
        .fetch_all(db)
        .await?;
    Ok(paging.page(found, Namespace::label))
}

/// The namespaces in which any of `hats` holds a role, whoever's they are.
pub async fn granted_to(db: &mut Db, hats: &[Hat]) -> Result<Vec<Namespace>> {
    query_as(select_namespace!("n.*", "and n.grantees && $1 order by n.cluster, n.name")).bind(hats).fetch_all(db).await
}

pub async fn due(db: &mut Db, now: DateTime) -> Result<Vec<Namespace>> {
    let sql = select_namespace!("n.*", "and n.phase = 'active' and n.due_at <= $1 order by n.due_at limit 500");
    query_as(sql).bind(now).fetch_all(db).await
}

/// The sum of the charges of a tenant's namespaces, on every cluster.
pub async fn charged(db: &mut Db, tenant: &TenantName) -> Result<Resources> {
    let rows: Vec<(Json<Resources>, Json<Vec<SeenQuota>>)> =
        query_as(select_namespace!("n.held", "and n.tenant = $1")).bind(tenant).fetch_all(db).await?;
    let mut total = Resources::new();
    rows.iter().for_each(|(held, quotas)| resources::add(&mut total, &budget::charge(held, quotas)));
    Ok(total)
}

/// Reserves the name, and stores the first revision. Returns none when the name is taken.
pub async fn create(db: &mut Db, cluster: &ClusterName, first: &Revision, uid: Option<&str>) -> Result<Option<Uuid>> {
    let sql = "insert into namespaces
        (id, cluster, name, tenant, created_at, uids, revision, profile, profile_revision, life, grantees, claim, held)
        values ($1, $2, $3, $4, $5, $6, 0, '', 0, '{}', '{}', '{}', '{}') on conflict do nothing returning id";
    let spec = &first.spec;
    let uids: BTreeMap<_, _> = uid.map(|uid| (format!("Namespace/{}", spec.name), uid)).into_iter().collect();
    let insert = query_scalar(sql).bind(Uuid::new_v4()).bind(cluster).bind(&spec.name).bind(&spec.tenant);
    let Some(id) = insert.bind(first.created_at).bind(Json(uids)).fetch_optional(&mut *db).await? else {
        return Ok(None);
    };
    advance(db, id, cluster, &Resources::new(), first).await.map(|()| Some(id))
}

pub async fn revise(db: &mut Db, namespace: &Namespace, next: &Revision) -> Result<()> {
    advance(db, namespace.id, &namespace.cluster, &namespace.held, next).await
}

async fn advance(db: &mut Db, id: Uuid, cluster: &ClusterName, held: &Resources, next: &Revision) -> Result<()> {
    revisions::insert(db, id, next).await?;
    let sql = "update namespaces set revision = $2, tenant = $3, profile = $4, profile_revision = $5, life = $6,
        grantees = $7, due_at = $8, claim = $9, held = $10, operators = $11, generation = generation + 1, retry_at = '-infinity'
        where id = $1";
    let (spec, claim) = (&next.spec, next.spec.claim());
    let grantees: Vec<_> = spec.grants.iter().map(|grant| grant.subject.hat()).collect();
    let update =
        query(sql).bind(id).bind(next.number).bind(&spec.tenant).bind(&spec.profile.name).bind(spec.profile.revision);
    let update = update.bind(Json(&spec.life)).bind(grantees).bind(spec.next_due(next.created_at)).bind(Json(&claim));
    update
        .bind(Json(resources::largest(held, &claim)))
        .bind(Vec::from_iter(spec.operators.keys().cloned()))
        .execute(&mut *db)
        .await?;
    sync::wake(db, cluster).await
}

pub async fn set_due(db: &mut Db, id: Uuid, due_at: Option<DateTime>) -> Result<()> {
    query("update namespaces set due_at = $2 where id = $1").bind(id).bind(due_at).execute(db).await.map(drop)
}

pub async fn set_phase(db: &mut Db, namespace: &Namespace, phase: Phase) -> Result<()> {
    let sql = "update namespaces set phase = $2, gone_at = case when $2 = 'gone' then now() end,
        generation = generation + 1, retry_at = '-infinity' where id = $1";
    query(sql).bind(namespace.id).bind(phase).execute(&mut *db).await?;
    sync::wake(db, &namespace.cluster).await
}
