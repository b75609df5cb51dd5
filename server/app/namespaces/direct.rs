//! Changes that only take access away or keep data safe, and so need no request.

use chrono::Utc;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Address, NamespaceFilter, find, links};
use crate::{
    access::{Caller, Scope},
    app::{App, Paging, clusters, requests, tenants},
    domain::{
        bundles::{Occasion, Origin, Revision, Spec, role_in_words},
        people::subject::Subject,
        requests::{Kind, RequestId},
        values::names::{GuardrailName, OperatorName, TenantName, UserName},
    },
    error::{Error, Result},
    store::{
        self, Db, audit,
        namespaces::{Namespace, Phase},
        requests::RequestFilter,
    },
};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Protection {
    pub protected: bool,
}

/// Stores `spec` as the next revision, if it differs. To be called under the tenant's lock.
pub(super) async fn revise(
    db: &mut Db,
    namespace: &Namespace,
    current: &Revision,
    spec: Spec,
    occasion: Occasion<'_>,
) -> Result<()> {
    if spec != current.spec {
        let bundle = current.bundle.revised(&current.spec, &spec);
        store::namespaces::revise(
            db,
            namespace,
            &Revision::following(Some(current), spec, bundle, occasion),
        )
        .await?;
    }
    Ok(())
}

/// Reads a namespace under its tenant's lock, also when it has just been moved to another.
pub(super) async fn locked(db: &mut Db, scope: &Scope, at: &Address) -> Result<Namespace> {
    let mut tenant = find(db, scope, at).await?.tenant;
    loop {
        store::locks::tenants(db, &[&tenant]).await?;
        match find(db, scope, at).await? {
            namespace if namespace.tenant == tenant => return Ok(namespace),
            moved => tenant = moved.tenant,
        }
    }
}

/// An owner's or admin's change. `change` returns it in words.
async fn govern(
    app: &App,
    caller: &Caller,
    at: &Address,
    action: &str,
    change: impl FnOnce(&mut Spec) -> Result<String>,
) -> Result<()> {
    let mut tx = app.begin().await?;
    let namespace = locked(&mut tx, caller.scope(), at).await?;
    caller.must_govern(&namespace.tenant)?;
    if namespace.phase != Phase::Active {
        return Err(Error::conflict("Its grace period is over, and it is being deleted."));
    }
    let current = store::revisions::current(&mut tx, &namespace).await?;
    let mut spec = current.spec.clone();
    let cause = change(&mut spec)?;
    let record = audit::record(caller.name(), action, namespace.label()).tenant(&namespace.tenant);
    record.after(&cause).write(&mut tx).await?;
    revise(&mut tx, &namespace, &current, spec, Occasion::direct(cause, caller.name(), Utc::now()))
        .await?;
    tx.commit().await?;
    requests::refresh(app, requests::about(&namespace)).await;
    Ok(())
}

/// Ends the grant or the connection that a request made.
pub async fn revoke(app: &App, caller: &Caller, at: &Address, request: RequestId) -> Result<()> {
    let namespace = find(&mut *app.db().await?, caller.scope(), at).await?;
    let spec = store::revisions::current(&mut *app.db().await?, &namespace).await?.spec;
    if let Some(connection) = spec.connections.iter().find(|it| it.request == Some(request)) {
        return Box::pin(links::disconnect(app, caller, at, connection)).await;
    }
    let revoke = |spec: &mut Spec| {
        let grant = spec
            .revoke(|grant| grant.request == Some(request))
            .pop()
            .ok_or(Error::NotFound("grant"))?;
        Ok(format!("Revoked {} from {}", role_in_words(&grant.role), grant.subject))
    };
    govern(app, caller, at, "grant.revoked", revoke).await
}

