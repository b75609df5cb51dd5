//! What requests do to operators: grant one, and install, upgrade or remove it.

use super::granted;
use crate::{
    access::Scope,
    app::namespaces,
    domain::{
        bundles::{Offer, Spec},
        clusters::Cluster,
        listed,
        operators::catalogue::{self, Installed},
        requests::{InstallAsk, InstallChange},
        tenancy::adoption::Survey,
        values::names::{ClusterName, NamespaceName, OperatorName, UserName},
    },
    error::{Error, Result},
    store::{self, Db, installations},
};

/// What granting an operator in `namespace` would bind, and what its approver should know.
pub(in crate::app) async fn offer_for(
    db: &mut Db,
    cluster: &ClusterName,
    namespace: &NamespaceName,
    name: &OperatorName,
) -> Result<(Offer, Vec<String>)> {
    let installed = installations::get(db, cluster, name).await?.and_then(|record| record.wanted);
    let refused = |why: String| Error::invalid("operator", why);
    let Installed { about, rbac_only, .. } = installed.ok_or_else(|| {
        refused(format!("{name} is not installed on {cluster}. An admin can request that."))
    })?;
    if about.serves_one()
        && granted(db, cluster, name).await?.iter().any(|other| other.name != *namespace)
    {
        return Err(refused(format!(
            "{name} can watch only one namespace, and already serves another."
        )));
    }
    let mut warnings: Vec<_> = about.concerns.into_iter().map(|concern| concern.message).collect();
    warnings.extend(rbac_only.then(|| {
        format!(
            "Leasehold does not deploy {name}. Its team must add {namespace} to its watch list."
        )
    }));
    Ok((about.offer, warnings))
}

/// What installing the operator as `ask` says would change. Without `ask`, it is removed.
pub(in crate::app) async fn install_change(
    db: &mut Db,
    cluster: &Cluster,
    name: &OperatorName,
    ask: Option<&InstallAsk>,
    survey: Option<&Survey>,
) -> Result<InstallChange> {
    let refused = |why: String| Error::invalid("operator", why);
    let before =
        installations::get(db, &cluster.name, name).await?.and_then(|record| record.wanted);
    let serves = granted(db, &cluster.name, name).await?;
    let (mut after, mut uploaded_at) = (None, None);
    if let Some(ask) = ask {
        let edition = store::operators::get(db, name, ask.version).await?;
        let edition = edition
            .ok_or_else(|| refused(format!("The catalogue has no such version of {name}.")))?;
        for home in &edition.about.offer.namespaces {
            if let Some(held) =
                store::namespaces::get(db, Scope::SYSTEM, &cluster.name, home).await?
            {
                return Err(refused(format!(
                    "It runs in {home}, which is tenant {}'s: they would hold its rights.",
                    held.tenant
                )));
            }
        }
        if edition.about.serves_one() && serves.len() > 1 {
            return Err(refused(format!(
                "This version watches only one namespace, and {} are granted.",
                serves.len()
            )));
        }
        let takes_over = survey.map(|survey| survey.contents.clone()).unwrap_or_default();
        let (kubernetes, about) = (cluster.capabilities.version.clone(), edition.about);
        after = Some(Installed {
            version: edition.version,
            rbac_only: ask.rbac_only,
            kubernetes,
            takes_over,
            about,
        });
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
            Some(installed) => {
                Some((installed, store::operators::analysis(db, name, installed.version).await?))
            }
            None => None,
        });
    }
    let side =
        |index: usize| sides[index].as_ref().map(|(installed, analysis)| (*installed, analysis));
    let mut terms = catalogue::install_terms(name, &cluster.name, side(0), side(1));
    terms.warnings.extend(survey.iter().flat_map(|survey| survey.refused.clone()));
    Ok(InstallChange { terms, idle: before == after, wanted: after, uploaded_at })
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
        let follow = |spec: &mut Spec| {
            if let Some((grant, wanted)) = spec.operators.get_mut(name).zip(wanted) {
                grant.offer = wanted.about.offer.clone();
            }
        };
        namespaces::amend(db, &namespace, actor, &cause, follow).await?;
    }
    Ok(installations::want(db, cluster, name, wanted).await?)
}
