//! Ends what joins two namespaces: a connection, or a grant to the other's ServiceAccount.

use super::{Address, amend, find, tell};
use crate::{
    access::{Caller, Scope},
    app::{App, requests},
    domain::{
        bundles::Spec,
        network::Connection,
        notices::notice::Topic,
        values::names::{SYSTEM, UserName},
    },
    error::{Error, Result},
    store::{self, Db, audit, namespaces::Namespace},
};

/// An owner of either end, or an admin, ends it in both.
pub(super) async fn disconnect(
    app: &App,
    caller: &Caller,
    at: &Address,
    connection: &Connection,
) -> Result<()> {
    let mut tx = app.begin().await?;
    let db = &mut *tx;
    store::locks::tenants(db, &[&connection.from.tenant, &connection.to.tenant]).await?;
    let own = find(db, caller.scope(), at).await?;
    caller.must_govern(&own.tenant)?;
    // A transfer since it was read would have ended it.
    if !store::revisions::current(db, &own).await?.spec.connections.contains(connection) {
        return Err(Error::NotFound("connection"));
    }
    let peer = &connection.peer_of(&own.name).namespace;
    let peer = store::namespaces::get(db, Scope::SYSTEM, &at.cluster, peer).await?;
    let cause = format!("Revoked the {connection}");
    for end in [&own].into_iter().chain(&peer) {
        let revoke = |spec: &mut Spec| drop(spec.disconnect(|held| held.repeats(connection)));
        amend(db, end, caller.name(), &cause, revoke).await?;
        let record = audit::record(caller.name(), "connection.revoked", end.label());
        record.tenant(&end.tenant).before(connection).write(db).await?;
    }
    if let Some(peer) = peer.filter(|peer| peer.tenant != own.tenant) {
        let title = format!("{} revoked the {connection}", caller.name());
        tell(db, &peer, Topic::ConnectionEnded, title, "", Vec::new()).await?;
    }
    tx.commit().await?;
    requests::refresh(app, requests::about(&own)).await;
    Ok(())
}

/// Takes from every other namespace what names this one, so that its next holder inherits nothing.
/// `fate` completes a sentence about it.
pub(in crate::app) async fn end_references(
    db: &mut Db,
    namespace: &Namespace,
    fate: &str,
) -> Result<()> {
    let Namespace { cluster, name, .. } = namespace;
    let referrers = locked_referrers(db, namespace).await?;
    let cause = format!("What it had given to {name} ended, because {name} {fate}");
    for referrer in &referrers {
        let forget = |spec: &mut Spec| spec.forget_namespace(name);
        amend(db, referrer, &UserName::system(), &cause, forget).await?;
        let record = audit::record(SYSTEM, "grant.ended", referrer.label());
        record.tenant(&referrer.tenant).after(&cause).write(db).await?;
        if referrer.tenant != namespace.tenant {
            let title = format!("{}: {cause}", referrer.label());
            tell(db, referrer, Topic::ConnectionEnded, title, "", Vec::new()).await?;
        }
    }
    let pending = store::references::requests(db, cluster, name).await?;
    requests::void_later(db, &pending, &format!("It names {name}, which {fate}.")).await
}

/// Reads them under their tenants' locks, and that of the namespace's own.
async fn locked_referrers(db: &mut Db, namespace: &Namespace) -> Result<Vec<Namespace>> {
    let mut locked = Vec::new();
    loop {
        let referrers =
            store::references::namespaces(db, &namespace.cluster, &namespace.name).await?;
        let tenants: Vec<_> = referrers.iter().chain([namespace]).map(|it| &it.tenant).collect();
        if tenants.iter().all(|tenant| locked.contains(*tenant)) {
            return Ok(referrers);
        }
        store::locks::tenants(db, &tenants).await?;
        locked.extend(tenants.into_iter().cloned());
    }
}
