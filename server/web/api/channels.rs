//! The channels that notices are posted to.

use super::prelude::*;
use crate::{
    app::{
        channels::{self, ChannelPatch, ChannelView, NewChannel},
        deliveries::{self, Delivery},
    },
    domain::values::names::ChannelName,
};

pub fn routes(config: &mut Routes) {
    config.service(list_channels).service(create_channel).service(get_channel);
    config.service(update_channel).service(delete_channel).service(test_channel);
}

/// List the channels, without their URLs and secrets
#[utoipa::path(params(Paging), responses((status = OK, body = Page<ChannelView>)))]
#[get("/channels")]
async fn list_channels(
    app: App,
    caller: Caller,
    paging: Paging,
) -> Result<Json<Page<ChannelView>>> {
    paging.slice(channels::list(&app, &caller).await?).map(Json)
}

/// Add a channel
#[utoipa::path(responses((status = CREATED, body = ChannelView)))]
#[post("/channels")]
async fn create_channel(
    app: App,
    caller: Caller,
    Json(new): Json<NewChannel>,
) -> Result<Created<ChannelView>> {
    channels::create(&app, &caller, new).await.map(Created)
}

/// Read a channel, without its URL and secret
#[utoipa::path(responses((status = OK, body = ChannelView)))]
#[get("/channels/{channel}")]
async fn get_channel(
    app: App,
    caller: Caller,
    At(name): At<ChannelName>,
) -> Result<Tagged<ChannelView>> {
    let view = channels::get(&app, &caller, &name).await?;
    Ok(Tagged::by(view, |view| &view.channel))
}

/// Change a channel
#[utoipa::path(responses((status = OK, body = ChannelView)))]
#[patch("/channels/{channel}")]
async fn update_channel(
    app: App,
    Editor(caller): Editor,
    At(name): At<ChannelName>,
    Json(patch): Json<ChannelPatch>,
) -> Result<Tagged<ChannelView>> {
    let view = channels::update(&app, &caller, &name, patch).await?;
    Ok(Tagged::by(view, |view| &view.channel))
}

/// Delete a channel, with its deliveries
#[utoipa::path(responses((status = NO_CONTENT)))]
#[delete("/channels/{channel}")]
async fn delete_channel(
    app: App,
    Editor(caller): Editor,
    At(name): At<ChannelName>,
) -> Result<HttpResponse> {
    channels::delete(&app, &caller, &name).await.map(no_content)
}

/// Queue a test for a channel
#[utoipa::path(responses((status = CREATED, body = Delivery)))]
#[post("/channels/{channel}/test")]
async fn test_channel(
    app: App,
    caller: Caller,
    At(name): At<ChannelName>,
) -> Result<Created<Delivery>> {
    deliveries::test_channel(&app, &caller, &name).await.map(Created)
}
