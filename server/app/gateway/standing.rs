//! Who a caller of the gateway is at this moment, and where they hold a role.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use crate::{
    access::Caller,
    app::{App, clusters},
    domain::{
        clusters::gateway::Identity,
        values::names::{ClusterName, NamespaceName},
    },
    error::{Error, Result},
    store::{
        self,
        gateway::{Binding, Bindings, Revocation},
    },
};

/// Far longer than an open stream can go between two readings of its caller's standing.
const LATELY: Duration = Duration::from_secs(30);

pub struct Standing {
    pub caller: Caller,
    pub cluster: ClusterName,
    /// Leasehold's own, for that cluster.
    pub sealed_credential: Vec<u8>,
    pub identity: Identity,
    /// Those that are worth asking about. The API server decides what the caller sees of each.
    pub namespaces: Arc<[NamespaceName]>,
    bindings: Bindings,
    revocations: BTreeSet<Revocation>,
}

pub async fn standing(app: &App, token: &str) -> Result<Standing> {
    let db = &mut *app.db().await?;
    let (caller, name) = Caller::by_gateway_token(db, token).await?;
    let cluster = clusters::find(db, &name).await?;
    if !cluster.settings.gateway {
        return Err(Error::forbidden(format!("An admin has turned the gateway off for {name}.")));
    }
    let sealed = store::clusters::sealed_credential(db, &name).await?;
    let mut identity = Identity::of(&caller.user, &cluster)?;

    // A new grant is known before the cluster reports its binding. One by hand is only reported.
    let granted = store::gateway::granted(db, &name, caller.scope().hats()).await?;
    let bindings = store::gateway::bindings(db, &name, &identity.as_subjects(), LATELY).await?;
    let bound = bindings.live.iter().filter_map(|binding| binding.namespace.parse().ok());
    let namespaces: BTreeSet<_> = granted.into_iter().chain(bound).collect();
    let namespaces: Arc<[_]> = namespaces.into_iter().collect();
    let revocations = store::gateway::revocations(db, &name, &namespaces).await?;
    if !namespaces.is_empty() {
        identity.join_readers(&cluster);
    }
    Ok(Standing {
        caller,
        cluster: name,
        sealed_credential: sealed.ok_or(Error::NotFound("cluster"))?,
        identity,
        namespaces,
        bindings,
        revocations: revocations.into_iter().collect(),
    })
}

/// The namespaces in which a caller may have lost a right. Only the API server knows for sure.
#[derive(Default)]
pub struct Losses(BTreeSet<String>);

impl Losses {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The loss of a ClusterRoleBinding, which has no namespace, touches all.
    pub fn touch(&self, namespace: &str) -> bool {
        self.0.contains(namespace) || self.0.contains("")
    }

    pub fn add(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}

impl Standing {
    /// Those of which some API server may not have heard yet.
    pub fn recent_losses(&self) -> Losses {
        self.losses_among(self.bindings.ended.iter().map(|(binding, _)| binding))
    }

    pub fn losses_since(&self, earlier: &Self) -> Losses {
        // A binding works before it is reported, so one that was live in neither reading counts too.
        let ended_since = self.bindings.ended.difference(&earlier.bindings.ended);
        let held = earlier.bindings.live.iter().chain(ended_since.map(|(binding, _)| binding));
        let mut losses = self.losses_among(held);
        // Leasehold knows of its own revocations even while the cluster's reports are held up.
        let revoked_since = self.revocations.difference(&earlier.revocations);
        losses.0.extend(revoked_since.map(|revocation| revocation.namespace.clone()));
        losses
    }

    fn losses_among<'a>(&self, held: impl Iterator<Item = &'a Binding>) -> Losses {
        let lost = held.filter(|binding| !self.bindings.live.contains(binding));
        Losses(lost.map(|binding| binding.namespace.clone()).collect())
    }
}
