//! Accounts, and offboarding.

use super::prelude::*;
use crate::{
    app::{
        offboarding::{self, Handover, OffboardingReport},
        users::{self, ChangedUser, NewUser, UserPatch},
    },
    domain::{people::user::User, values::names::UserName},
};

pub fn routes(config: &mut Routes) {
    config.service(list_users).service(create_user).service(get_user);
    config.service(update_user).service(preview_offboarding).service(offboard_user);
}

/// List accounts
#[utoipa::path(params(Paging), responses((status = OK, body = Page<User>)))]
#[get("/users")]
async fn list_users(app: App, caller: Caller, paging: Paging) -> Result<Json<Page<User>>> {
    users::list(&app, &caller, &paging).await.map(Json)
}

/// Create a local account
#[utoipa::path(responses((status = CREATED, body = User)))]
#[post("/users")]
async fn create_user(app: App, caller: Caller, Json(new): Json<NewUser>) -> Result<Created<User>> {
    users::create(&app, &caller, new).await.map(Created)
}

/// Read an account
#[utoipa::path(responses((status = OK, body = User)))]
#[get("/users/{user}")]
async fn get_user(app: App, caller: Caller, At(name): At<UserName>) -> Result<Tagged<User>> {
    users::get(&app, &caller, &name).await.map(Tagged::from)
}

/// Change, disable or enable an account
#[utoipa::path(responses((status = OK, body = ChangedUser)))]
#[patch("/users/{user}")]
async fn update_user(
    app: App,
    Editor(caller): Editor,
    At(name): At<UserName>,
    Json(patch): Json<UserPatch>,
) -> Result<Tagged<ChangedUser>> {
    let view = users::update_with_warnings(&app, &caller, &name, patch).await?;
    Ok(Tagged::by(view, |view| &view.user))
}

/// What offboarding hands over, what survives it, and how far it has come
#[utoipa::path(responses((status = OK, body = OffboardingReport)))]
#[get("/users/{user}/offboarding")]
async fn preview_offboarding(
    app: App,
    caller: Caller,
    At(name): At<UserName>,
) -> Result<Json<OffboardingReport>> {
    offboarding::status(&app, &caller, &name).await.map(Json)
}

/// Offboard a person
///
/// Their bindings are gone once a read of this path gives the `state` `ended`.
#[utoipa::path(responses((status = OK, body = OffboardingReport)))]
#[post("/users/{user}/offboarding")]
async fn offboard_user(
    app: App,
    caller: Caller,
    At(name): At<UserName>,
    Json(handover): Json<Handover>,
) -> Result<Json<OffboardingReport>> {
    offboarding::start(&app, &caller, &name, handover).await.map(Json)
}
