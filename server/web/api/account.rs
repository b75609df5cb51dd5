//! The caller's own account, tokens and kubeconfig.

use actix_web::HttpRequest;

use super::prelude::*;
use crate::{
    app::{
        account::{
            self, IssuedToken, NewToken, PasswordChange, Token,
            handover::{self, Exchange},
        },
        namespaces,
    },
    domain::people::user::User,
    web::extract,
};

pub fn routes(config: &mut Routes) {
    config.service(get_me).service(change_password).service(get_my_kubeconfig);
    config.service(create_token).service(list_tokens).service(revoke_token).service(exchange_code);
}

/// Who you are
#[utoipa::path(responses((status = OK, body = User)))]
#[get("/me")]
async fn get_me(caller: Caller) -> Result<Json<User>> {
    Ok(Json(caller.user))
}

/// Change your password
///
/// Your sessions end. Your tokens stay.
#[utoipa::path(responses((status = NO_CONTENT)))]
#[put("/me/password")]
async fn change_password(
    app: App,
    caller: Caller,
    request: HttpRequest,
    Json(change): Json<PasswordChange>,
) -> Result<HttpResponse> {
    account::change_password(&app, &caller, change, &extract::address(&request))
        .await
        .map(no_content)
}

/// A kubeconfig with a context for each of your namespaces
#[utoipa::path(responses((status = OK, content_type = "application/yaml")))]
#[get("/me/kubeconfig")]
async fn get_my_kubeconfig(app: App, caller: Caller) -> Result<HttpResponse> {
    Ok(download::yaml("kubeconfig.yaml", namespaces::whole_kubeconfig(&app, &caller).await?))
}

/// Make a token for yourself
#[utoipa::path(responses((status = CREATED, body = IssuedToken)))]
#[post("/tokens")]
async fn create_token(
    app: App,
    caller: Caller,
    Json(new): Json<NewToken>,
) -> Result<Created<IssuedToken>> {
    account::create_token(&app, &caller, new).await.map(Created)
}

/// Get a token for a sign-in that was allowed in the browser
///
/// `leasehold login` does this.
#[utoipa::path(responses((status = CREATED, body = IssuedToken)))]
#[post("/logins")]
async fn exchange_code(app: App, Json(exchange): Json<Exchange>) -> Result<Created<IssuedToken>> {
    handover::exchange(&app, exchange).await.map(Created)
}

/// List your tokens
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Token>)))]
#[get("/tokens")]
async fn list_tokens(app: App, caller: Caller, paging: Paging) -> Result<Json<Page<Token>>> {
    paging.slice(account::tokens(&app, &caller).await?).map(Json)
}

/// Revoke one of your tokens
#[utoipa::path(responses((status = NO_CONTENT)))]
#[delete("/tokens/{id}")]
async fn revoke_token(app: App, caller: Caller, At(id): At<i64>) -> Result<HttpResponse> {
    account::revoke_token(&app, &caller, id).await.map(no_content)
}
