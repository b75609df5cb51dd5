//! Namespaces and their revisions, as callers see them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use utoipa::ToSchema;

use super::{Address, NamespaceFilter, RevisionSummary, find};
use crate::{
    access::Caller,
    app::{App, Page, Paging},
    cluster::kinds,
    domain::{
        DateTime,
        admission::Enforcement,
        bundles::{self, ChangeSet, Control, Extra, Grant, Life, OperatorGrant, Origin, Spec},
        people::subject::Subject,
        quota::{
            budget::{self, Meter},
            quantity::Quantity,
            resources::Resources,
        },
        requests::RequestId,
        tenancy::adoption::Survey,
        values::{
            labels::Labels,
            names::{
                ClusterName, NamespaceName, OperatorName, ProfileName, RoleName, TenantName,
                UserName, page_of,
            },
        },
    },
    error::{Error, Result},
    store::{
        self, Db,
        namespaces::{Namespace, Phase},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum NamespaceState {
    /// Its latest revision is not on the cluster yet.
    Applying,
    Ready,
    /// The cluster refuses its latest revision.
    Failed,
    Frozen,
    /// An admin has paused it. Access is still taken away, and nothing else is written.
    Paused,
    Deleting,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct NamespaceSummary {
    pub cluster: ClusterName,
    pub name: NamespaceName,
    pub tenant: TenantName,
    pub state: NamespaceState,
    /// Why it is not in sync, or what blocks its deletion, in the API server's words.
    pub error: Option<String>,
    pub paused_by: Option<UserName>,
    /// Something keeps undoing Leasehold's repairs, so they are slowed.
    pub contested: bool,
    pub revision: i32,
    pub applied_revision: i32,
    pub profile: ProfileName,
    pub profile_revision: i32,
    #[serde(flatten)]
    pub life: Life,
    /// Use against quota, as the cluster last reported it.
    pub usage: Vec<Meter>,
    pub created_at: DateTime,
}

impl NamespaceSummary {
    pub fn path(&self) -> String {
        page_of(&self.cluster, &self.name)
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct GrantView {
    pub subject: Subject,
    pub role: RoleName,
    pub origin: Origin,
    /// The request that made it, by which it is revoked.
    pub request: Option<RequestId>,
    pub approvers: Vec<UserName>,
    pub ends_at: Option<DateTime>,
    /// For a `permission`: its rules.
    pub extra: Option<Extra>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct GuardrailView {
    pub name: String,
    pub enforcement: Enforcement,
    /// The end of its exception.
    pub lifted_until: Option<DateTime>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct NamespaceView {
    #[serde(flatten)]
    pub summary: NamespaceSummary,
    /// The approved quota. Empty while it is only observed.
    #[schema(value_type = HashMap<String, Quantity>)]
    pub quota: Resources,
    /// What it takes of its tenant's budget.
    #[schema(value_type = HashMap<String, Quantity>)]
    pub charged: Resources,
    #[schema(value_type = HashMap<String, String>)]
    pub labels: Labels,
    pub controls: BTreeSet<Control>,
    pub grants: Vec<GrantView>,
    #[schema(value_type = HashMap<String, OperatorGrant>)]
    pub operators: BTreeMap<OperatorName, OperatorGrant>,
    pub guardrails: Vec<GuardrailView>,
    /// The latest revision of its profile.
    pub latest_profile_revision: i32,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct RevisionView {
    #[serde(flatten)]
    pub summary: RevisionSummary,
    /// Against the revision before.
    pub details: Vec<String>,
    pub changes: ChangeSet,
    pub yaml: String,
}

impl From<Namespace> for NamespaceSummary {
    fn from(namespace: Namespace) -> Self {
        let state = match &namespace {
            Namespace { paused_by: Some(_), .. } => NamespaceState::Paused,
            Namespace { phase: Phase::Deleting, .. } => NamespaceState::Deleting,
            Namespace { refused: true, .. } => NamespaceState::Failed,
            behind if behind.applied_revision < behind.revision || behind.error.is_some() => {
                NamespaceState::Applying
            }
            still if still.life.frozen() => NamespaceState::Frozen,
            _ => NamespaceState::Ready,
        };
        let seen = budget::combined(&namespace.quotas);
        let Namespace {
            cluster,
            name,
            tenant,
            error,
            revision,
            applied_revision,
            profile,
            profile_revision,
            life,
            created_at,
            paused_by,
            contested_until,
            ..
        } = namespace;
        let usage = budget::meters(&seen.hard, &seen.used);
        Self {
            cluster,
            name,
            tenant,
            state,
            error: error.filter(|_| paused_by.is_none()),
            paused_by,
            contested: contested_until.is_some_and(|until| until > chrono::Utc::now()),
            revision,
            applied_revision,
            profile,
            profile_revision,
            life,
            usage,
            created_at,
        }
    }
}

pub async fn list(
    app: &App,
    caller: &Caller,
    filter: &NamespaceFilter,
    paging: &Paging,
) -> Result<Page<NamespaceSummary>> {
    Ok(store::namespaces::list(&mut *app.db().await?, caller.scope(), filter, paging)
        .await?
        .map(Into::into))
}

/// A few of the caller's namespaces, with those that are out of sync or paused first.
pub(crate) async fn glance(app: &App, caller: &Caller, few: i64) -> Result<Page<NamespaceSummary>> {
    let db = &mut *app.db().await?;
    let mut shown = store::fleet::unready(db, caller.scope(), few).await?;
    let all = NamespaceFilter::default();
    let Page { mut items, next } =
        store::namespaces::list(db, caller.scope(), &all, &Paging::first(few)).await?;
    items.retain(|namespace| shown.iter().all(|unready| unready.id != namespace.id));
    shown.extend(items);
    shown.truncate(few as usize);
    Ok(Page { items: shown, next }.map(Into::into))
}

/// The namespaces that the caller can see, as `cluster/name`, for a form's choices.
pub async fn labels(app: &App, caller: &Caller) -> Result<Vec<String>> {
    Ok(store::namespaces::labels(&mut *app.db().await?, caller.scope()).await?)
}

/// What requests gave the caller in the first `limit` namespaces, other tenants' included.
pub async fn granted(app: &App, caller: &Caller, limit: i64) -> Result<Vec<(Address, GrantView)>> {
    let (hats, mut found) = (caller.scope().hats(), Vec::new());
    for (cluster, namespace, grants) in
        store::namespaces::requested_for(&mut *app.db().await?, hats, limit).await?
    {
        let own = grants
            .0
            .into_iter()
            .filter(|grant| grant.origin == Origin::Request && hats.contains(&grant.subject.hat()));
        let at = Address { cluster, namespace };
        found.extend(own.map(|grant| (at.clone(), grant_view(grant))));
    }
    Ok(found)
}

fn grant_view(
    Grant { subject, role, origin, request, approvers, ends_at, extra, .. }: Grant,
) -> GrantView {
    GrantView { subject, role, origin, request, approvers, ends_at, extra }
}

pub async fn get(app: &App, caller: &Caller, at: &Address) -> Result<NamespaceView> {
    let db = &mut *app.db().await?;
    let namespace = find(db, caller.scope(), at).await?;
    let spec = store::revisions::current(db, &namespace).await?.spec;
    view(db, namespace, spec).await
}

pub(super) async fn view(db: &mut Db, namespace: Namespace, spec: Spec) -> Result<NamespaceView> {
    let latest = store::profiles::latest(db, &namespace.profile).await?;
    let guardrail = |(name, enforcement): (&str, _)| {
        let exception =
            spec.guarding.exceptions.iter().find(|exception| exception.guardrail.as_str() == name);
        GuardrailView {
            name: name.into(),
            enforcement,
            lifted_until: exception.map(|exception| exception.ends_at),
        }
    };
    Ok(NamespaceView {
        guardrails: spec.guardrails().into_iter().map(guardrail).collect(),
        quota: if spec.has(Control::Quota) { spec.effective_quota() } else { Resources::new() },
        charged: namespace.charge(),
        labels: spec.labels,
        controls: spec.controls,
        operators: spec.operators,
        grants: spec.grants.into_iter().map(grant_view).collect(),
        latest_profile_revision: latest
            .map_or(namespace.profile_revision, |profile| profile.revision),
        summary: namespace.into(),
    })
}

/// How a namespace left Leasehold.
pub(crate) struct Departure {
    pub at: DateTime,
    /// Otherwise it was let go, or went missing.
    pub deleted: bool,
}

pub(crate) async fn departure(app: &App, caller: &Caller, at: &Address) -> Result<Departure> {
    let db = &mut *app.db().await?;
    let former =
        store::effects::former_namespace(db, caller.scope(), &at.cluster, &at.namespace).await?;
    let departure = former
        .and_then(|former| Some(Departure { at: former.gone_at?, deleted: former.was_deleted() }));
    departure.ok_or(Error::NotFound("namespace"))
}

pub async fn history(
    app: &App,
    caller: &Caller,
    at: &Address,
    paging: &Paging,
) -> Result<Page<RevisionSummary>> {
    let db = &mut *app.db().await?;
    let namespace = find(db, caller.scope(), at).await?;
    store::revisions::history(db, &namespace, paging).await
}

pub async fn revision(
    app: &App,
    caller: &Caller,
    at: &Address,
    number: i32,
) -> Result<RevisionView> {
    let db = &mut *app.db().await?;
    let namespace = find(db, caller.scope(), at).await?;
    let revision =
        store::revisions::get(db, &namespace, number).await?.ok_or(Error::NotFound("revision"))?;
    let before =
        store::revisions::get(db, &namespace, number - 1).await?.map(|before| before.bundle);
    let (changes, yaml) =
        (ChangeSet::between(&before.unwrap_or_default(), &revision.bundle), revision.to_yaml());
    let bundles::Revision { cause, request, actor, created_at, .. } = revision;
    let summary = RevisionSummary { number, cause, request, actor, created_at };
    Ok(RevisionView { summary, details: bundles::describe(&changes), changes, yaml })
}

/// What the namespace holds right now, and what its profile would refuse.
pub async fn survey(app: &App, caller: &Caller, at: &Address) -> Result<Survey> {
    let (spec, cluster) = {
        let db = &mut *app.db().await?;
        let namespace = find(db, caller.scope(), at).await?;
        (
            store::revisions::current(db, &namespace).await?.spec,
            crate::app::clusters::find(db, &at.cluster).await?,
        )
    };
    let client = app.client(&at.cluster).await?;
    let live = client.get(kinds::NAMESPACE, "", &at.namespace).await?;
    let live = live.ok_or_else(|| Error::conflict("The namespace is not on the cluster yet."))?;
    Box::pin(crate::app::restarts::survey(app, &client, &cluster, &spec, &live)).await
}
