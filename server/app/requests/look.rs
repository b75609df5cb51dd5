//! Who may ask for what, and what the cluster has to say about it. All of it happens before any
//! transaction.

use std::time::Duration;

use serde_json::Value;

use super::propose;
use crate::{
    access::{Caller, Scope},
    app::{App, operators, tenants},
    cluster::kinds,
    domain::{
        requests::{Ask, Draft, Kind},
        tenancy::adoption::{self, Survey},
        values::labels,
    },
    error::{Error, Result},
    store::{self, Db},
};

/// A cluster that is down must not hold up a request. Applying checks again.
const GLANCE: Duration = Duration::from_secs(3);

pub async fn authorise(db: &mut Db, caller: &Caller, draft: &Draft) -> Result<()> {
    if draft.kind() == Kind::Tenant {
        let limited =
            caller.user.automation_for.is_some() || (caller.user.auditor && !caller.is_admin());
        return if limited {
            Err(Error::forbidden("Auditors and automation accounts cannot ask for a tenant."))
        } else {
            Ok(())
        };
    }
    if draft.kind().installs() {
        return caller.must_be_admin();
    }
    tenants::find(db, caller.scope(), &draft.tenant).await?;
    match &draft.ask {
        // An owner could otherwise look into any namespace, or be handed one by a lax workflow.
        Ask::Adopt(_) => caller.must_be_admin(),
        Ask::Transfer(transfer) => {
            caller.must_govern(&draft.tenant)?;
            let both = "A transfer spends the other tenant's budget, so its author must own both \
                        tenants or be an admin.";
            caller.must_govern(&transfer.to).map_err(|_| Error::forbidden(both))
        }
        Ask::Release(_) => caller.must_govern(&draft.tenant),
        _ => caller.must_act_for(&draft.tenant),
    }
}

/// Refuses a name that exists on the cluster, and surveys a namespace where its approver should see
/// what it holds.
pub async fn look(app: &App, draft: &Draft) -> Result<Option<Survey>> {
    if let (Ask::Install(ask), Some(cluster)) = (&draft.ask, &draft.cluster) {
        propose::propose(&mut *app.db().await?, draft, None, None).await?;
        return operators::survey(app, cluster, ask).await.map(Some);
    }
    let Some((cluster, name)) = draft.place() else { return Ok(None) };
    if !matches!(draft.kind(), Kind::Namespace | Kind::Adopt | Kind::Release | Kind::Rollout) {
        return Ok(None);
    }
    let worked = propose::propose(&mut *app.db().await?, draft, None, None).await?;
    let down = worked.cluster.as_ref().is_some_and(|cluster| cluster.unreachable.is_some());
    let client = app.client(cluster).await?;
    let live = if draft.kind() == Kind::Adopt {
        Some(adoptable(app, draft, client.get(kinds::NAMESPACE, "", name).await?).await?)
    } else if down {
        None
    } else {
        tokio::time::timeout(GLANCE, client.get(kinds::NAMESPACE, "", name))
            .await
            .ok()
            .and_then(|found| found.ok()?)
    };
    let (Some(live), Some(spec)) = (live, worked.spec()) else { return Ok(None) };
    let quota = spec.effective_quota();
    match draft.kind() {
        Kind::Namespace => Err(Error::taken(
            "namespace",
            format!(
                "{name} already exists on {cluster}. Choose another name, or ask an admin to \
                 adopt it."
            ),
        )),
        Kind::Release => Ok(Some(client.survey(&live, None).await?)),
        _ => Ok(Some(client.survey(&live, Some((&spec.profile.spec, &quota))).await?)),
    }
}

async fn adoptable(app: &App, draft: &Draft, live: Option<Value>) -> Result<Value> {
    let refused = |why: String| Error::invalid("namespace", why);
    let (Some(live), Some(name)) = (live, &draft.namespace) else {
        return Err(refused("There is no such namespace on this cluster.".into()));
    };
    let metadata = &live["metadata"];
    if let Some(why) = adoption::off_limits(
        name,
        &serde_json::from_value(metadata["labels"].clone()).unwrap_or_default(),
    ) {
        return Err(refused(why));
    }
    if metadata["deletionTimestamp"].is_string() {
        return Err(refused(format!("{name} is being deleted.")));
    }
    let stamp = metadata["annotations"][labels::STAMP]
        .as_str()
        .and_then(|stamp| stamp.parse().ok())
        .unwrap_or_default();
    match store::namespaces::by_id(&mut *app.db().await?, Scope::SYSTEM, stamp).await? {
        Some(record) => {
            Err(Error::taken("namespace", format!("It is already managed, as {}.", record.label())))
        }
        None => Ok(live),
    }
}
