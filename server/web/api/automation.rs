//! A tenant's automation accounts.

use super::prelude::*;
use crate::{
    app::{
        account::{IssuedToken, NewToken},
        automation::{self, Automation, NewAutomation},
    },
    domain::values::names::{TenantName, UserName},
};

pub fn routes(config: &mut Routes) {
    config.service(list_automation).service(create_automation).service(create_automation_token);
    config.service(revoke_automation_token);
}

/// List a tenant's automation accounts
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Automation>)))]
#[get("/tenants/{tenant}/automation")]
async fn list_automation(
    app: App,
    caller: Caller,
    At(tenant): At<TenantName>,
    paging: Paging,
) -> Result<Json<Page<Automation>>> {
    paging.slice(automation::list(&app, &caller, &tenant).await?).map(Json)
}

/// Create an automation account
///
/// One of the tenant `leasehold` is a pipeline: it may apply files as an admin may, and nothing else.
#[utoipa::path(responses((status = CREATED, body = Automation)))]
#[post("/tenants/{tenant}/automation")]
async fn create_automation(
    app: App,
    caller: Caller,
    At(tenant): At<TenantName>,
    Json(new): Json<NewAutomation>,
) -> Result<Created<Automation>> {
    automation::create(&app, &caller, &tenant, new).await.map(Created)
}

/// Make a token for an automation account that you created
///
/// It expires no later than the token that you call with, and is revoked with that token.
#[utoipa::path(responses((status = CREATED, body = IssuedToken)))]
#[post("/tenants/{tenant}/automation/{account}/tokens")]
async fn create_automation_token(
    app: App,
    caller: Caller,
    At((tenant, name)): At<(TenantName, UserName)>,
    Json(new): Json<NewToken>,
) -> Result<Created<IssuedToken>> {
    automation::create_token(&app, &caller, &tenant, &name, new).await.map(Created)
}

/// Revoke an automation account's token
#[utoipa::path(responses((status = NO_CONTENT)))]
#[delete("/tenants/{tenant}/automation/{account}/tokens/{id}")]
async fn revoke_automation_token(
    app: App,
    caller: Caller,
    At((tenant, name, id)): At<(TenantName, UserName, i64)>,
) -> Result<HttpResponse> {
    automation::revoke_token(&app, &caller, &tenant, &name, id).await.map(no_content)
}
