//! What people take away from a namespace: its bundle, a kubeconfig, a token for CI. Each is
//! audited.

use chrono::{TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{Address, find};
use crate::{
    access::Caller,
    app::{App, Paging, clusters, gateway},
    cluster::Client,
    domain::{
        DateTime,
        bundles::{Control, DEPLOYER, Spec},
        clusters as config,
        clusters::{Cluster, Credential},
        formats::yaml,
        values::{
            names::{NamespaceName, ObjectName},
            span::Span,
        },
    },
    error::{Error, Result},
    store::{self, audit, namespaces::Namespace},
};

/// The API server refuses less.
const SHORTEST: Span = Span::minutes(10);
const LONGEST: Span = Span::days(1);

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccountToken {
    /// Left out, it is the account by which a preview's maker deploys.
    #[serde(default = "deployer")]
    pub service_account: ObjectName,
    /// From 10 minutes to a day. An hour unless given. It ends no later than your own token.
    pub expires_in: Option<Span>,
}

fn deployer() -> ObjectName {
    DEPLOYER.parse().expect("an object's name")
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
    let gateway = gateway::address(app, db).await?;
    Ok(config::kubeconfig_through(gateway.as_ref(), caller.name(), &[(&cluster, namespace.name)]))
}

/// A context for each namespace in which the caller holds a role.
pub async fn whole_kubeconfig(app: &App, caller: &Caller) -> Result<String> {
    let db = &mut *app.db().await?;
    let clusters = store::clusters::list(db, &Paging::all()).await?.items;
    let namespaces = store::namespaces::granted_to(db, caller.scope().hats()).await?;
    let on = |name| clusters.iter().find(|cluster| cluster.name == name);
    let mut places: Vec<_> = namespaces
        .into_iter()
        .filter_map(|namespace| Some((on(namespace.cluster)?, namespace.name)))
        .collect();
    let gateway = gateway::address(app, db).await?;
    // A cluster may know them all the same, or their first namespace may be on its way.
    if places.is_empty() && gateway.is_some() {
        let open = clusters.iter().filter(|cluster| cluster.settings.gateway);
        places.extend(open.map(|cluster| (cluster, NamespaceName::usual())));
    }
    audit::record(caller.name(), "download.kubeconfig", "all of their namespaces")
        .write(db)
        .await?;
    Ok(config::kubeconfig_through(gateway.as_ref(), caller.name(), &places))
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
    let account = &new.service_account;
    let deploys_preview = account.as_str() == DEPLOYER && namespace.life.ephemeral.is_some();
    let is_maker = namespace.life.is_made_by(caller.name()) && caller.acts_for(&namespace.tenant);
    if !(deploys_preview && is_maker) {
        caller.must_govern(&namespace.tenant)?;
    }
    if account.as_str() == DEPLOYER && !deploys_preview {
        let why = "Name a ServiceAccount. Only an ephemeral namespace comes with one.";
        return Err(Error::invalid("service_account", why));
    }
    let lifetime = lifetime_for(caller, new.expires_in)?;
    let cluster = clusters::find(&mut *app.db().await?, &at.cluster).await?;
    let spec = store::revisions::current(&mut *app.db().await?, &namespace).await?.spec;
    must_be_open(&cluster, &namespace, &spec, deploys_preview)?;
    let client = app.client(&at.cluster).await?;
    let (token, expires_at) = match &spec.life.ephemeral {
        Some(ephemeral) if !cluster.capabilities.token_requests => {
            (stored_token(&client, at).await?, ephemeral.latest_end)
        }
        Some(_) | None => issued_token(&client, at, account, lifetime).await?,
    };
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

/// A token must give an owner nothing that their own binding does not.
fn must_be_open(
    cluster: &Cluster,
    namespace: &Namespace,
    spec: &Spec,
    deploys_preview: bool,
) -> Result<()> {
    let why = if !cluster.capabilities.token_requests && !deploys_preview {
        "This cluster issues no short-lived tokens: it has no --service-account-issuer."
    } else if spec.life.frozen() {
        "The namespace is frozen."
    } else if !spec.has(Control::Access) {
        "Access to this namespace is only observed. Turn it on first."
    } else if !namespace.was_applied() || namespace.error.is_some() {
        "The namespace is not in sync with its cluster."
    } else {
        return Ok(());
    };
    Err(Error::conflict(why))
}

async fn issued_token(
    client: &Client,
    at: &Address,
    account: &str,
    lifetime: Span,
) -> Result<(String, DateTime)> {
    let status = match client.token_for(&at.namespace, account, lifetime).await {
        Err(fault) if fault.is(404) => {
            let how = format!("kubectl -n {} create serviceaccount {account}", at.namespace);
            let why = format!("There is no such ServiceAccount. Make it with: {how}");
            return Err(Error::invalid("service_account", why));
        }
        other => other?,
    };
    let token = status["token"].as_str().unwrap_or_default().to_owned();
    let expires_at = serde_json::from_value(status["expirationTimestamp"].clone());
    Ok((token, expires_at.map_err(anyhow::Error::from)?))
}

/// On a cluster that issues none, the deployer's own token serves, which ends with the preview.
/// The controller manager makes it a moment after the account.
async fn stored_token(client: &Client, at: &Address) -> Result<String> {
    for _ in 0..25 {
        if let Some(token) = client.stored_token(&at.namespace, DEPLOYER).await? {
            return Ok(token);
        }
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
    Err(Error::conflict("The cluster has made no token for the preview's ServiceAccount."))
}
