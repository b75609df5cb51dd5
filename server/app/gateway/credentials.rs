//! Issues the short-lived credentials that open one cluster's gateway.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::address;
use crate::{
    access::{Caller, secrets},
    app::{
        App,
        account::{self, NewToken},
        clusters,
    },
    domain::{
        DateTime,
        clusters::{gateway::Identity, kubeconfig_with_token},
        values::{
            names::{ClusterName, NamespaceName},
            span::Span,
        },
    },
    error::{Error, Result},
    store,
};

const USUAL: Span = Span::minutes(60);
const LONGEST: Span = Span::days(1);
/// Each job of a busy pipeline makes its own.
const MOST_AT_A_TIME: i64 = 2000;

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCredential {
    /// An hour unless given, and at most a day. It ends no later than your own token.
    pub expires_in: Option<Span>,
    /// That of the kubeconfig's current context. By default, the first that you hold.
    pub namespace: Option<NamespaceName>,
}

#[derive(Serialize, ToSchema)]
pub struct GatewayCredential {
    /// `DELETE /tokens/{id}` revokes it.
    pub id: i64,
    pub token: String,
    pub expires_at: DateTime,
    /// Ready to use, with the token in it.
    pub kubeconfig: String,
}

/// For anyone who is signed in. What it lets them do is the cluster's to say.
pub async fn issue(
    app: &App,
    caller: &Caller,
    name: &ClusterName,
    new: NewCredential,
) -> Result<GatewayCredential> {
    let lifetime = new.expires_in.unwrap_or(USUAL);
    if lifetime > LONGEST {
        return Err(Error::invalid("expires_in", format!("It lasts at most {LONGEST}.")));
    }
    let mut tx = app.begin().await?;
    let cluster = clusters::find(&mut tx, name).await?;
    if !cluster.settings.gateway {
        return Err(Error::conflict(format!(
            "The gateway is off for {name}. An admin can turn it on."
        )));
    }
    let gateway = address(app, &mut tx).await?;
    let gateway = gateway.ok_or_else(|| Error::conflict(clusters::NO_GATEWAY))?;
    Identity::of(&caller.user, &cluster)?;
    if store::gateway::sweep_tokens(&mut tx, caller.name()).await? >= MOST_AT_A_TIME {
        return Err(Error::conflict(format!(
            "An account has at most {MOST_AT_A_TIME} credentials for the gateway. Revoke some, or \
             ask for shorter ones."
        )));
    }

    let token = format!("{}{}", secrets::GATEWAY_TOKEN_PREFIX, secrets::generate());
    let label = format!("kubectl on {name}").parse().expect("a line");
    let wanted = NewToken { name: label, read_only: false, expires_in: Some(lifetime) };
    let hash = secrets::gateway_hash(&token);
    let stored = account::store_token(&mut tx, caller, &caller.user, &hash, wanted).await?;
    store::gateway::limit_token(&mut tx, stored.id, name).await?;
    let held = store::gateway::granted(&mut tx, name, caller.scope().hats()).await?;
    tx.commit().await?;

    let current = new.namespace.or_else(|| held.first().cloned());
    let current = current.unwrap_or_else(NamespaceName::usual);
    let others = held.into_iter().filter(|other| *other != current);
    let places: Vec<_> =
        [current.clone()].into_iter().chain(others).map(|it| (&cluster, it)).collect();
    let kubeconfig = kubeconfig_with_token(&gateway, caller.name(), &places, &token);
    Ok(GatewayCredential { id: stored.id, token, expires_at: stored.expires_at, kubeconfig })
}
