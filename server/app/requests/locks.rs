//! Takes the locks that a request's policy names, and reads the request under them.

use std::collections::BTreeSet;

use crate::{
    access::{Scope, shares::Lease},
    app::{App, Transaction},
    domain::{
        requests::{Locks, RequestId, Target},
        values::names::TenantName,
    },
    error::{Error, Result},
    store::{self, Db, requests::Request},
};

/// A transaction that holds some requests' locks.
pub(super) struct Locked {
    pub tx: Transaction,
    _turn: Lease,
}

impl Locked {
    /// `edited` is what an edit makes of the target, and may need locks of its own.
    pub async fn begin(app: &App, target: Target<'_>, edited: Option<Target<'_>>) -> Result<Self> {
        let turn = app.capacity.turns.wait(target.tenant()).await?;
        let mut tx = app.begin().await?;
        let targets: Vec<_> = [target].into_iter().chain(edited).collect();
        lock(&mut tx, &targets).await?;
        Ok(Self { tx, _turn: turn })
    }

    /// Reads a request under its locks.
    pub async fn with_request(
        app: &App,
        scope: &Scope,
        id: RequestId,
        edited: Option<Target<'_>>,
    ) -> Result<(Self, Request)> {
        let draft = store::requests::draft(&mut *app.db().await?, scope, id).await?;
        let draft = draft.ok_or(Error::NotFound("request"))?;
        let mut locked = Self::begin(app, draft.target()?, edited).await?;
        let request = find(&mut locked.tx, scope, id).await?;
        // An edit that came in between may have named another tenant.
        if request.draft.target()?.rules().locks != draft.target()?.rules().locks {
            return Err(Error::conflict("This request was edited just now. Review it again."));
        }
        Ok((locked, request))
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.tx.commit().await?)
    }
}

pub async fn find(db: &mut Db, scope: &Scope, id: RequestId) -> Result<Request> {
    store::requests::get(db, scope, id).await?.ok_or(Error::NotFound("request"))
}

async fn lock(db: &mut Db, targets: &[Target<'_>]) -> Result<()> {
    if targets.iter().any(|target| target.rules().locks == Locks::AllTenants) {
        return Ok(store::locks::all_tenants(db).await?);
    }
    let mut held = BTreeSet::new();
    // Until it is locked, another namespace may move to another tenant.
    loop {
        let mut wanted = BTreeSet::new();
        for target in targets {
            wanted.extend(tenants_of(db, *target).await?);
        }
        if wanted.is_subset(&held) {
            return Ok(());
        }
        store::locks::tenants(db, &wanted.iter().collect::<Vec<_>>()).await?;
        held.extend(wanted);
    }
}

async fn tenants_of(db: &mut Db, target: Target<'_>) -> Result<Vec<TenantName>> {
    let mut names: Vec<_> = target.tenant().into_iter().cloned().collect();
    let Target::Namespace(place, _) = target else {
        return Ok(names);
    };
    match target.rules().locks {
        Locks::Tenant | Locks::AllTenants => {}
        Locks::TwoTenants(other) => {
            let referrers =
                store::references::namespaces(db, place.cluster, place.namespace).await?;
            names.extend(referrers.into_iter().map(|referrer| referrer.tenant));
            names.push(other.clone());
        }
        Locks::TenantAndPeer(name) => {
            let peer = store::namespaces::get(db, Scope::SYSTEM, place.cluster, name).await?;
            names.extend(peer.map(|peer| peer.tenant));
        }
        // No tenant can have this name, so its lock is free to stand for the operators' grants.
        Locks::TenantAndOperators => names.push(TenantName::platform()),
    }
    Ok(names)
}
