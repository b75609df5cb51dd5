//! Installing, upgrading and removing an operator, as requests do, and what is installed.

use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::{
    access::{Caller, Scope},
    app::{App, Paging, namespaces},
    domain::{
        DateTime,
        adoption::Survey,
        bundles::Offer,
        catalogue::{self, Answer, Installed, WatchSetting},
        clusters::Cluster,
        listed,
        names::{ClusterName, NamespaceName, OperatorName, UserName},
        requests::{Ask, Draft, Effect, Proposal},
    },
    error::{Error, Result},
    store::{
        self, Db,
        installations::{self, Installation},
        namespaces::{Namespace, NamespaceFilter},
    },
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
    let Installation { cluster, operator, wanted, watched, to_watch, answers, checked_at, due_at, error, .. } = record;
    let state = match (&wanted, &error) {
        (_, Some(_)) => InstallationState::Failed,
        (None, _) => InstallationState::Deleting,
        _ if due_at.is_some() || watched != to_watch => InstallationState::Applying,
        _ => InstallationState::Ready,
    };
    let watches = wanted.iter().flat_map(|it| it.about.watches_for(&to_watch)).collect();
    let (version, rbac_only) = (wanted.as_ref().map(|it| it.version), wanted.is_some_and(|it| it.rbac_only));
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
    let plain =
        |view| InstallationView { error: None, granted: Vec::new(), watches: Vec::new(), answers: Vec::new(), ..view };
    Ok(found.map(|view| if caller.oversees() { view } else { plain(view) }).collect())
}

pub async fn installation(
    app: &App,
    caller: &Caller,
    cluster: &ClusterName,
    name: &OperatorName,
) -> Result<InstallationView> {
    caller.must_oversee()?;
    installations::get(&mut *app.db().await?, cluster, name).await?.map(view).ok_or(Error::NotFound("installation"))
}

/// Puts back what is missing, and repeats the access reviews.
pub async fn recheck(app: &App, caller: &Caller, cluster: &ClusterName, name: &OperatorName) -> Result<()> {
    caller.must_be_admin()?;
    installation(app, caller, cluster, name).await?;
    Ok(installations::make_due(&mut *app.db().await?, cluster, name).await?)
}

pub(super) async fn granted(db: &mut Db, cluster: &ClusterName, name: &OperatorName) -> Result<Vec<Namespace>> {
    let filter =
        NamespaceFilter { cluster: Some(cluster.clone()), operator: Some(name.clone()), ..NamespaceFilter::default() };
    Ok(store::namespaces::list(db, Scope::SYSTEM, &filter, &Paging::all()).await?.items)
}

/// What granting an operator in `namespace` would bind, and what its approver should know.
pub(in crate::app) async fn offer_for(
    db: &mut Db,
    cluster: &ClusterName,
    namespace: &NamespaceName,
    name: &OperatorName,
) -> Result<(Offer, Vec<String>)> {
    let installed = installations::get(db, cluster, name).await?.and_then(|record| record.wanted);
    let refused = |why: String| Error::invalid("operator", why);
    let Installed { about, rbac_only, .. } = installed
        .ok_or_else(|| refused(format!("{name} is not installed on {cluster}. An admin can request that.")))?;
    if about.serves_one() && granted(db, cluster, name).await?.iter().any(|other| other.name != *namespace) {
        return Err(refused(format!("{name} can watch only one namespace, and already serves another.")));
    }
    let mut warnings: Vec<_> = about.concerns.into_iter().map(|concern| concern.message).collect();
    warnings.extend(
        rbac_only
            .then(|| format!("Leasehold does not deploy {name}. Its team must add {namespace} to its watch list.")),
    );
    Ok((about.offer, warnings))
}

/// For the kinds `install` and `uninstall`.
pub(in crate::app) async fn propose(
    db: &mut Db,
    draft: &Draft,
    cluster: &Cluster,
    survey: Option<&Survey>,
) -> Result<Proposal> {
    let (name, ask) = match &draft.ask {
        Ask::Install(ask) => (&ask.operator, Some(ask)),
        Ask::Uninstall(ask) => (&ask.operator, None),
        _ => return Err(Error::invalid("kind", "This kind installs nothing.")),
    };
    let refused = |why: String| Error::invalid("operator", why);
    let before = installations::get(db, &cluster.name, name).await?.and_then(|record| record.wanted);
    let serves = granted(db, &cluster.name, name).await?;
    let (mut after, mut uploaded_at) = (None, None);
    if let Some(ask) = ask {
        let edition = store::operators::get(db, name, ask.version).await?;
        let edition = edition.ok_or_else(|| refused(format!("The catalogue has no such version of {name}.")))?;
        for home in &edition.about.offer.namespaces {
            if let Some(held) = store::namespaces::get(db, Scope::SYSTEM, &cluster.name, home).await? {
                return Err(refused(format!(
                    "It runs in {home}, which is tenant {}'s: they would hold its rights.",
                    held.tenant
                )));
            }
        }
        if edition.about.serves_one() && serves.len() > 1 {
            return Err(refused(format!("This version watches only one namespace, and {} are granted.", serves.len())));
        }
        let takes_over = survey.map(|survey| survey.contents.clone()).unwrap_or_default();
        let (kubernetes, about) = (cluster.capabilities.version.clone(), edition.about);
        after = Some(Installed { version: edition.version, rbac_only: ask.rbac_only, kubernetes, takes_over, about });
        uploaded_at = Some(edition.uploaded_at);
    } else if before.is_none() {
        return Err(refused(format!("{name} is not installed on {}.", cluster.name)));
    } else if !serves.is_empty() {
        return Err(refused(format!(
            "It is still granted in {}. Revoke it there first.",
            listed(serves.iter().map(|it| &it.name))
        )));
    }
    let mut sides = Vec::new();
    for side in [&before, &after] {
        sides.push(match side {
            Some(installed) => Some((installed, store::operators::analysis(db, name, installed.version).await?)),
            None => None,
        });
    }
    let side = |index: usize| sides[index].as_ref().map(|(installed, analysis)| (*installed, analysis));
    let mut terms = catalogue::install_terms(name, &cluster.name, side(0), side(1));
    terms.warnings.extend(survey.iter().flat_map(|survey| survey.refused.clone()));
    terms.sign(draft, json!([after, uploaded_at]));
    Ok(Proposal {
        idle: before == after,
        terms,
        effect: Effect::Installation { operator: name.clone(), wanted: after.map(Box::new) },
    })
}

/// Returns the installation's new revision. To be called under the lock of all tenants.
pub(in crate::app) async fn enact(
    db: &mut Db,
    cluster: &ClusterName,
    name: &OperatorName,
    wanted: Option<&Installed>,
    actor: &UserName,
) -> Result<i32> {
    for namespace in granted(db, cluster, name).await? {
        let cause = format!("The operator {name} changed");
        let follow = |spec: &mut crate::domain::bundles::Spec| {
            spec.operators
                .get_mut(name)
                .zip(wanted)
                .into_iter()
                .for_each(|(grant, it)| grant.offer = it.about.offer.clone());
        };
        namespaces::amend(db, &namespace, actor, &cause, follow).await?;
    }
    Ok(installations::want(db, cluster, name, wanted).await?)
}
