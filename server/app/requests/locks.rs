//! Takes the locks that a request's policy names, and reads the request under them.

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
    // No tenant can have this name, so its lock is free to stand for the operators' grants.
    let operators = TenantName::platform();
    let mut names = Vec::new();
    for target in targets {
        names.extend(target.tenant());
        match target.rules().locks {
            Locks::Tenant => {}
            Locks::TwoTenants(other) => names.push(other),
            Locks::TenantAndOperators => names.push(&operators),
            Locks::AllTenants => return Ok(store::locks::all_tenants(db).await?),
        }
    }
    Ok(store::locks::tenants(db, &names).await?)
}
