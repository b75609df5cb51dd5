//! What people take away from a namespace: its bundle, a kubeconfig, a token for CI. Each is
//! audited.

use chrono::{TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{Address, find};
use crate::{
    access::Caller,
    app::{App, Paging, clusters},
    domain::{
        DateTime,
        bundles::Control,
        clusters as config,
        clusters::Credential,
        formats::yaml,
        values::{names::ObjectName, span::Span},
    },
    error::{Error, Result},
    store,
    store::audit,
};

/// The API server refuses less.
const SHORTEST: Span = Span::minutes(10);
const LONGEST: Span = Span::days(1);

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccountToken {
    pub service_account: ObjectName,
    /// From 10 minutes to a day. An hour unless given. It ends no later than your own token.
    pub expires_in: Option<Span>,
}

#[derive(Serialize, ToSchema)]
pub struct AccountToken {
    pub token: String,
    pub expires_at: DateTime,
    /// Ready to use, with the token in it.
    pub kubeconfig: String,
}

/// The current bundle, or an earlier revision.
pub async fn bundle(
    app: &App,
    caller: &Caller,
    at: &Address,
    number: Option<i32>,
) -> Result<String> {
    let db = &mut *app.db().await?;
    let namespace = find(db, caller.scope(), at).await?;
    let revision =
        store::revisions::get(db, &namespace, number.unwrap_or(namespace.revision)).await?;
    let revision = revision.ok_or(Error::NotFound("revision"))?;
    let record = audit::record(caller.name(), "download.bundle", namespace.label())
        .tenant(&namespace.tenant);
    record.after(&json!({"revision": revision.number})).write(db).await?;
    Ok(revision.to_yaml())
}

pub async fn kubeconfig(app: &App, caller: &Caller, at: &Address) -> Result<String> {
    let db = &mut *app.db().await?;
    let namespace = find(db, caller.scope(), at).await?;
    let cluster = clusters::find(db, &at.cluster).await?;
    audit::record(caller.name(), "download.kubeconfig", namespace.label())
        .tenant(&namespace.tenant)
        .write(db)
        .await?;
    Ok(config::kubeconfig(caller.name(), &[(&cluster, namespace.name)]))
}

/// A context for each namespace in which the caller holds a role.
pub async fn whole_kubeconfig(app: &App, caller: &Caller) -> Result<String> {
    let db = &mut *app.db().await?;
    let clusters = store::clusters::list(db, &Paging::all()).await?.items;
    let namespaces = store::namespaces::granted_to(db, caller.scope().hats()).await?;
    let on = |name| clusters.iter().find(|cluster| cluster.name == name);
    let places: Vec<_> = namespaces
        .into_iter()
        .filter_map(|namespace| Some((on(namespace.cluster)?, namespace.name)))
        .collect();
    audit::record(caller.name(), "download.kubeconfig", "all of their namespaces")
        .write(db)
        .await?;
    Ok(config::kubeconfig(caller.name(), &places))
}

/// What was asked for, cut to the whole minutes that the caller's own token has left.
fn lifetime_for(caller: &Caller, asked: Option<Span>) -> Result<Span> {
    let asked = asked.unwrap_or(Span::minutes(60));
    if !(SHORTEST..=LONGEST).contains(&asked) {
        return Err(Error::invalid("expires_in", format!("Use from {SHORTEST} to {LONGEST}.")));
    }
    let Some(own) = caller.token() else { return Ok(asked) };
    // The cluster starts counting a moment later, and by a clock of its own.
    let left = own.expires_at - Utc::now() - TimeDelta::seconds(30);
    let left = Span::minutes(u64::try_from(left.num_minutes()).unwrap_or(0));
    if left < SHORTEST {
        return Err(Error::forbidden(format!(
            "A ServiceAccount's token lasts at least {SHORTEST}, so it would outlive yours. Use a \
             token that has longer left."
        )));
    }
    Ok(asked.min(left))
}

pub async fn account_token(
    app: &App,
    caller: &Caller,
    at: &Address,
    new: NewAccountToken,
) -> Result<AccountToken> {
    let namespace = find(&mut *app.db().await?, caller.scope(), at).await?;
    caller.must_govern(&namespace.tenant)?;
    let account = &new.service_account;
    let lifetime = lifetime_for(caller, new.expires_in)?;
    let (cluster, spec) = {
        let db = &mut *app.db().await?;
        (
            clusters::find(db, &at.cluster).await?,
            store::revisions::current(db, &namespace).await?.spec,
        )
    };
    // A token must give an owner nothing that their own binding does not.
    let refusals = [
        (
            !cluster.capabilities.token_requests,
            "This cluster issues no short-lived tokens: it has no --service-account-issuer.",
        ),
        (spec.life.frozen(), "The namespace is frozen."),
        (
            !spec.has(Control::Access),
            "Access to this namespace is only observed. Turn it on first.",
        ),
        (
            namespace.applied_revision == 0 || namespace.error.is_some(),
            "The namespace is not in sync with its cluster.",
        ),
    ];
    if let Some((_, why)) = refusals.into_iter().find(|(holds, _)| *holds) {
        return Err(Error::conflict(why));
    }
    let status =
        match app.client(&at.cluster).await?.token_for(&at.namespace, account, lifetime).await {
            Err(fault) if fault.is(404) => {
                let how = format!("kubectl -n {} create serviceaccount {account}", at.namespace);
                return Err(Error::invalid(
                    "service_account",
                    format!("There is no such ServiceAccount. Make it with: {how}"),
                ));
            }
            other => other?,
        };
    let token = status["token"].as_str().unwrap_or_default().to_owned();
    let expires_at = serde_json::from_value(status["expirationTimestamp"].clone())
        .map_err(anyhow::Error::from)?;
    let record = audit::record(caller.name(), "token.service_account", namespace.label())
        .tenant(&namespace.tenant);
    record
        .after(&json!({"service_account": account, "expires_at": expires_at}))
        .write(&mut *app.db().await?)
        .await?;
    let server = cluster.address_for_tokens().to_owned();
    let mut kubeconfig = Credential::with_token(cluster.endpoint, &token).to_kubeconfig();
    kubeconfig["clusters"][0]["cluster"]["server"] = server.into();
    kubeconfig["contexts"][0]["context"]["namespace"] = at.namespace.as_str().into();
    Ok(AccountToken { token, expires_at, kubeconfig: yaml::write(&kubeconfig) })
}
