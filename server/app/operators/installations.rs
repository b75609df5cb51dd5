//! Where operators are installed, and how each installation is doing.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    access::Caller,
    app::App,
    domain::{
        DateTime,
        bundles::Drift,
        listed,
        operators::catalogue::{Answer, WatchSetting},
        values::names::{ClusterName, OperatorName, UserName},
    },
    error::{Error, Result},
    store::installations::{self, Tracked},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum InstallationState {
    /// A change is on its way, or its objects were not compared within the last minute.
    Applying,
    /// Its objects are as approved, and its pods are ready.
    Ready,
    /// The cluster refuses it, or its objects differ from what was approved.
    Failed,
    Deleting,
    /// Its objects are as approved, but not all of its pods are ready.
    Starting,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct InstallationView {
    pub cluster: ClusterName,
    pub operator: OperatorName,
    pub state: InstallationState,
    /// Why it is not in sync, in the API server's words.
    pub error: Option<String>,
    /// Null while it is being removed.
    pub version: Option<i32>,
    pub rbac_only: bool,
    /// The namespaces in which it is bound.
    pub granted: Vec<String>,
    /// What Leasehold has set, or with `rbac_only` what its team must set.
    pub watches: Vec<WatchSetting>,
    /// The access reviews after the last apply.
    pub answers: Vec<Answer>,
    pub checked_at: Option<DateTime>,
}

/// An installation, with how its objects stand on the cluster.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct InstallationDetail {
    #[serde(flatten)]
    pub view: InstallationView,
    /// The admin who has paused its repairs.
    pub paused_by: Option<UserName>,
    /// It has edits from before Leasehold repaired operators. They stay until an admin pauses or
    /// resumes it.
    pub awaits_decision: bool,
    /// What differs from the approved objects, and has not been put back.
    pub differences: Vec<Drift>,
    /// When its objects were last compared with the cluster's.
    pub compared_at: Option<DateTime>,
    /// That was over a minute ago, or its cluster is down or paused.
    pub stale: bool,
    /// Something keeps undoing Leasehold's repairs, so they are slowed.
    pub contested: bool,
    /// Its workloads whose pods are not all ready.
    pub unready: Vec<String>,
}

fn state(tracked: &Tracked) -> InstallationState {
    let record = &tracked.record;
    if record.error.is_some() {
        return InstallationState::Failed;
    }
    if record.wanted.is_none() {
        return InstallationState::Deleting;
    }
    if record.due_at.is_some() || record.watched != record.to_watch || tracked.stale {
        return InstallationState::Applying;
    }
    if !tracked.differences.is_empty() {
        return InstallationState::Failed;
    }
    if tracked.unready.is_empty() { InstallationState::Ready } else { InstallationState::Starting }
}

fn detail(tracked: Tracked) -> InstallationDetail {
    let state = state(&tracked);
    let Tracked {
        record,
        paused_by,
        inherited,
        differences,
        compared_at,
        stale,
        contested,
        unready,
        ..
    } = tracked;
    let mut error = record.error;
    if error.is_none() && state == InstallationState::Failed {
        let objects = listed(differences.iter().map(|drift| &drift.object));
        error = Some(format!("These differ from what was approved: {objects}."));
    }
    let wanted = record.wanted.as_ref();
    let view = InstallationView {
        cluster: record.cluster,
        operator: record.operator,
        state,
        error,
        version: wanted.map(|wanted| wanted.version),
        rbac_only: wanted.is_some_and(|wanted| wanted.rbac_only),
        watches: wanted
            .map(|wanted| wanted.about.watches_for(&record.to_watch))
            .unwrap_or_default(),
        granted: record.to_watch,
        answers: record.answers,
        checked_at: record.checked_at,
    };
    let awaits_decision = inherited && !differences.is_empty();
    InstallationDetail {
        view,
        paused_by,
        awaits_decision,
        differences,
        compared_at,
        stale,
        contested,
        unready,
    }
}

/// Where each operator is installed. Only those who oversee see whom it serves.
pub async fn installations(app: &App, caller: &Caller) -> Result<Vec<InstallationView>> {
    let tracked = installations::list_tracked(&mut *app.db().await?, None, None).await?;
    let found = tracked.into_iter().map(|tracked| detail(tracked).view);
    let plain = |view| InstallationView {
        error: None,
        granted: Vec::new(),
        watches: Vec::new(),
        answers: Vec::new(),
        ..view
    };
    Ok(found.map(|view| if caller.oversees() { view } else { plain(view) }).collect())
}

pub async fn installation(
    app: &App,
    caller: &Caller,
    cluster: &ClusterName,
    name: &OperatorName,
) -> Result<InstallationView> {
    Ok(installation_detail(app, caller, cluster, name).await?.view)
}

pub(crate) async fn installation_detail(
    app: &App,
    caller: &Caller,
    cluster: &ClusterName,
    name: &OperatorName,
) -> Result<InstallationDetail> {
    caller.must_oversee()?;
    let tracked = installations::get_tracked(&mut *app.db().await?, cluster, name).await?;
    tracked.map(detail).ok_or(Error::NotFound("installation"))
}

/// Compares its objects at once, and repeats the access reviews.
pub async fn recheck(
    app: &App,
    caller: &Caller,
    cluster: &ClusterName,
    name: &OperatorName,
) -> Result<()> {
    caller.must_be_admin()?;
    installation(app, caller, cluster, name).await?;
    Ok(installations::make_due(&mut *app.db().await?, cluster, name).await?)
}
