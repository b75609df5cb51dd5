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
    store::{self, gateway::Bindings},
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
    if !namespaces.is_empty() {
        identity.join_readers(&cluster);
    }
    Ok(Standing {
        caller,
        cluster: name,
        sealed_credential: sealed.ok_or(Error::NotFound("cluster"))?,
        identity,
        namespaces: namespaces.into_iter().collect(),
        bindings,
    })
}

impl Standing {
    /// A binding works before it is reported, so one that was in neither reading counts too.
    pub fn has_lost_a_binding_since(&self, earlier: &Self) -> bool {
        let (now, then) = (&self.bindings, &earlier.bindings);
        let ended_since = now.ended.difference(&then.ended).map(|(binding, _)| binding);
        let mut held = then.live.iter().chain(ended_since);
        held.any(|binding| !now.live.contains(binding))
    }
}
