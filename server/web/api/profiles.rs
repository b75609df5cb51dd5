//! Profiles, and their roll-outs.

use super::prelude::*;
use crate::{
    app::{
        profiles::{self, Impact, Rollout, SavedProfile},
        requests::WarnedSubmission,
    },
    domain::{
        tenancy::profile::{Profile, ProfileSpec},
        values::names::ProfileName,
    },
};

pub fn routes(config: &mut Routes) {
    config.service(list_profiles).service(get_profile).service(put_profile).service(delete_profile);
    config.service(get_impact).service(try_impact).service(roll_out_profile);
}

/// List profiles
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Profile>)))]
#[get("/profiles")]
async fn list_profiles(app: App, caller: Caller, paging: Paging) -> Result<Json<Page<Profile>>> {
    profiles::list(&app, &caller, &paging).await.map(Json)
}

/// Read a profile's latest revision
#[utoipa::path(responses((status = OK, body = Profile)))]
#[get("/profiles/{profile}")]
async fn get_profile(
    app: App,
    caller: Caller,
    At(name): At<ProfileName>,
) -> Result<Tagged<Profile>> {
    profiles::get(&app, &caller, &name).await.map(Tagged::from)
}

/// Create a profile, or store its next revision
///
/// No namespace changes until a roll-out.
#[utoipa::path(responses((status = OK, body = SavedProfile)))]
#[put("/profiles/{profile}")]
async fn put_profile(
    app: App,
    Editor(caller): Editor,
    At(name): At<ProfileName>,
    Json(spec): Json<ProfileSpec>,
) -> Result<Tagged<SavedProfile>> {
    let view = profiles::put_with_warnings(&app, &caller, &name, spec).await?;
    Ok(Tagged::by(view, |view| &view.profile))
}

/// Delete a profile that no namespace has
#[utoipa::path(responses((status = NO_CONTENT)))]
#[delete("/profiles/{profile}")]
async fn delete_profile(
    app: App,
    Editor(caller): Editor,
    At(name): At<ProfileName>,
) -> Result<HttpResponse> {
    profiles::delete(&app, &caller, &name).await.map(no_content)
}

/// What a roll-out of the latest revision would change
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Impact>)))]
#[get("/profiles/{profile}/impact")]
async fn get_impact(
    app: App,
    caller: Caller,
    At(name): At<ProfileName>,
    paging: Paging,
) -> Result<Json<Page<Impact>>> {
    paging.slice(profiles::impact(&app, &caller, &name, None).await?).map(Json)
}

/// What a roll-out of an edit would change, without storing it
#[utoipa::path(responses((status = OK, body = Page<Impact>)))]
#[post("/profiles/{profile}/impact")]
async fn try_impact(
    app: App,
    caller: Caller,
    At(name): At<ProfileName>,
    Json(spec): Json<ProfileSpec>,
) -> Result<Json<Page<Impact>>> {
    profiles::impact(&app, &caller, &name, Some(spec)).await.map(Page::from).map(Json)
}

/// Open a `rollout` request for each namespace that is behind
#[utoipa::path(responses((status = OK, body = Page<WarnedSubmission>)))]
#[post("/profiles/{profile}/rollouts")]
async fn roll_out_profile(
    app: App,
    caller: Caller,
    At(name): At<ProfileName>,
    Json(rollout): Json<Rollout>,
) -> Result<Json<Page<WarnedSubmission>>> {
    profiles::roll_out_with_warnings(&app, &caller, &name, rollout).await.map(Page::from).map(Json)
}