/// The operator stops watching the namespace, and is then unbound. Its custom resources stay, and
/// the owners can still list and delete them.
pub async fn revoke_operator(
    app: &App,
    caller: &Caller,
    at: &Address,
    operator: &OperatorName,
) -> Result<()> {
    let installation =
        store::installations::get(&mut *app.db().await?, &at.cluster, operator).await?;
    let installed = installation.and_then(|installation| installation.wanted);
    let clean_up = installed.map(|installed| installed.about.clean_up_rules()).unwrap_or_default();
    let revoke = |spec: &mut Spec| {
        let revoked =
            spec.revoke_operator(operator).ok_or(Error::NotFound("operator in this namespace"))?;
        spec.leave_to_owners(&revoked, clean_up);
        Ok(format!("Revoked the operator {operator}"))
    };
    govern(app, caller, at, "operator.revoked", revoke).await?;
    // Its removal, or its grant to another namespace, may have waited for this.
    for kind in [Kind::Install, Kind::Uninstall, Kind::Operator] {
        let cluster = Some(at.cluster.clone());
        let waiting = RequestFilter { kind: Some(kind), cluster, ..RequestFilter::default() };
        requests::refresh(app, waiting).await;
    }
    Ok(())
}

pub async fn end_exception(
    app: &App,
    caller: &Caller,
    at: &Address,
    guardrail: &GuardrailName,
) -> Result<()> {
    let end = |spec: &mut Spec| {
        spec.guarding
            .end(|exception| exception.guardrail == *guardrail)
            .pop()
            .ok_or(Error::NotFound("exception"))?;
        Ok(format!("Ended the exception from {guardrail}"))
    };
    govern(app, caller, at, "exception.revoked", end).await
}

pub async fn protect(
    app: &App,
    caller: &Caller,
    at: &Address,
    Protection { protected }: Protection,
) -> Result<()> {
    let protect = |spec: &mut Spec| {
        if spec.life.deletes_at.is_some() {
            return Err(Error::conflict("It is already released. Restore it first."));
        }
        if protected && spec.life.ephemeral.is_some() {
            return Err(Error::conflict("It is ephemeral, so it cannot be protected."));
        }
        spec.life.protected = protected;
        Ok(if protected { "Protected from release" } else { "No longer protected from release" }
            .into())
    };
    govern(app, caller, at, "namespace.protection_changed", protect).await
}

/// Calls off a release during its grace period. A namespace whose end has passed stays frozen until
/// it is extended.
pub async fn restore(app: &App, caller: &Caller, at: &Address) -> Result<()> {
    let restore = |spec: &mut Spec| match spec.life.deletes_at.take() {
        Some(_) => Ok("Restored: its release is called off".into()),
        None => Err(Error::conflict(
            "It has not been released. A namespace past its end is thawed by an extend request.",
        )),
    };
    govern(app, caller, at, "namespace.restored", restore).await
}

/// Brings the bindings of a tenant's namespaces in line with its people, and ends every grant of
/// `leavers` there.
pub(in crate::app) async fn follow_team(
    db: &mut Db,
    name: &TenantName,
    leavers: &[Subject],
    actor: &UserName,
    cause: &str,
) -> Result<()> {
    let tenant = tenants::find(db, Scope::SYSTEM, name).await?;
    let names: Vec<_> = leavers.iter().map(|leaver| leaver.name.clone()).collect();
    let mut accounts = store::users::named(db, &names).await?;
    accounts.retain(|account| account.disabled);
    let disabled: Vec<_> = accounts.iter().map(|account| Subject::user(&account.name)).collect();
    let filter = NamespaceFilter { tenant: Some(name.clone()), ..NamespaceFilter::default() };
    for namespace in
        store::namespaces::list(db, Scope::SYSTEM, &filter, &Paging::all()).await?.items
    {
        let settings = clusters::find(db, &namespace.cluster).await?.settings;
        let follow = |spec: &mut Spec| {
            // A profile's grant does not come from membership, so it ends only with the account.
            spec.revoke(|grant| match grant.origin {
                Origin::Profile => disabled.contains(&grant.subject),
                _ => leavers.contains(&grant.subject),
            });
            spec.follow_team(&tenant, &settings);
        };
        amend(db, &namespace, actor, cause, follow).await?;
    }
    Ok(())
}

/// Carries a change that was decided elsewhere into a namespace. To be called under its tenant's
/// lock.
pub(in crate::app) async fn amend(
    db: &mut Db,
    namespace: &Namespace,
    actor: &UserName,
    cause: &str,
    change: impl FnOnce(&mut Spec),
) -> Result<()> {
    let current = store::revisions::current(db, namespace).await?;
    let mut spec = current.spec.clone();
    change(&mut spec);
    revise(db, namespace, &current, spec, Occasion::direct(cause, actor, Utc::now())).await
}
