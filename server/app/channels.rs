//! Channels, as admins manage them. A URL or a secret goes in, and never comes out.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{App, deliveries::Backlog, requests::Assumed};
use crate::{
    access::{Caller, Scope},
    domain::{
        notices::{
            channel::{Channel, ChannelKind, ChannelUrl, SigningSecret},
            notice::Topic,
        },
        values::names::{ChannelName, TenantName},
    },
    error::{Error, Result},
    store::{self, Db, audit},
};

const MOST: usize = 100;
const MOST_TENANTS: usize = 200;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewChannel {
    pub name: ChannelName,
    pub kind: ChannelKind,
    /// Up to 2,000 characters. Never shown again.
    #[schema(value_type = String, format = Password)]
    pub url: ChannelUrl,
    /// For a webhook: from 16 to 256 characters. Never shown again.
    #[schema(value_type = Option<String>, format = Password)]
    pub secret: Option<SigningSecret>,
    /// Empty means every topic.
    #[serde(default)]
    pub topics: Vec<Topic>,
    /// Empty means every tenant.
    #[serde(default)]
    pub tenants: Vec<TenantName>,
}

/// What is left out stays.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChannelPatch {
    #[schema(value_type = Option<String>, format = Password)]
    pub url: Option<ChannelUrl>,
    #[schema(value_type = Option<String>, format = Password)]
    pub secret: Option<SigningSecret>,
    pub topics: Option<Vec<Topic>>,
    pub tenants: Option<Vec<TenantName>>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ChannelView {
    #[serde(flatten)]
    pub channel: Channel,
    pub backlog: Backlog,
}

async fn view(db: &mut Db, channel: Channel) -> Result<ChannelView> {
    Ok(ChannelView { backlog: store::deliveries::backlog(db, Some(&channel.name)).await?, channel })
}

pub(super) async fn find(db: &mut Db, name: &ChannelName) -> Result<Channel> {
    store::channels::get(db, name).await?.ok_or(Error::NotFound("channel"))
}

pub async fn list(app: &App, caller: &Caller) -> Result<Vec<ChannelView>> {
    caller.must_oversee()?;
    let (db, mut views) = (&mut *app.db().await?, Vec::new());
    for channel in store::channels::all(db).await? {
        views.push(view(db, channel).await?);
    }
    Ok(views)
}

pub async fn get(app: &App, caller: &Caller, name: &ChannelName) -> Result<ChannelView> {
    caller.must_oversee()?;
    let db = &mut *app.db().await?;
    let channel = find(db, name).await?;
    view(db, channel).await
}

pub async fn create(app: &App, caller: &Caller, new: NewChannel) -> Result<ChannelView> {
    caller.must_be_admin()?;
    let NewChannel { name, kind, url, secret, topics, tenants } = new;
    let mut tx = app.begin().await?;
    let channel =
        checked(&mut tx, Channel { name, kind, topics, tenants }, Assumed::NOTHING).await?;
    check_new(&mut tx, &channel, secret.is_some()).await?;
    let (url, secret) = (seal_url(app, &channel, &url), seal_secret(app, &channel, secret)?);
    if !store::channels::insert(&mut tx, &channel, &url, secret.as_deref()).await? {
        return Err(Error::taken("name", format!("The name {} is taken.", channel.name)));
    }
    audit::record(caller.name(), "channel.created", &channel.name)
        .after(&channel)
        .write(&mut tx)
        .await?;
    tx.commit().await?;
    Ok(ChannelView { channel, backlog: Backlog::default() })
}

pub async fn update(
    app: &App,
    caller: &Caller,
    name: &ChannelName,
    patch: ChannelPatch,
) -> Result<ChannelView> {
    caller.must_be_admin()?;
    let mut tx = app.begin().await?;
    let before = find(&mut tx, name).await?;
    caller.must_have_seen(Some(&before))?;
    let (topics, tenants) = (
        patch.topics.unwrap_or(before.topics.clone()),
        patch.tenants.unwrap_or(before.tenants.clone()),
    );
    let after =
        checked(&mut tx, Channel { topics, tenants, ..before.clone() }, Assumed::NOTHING).await?;
    let (url, secret) =
        (patch.url.map(|url| seal_url(app, &after, &url)), seal_secret(app, &after, patch.secret)?);
    store::channels::update(&mut tx, &after, url.as_deref(), secret.as_deref()).await?;
    if url.is_some() || secret.is_some() {
        store::deliveries::hasten(&mut tx, name).await?;
    }
    let mut entry = json!(after);
    (entry["url_replaced"], entry["secret_replaced"]) =
        (url.is_some().into(), secret.is_some().into());
    audit::record(caller.name(), "channel.changed", name)
        .before(&before)
        .after(&entry)
        .write(&mut tx)
        .await?;
    let view = view(&mut tx, after).await?;
    tx.commit().await?;
    Ok(view)
}

pub async fn delete(app: &App, caller: &Caller, name: &ChannelName) -> Result<()> {
    caller.must_be_admin()?;
    let mut tx = app.begin().await?;
    let before = store::channels::delete(&mut tx, name).await?.ok_or(Error::NotFound("channel"))?;
    caller.must_have_seen(Some(&before))?;
    audit::record(caller.name(), "channel.deleted", name).before(&before).write(&mut tx).await?;
    Ok(tx.commit().await?)
}

pub(super) async fn check_new(db: &mut Db, channel: &Channel, has_secret: bool) -> Result<()> {
    if channel.kind == ChannelKind::Webhook && !has_secret {
        return Err(Error::invalid("secret", "A webhook needs a secret to sign with."));
    }
    if store::channels::all(db).await?.len() >= MOST {
        let why = format!("There can be at most {MOST} channels. Delete one first.");
        return Err(Error::conflict(why));
    }
    Ok(())
}

pub(super) fn check_signing(channel: &Channel, has_secret: bool) -> Result<()> {
    if has_secret && channel.kind == ChannelKind::Slack {
        let why = "Slack-style messages are not signed. Leave the secret out.";
        return Err(Error::invalid("secret", why));
    }
    Ok(())
}

/// Returns it with its lists in order.
pub(super) async fn checked(
    db: &mut Db,
    mut channel: Channel,
    assumed: &Assumed,
) -> Result<Channel> {
    if channel.topics.contains(&Topic::Test) {
        return Err(Error::invalid(
            "topics",
            "A test reaches a channel whatever its topics. Leave it out.",
        ));
    }
    channel.topics = Topic::offered().filter(|topic| channel.topics.contains(topic)).collect();
    channel.tenants.sort();
    channel.tenants.dedup();
    if channel.tenants.len() > MOST_TENANTS {
        return Err(Error::invalid(
            "tenants",
            format!("Name at most {MOST_TENANTS} tenants, or none for all."),
        ));
    }
    for tenant in channel.tenants.iter().filter(|it| !assumed.tenants.contains_key(it)) {
        if store::tenants::get(db, Scope::SYSTEM, tenant).await?.is_none() {
            return Err(Error::invalid("tenants", format!("There is no tenant {tenant}.")));
        }
    }
    Ok(channel)
}

fn seal_url(app: &App, channel: &Channel, url: &ChannelUrl) -> Vec<u8> {
    app.key.seal(&ChannelUrl::purpose(&channel.name), url.expose())
}

fn seal_secret(
    app: &App,
    channel: &Channel,
    secret: Option<SigningSecret>,
) -> Result<Option<Vec<u8>>> {
    check_signing(channel, secret.is_some())?;
    Ok(secret.map(|secret| app.key.seal(&SigningSecret::purpose(&channel.name), secret.expose())))
}
