//! Where operators are installed, and how each installation is doing.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    access::Caller,
    app::App,
    domain::{
        DateTime,
        operators::catalogue::{Answer, WatchSetting},
        values::names::{ClusterName, OperatorName},
    },
    error::{Error, Result},
    store::installations::{self, Installation},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum InstallationState {
    Applying,
    Ready,
    Failed,
    Deleting,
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

fn view(record: Installation) -> InstallationView {
    let Installation {
        cluster,
        operator,
        wanted,
        watched,
        to_watch,
        answers,
        checked_at,
        due_at,
        error,
        ..
    } = record;
    let state = match (&wanted, &error) {
        (_, Some(_)) => InstallationState::Failed,
        (None, _) => InstallationState::Deleting,
        _ if due_at.is_some() || watched != to_watch => InstallationState::Applying,
        _ => InstallationState::Ready,
    };
    let watches = wanted.iter().flat_map(|it| it.about.watches_for(&to_watch)).collect();
    let (version, rbac_only) =
        (wanted.as_ref().map(|it| it.version), wanted.is_some_and(|it| it.rbac_only));
    InstallationView {
        cluster,
        operator,
        state,
        error,
        version,
        rbac_only,
        granted: to_watch,
        watches,
        answers,
        checked_at,
    }
}

/// Where each operator is installed. Only those who oversee see whom it serves.
pub async fn installations(app: &App, caller: &Caller) -> Result<Vec<InstallationView>> {
    let found = installations::list(&mut *app.db().await?, None, None).await?.into_iter().map(view);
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
    caller.must_oversee()?;
    installations::get(&mut *app.db().await?, cluster, name)
        .await?
        .map(view)
        .ok_or(Error::NotFound("installation"))
}

/// Puts back what is missing, and repeats the access reviews.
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
