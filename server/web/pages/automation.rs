//! A tenant's automation accounts and their tokens.

use super::{account, declared, prelude::*, tenants};
use crate::{
    app::automation::{self, Automation},
    domain::values::names::{TenantName, UserName},
};

pub fn routes() -> Vec<Route> {
    vec![
        post("/tenants/{tenant}/automation", create),
        form_at("/tenants/{tenant}/automation/{account}", view),
        post("/tenants/{tenant}/automation/{account}/tokens/{id}/revoke", revoke_token),
    ]
}

fn path(tenant: &TenantName, name: &UserName) -> String {
    format!("/tenants/{tenant}/automation/{name}")
}

async fn create(visit: Visit, mut form: Form, At(tenant): At<TenantName>) -> Reply {
    let input = read(json!({"name": form.value("name")}));
    match form
        .attempt(input, async |new| {
            automation::create(&visit.app, &visit.caller, &tenant, new).await
        })
        .await?
    {
        Some(account) => {
            visit.done(path(&tenant, &account.name), "The account is created. Make it a token.")
        }
        None if tenant == TenantName::platform() => declared::page(visit, form, None).await,
        None => tenants::view(visit, form, At(tenant)).await,
    }
}

async fn view(
    visit: Visit,
    mut form: Form,
    At((tenant, name)): At<(TenantName, UserName)>,
) -> Reply {
    let issue =
        async |new| automation::create_token(&visit.app, &visit.caller, &tenant, &name, new).await;
    match form.attempt(account::new_token(&form), issue).await? {
        Some(issued) => account::show_token(&visit, &form, issued, &path(&tenant, &name)),
        None => page(visit, form, tenant, name).await,
    }
}

async fn find(visit: &Visit, tenant: &TenantName, name: &UserName) -> Result<Automation> {
    let accounts = automation::list(&visit.app, &visit.caller, tenant).await?;
    let account = accounts.into_iter().find(|account| account.name == *name);
    account.ok_or(Error::NotFound("automation account"))
}

async fn page(visit: Visit, form: Form, tenant: TenantName, name: UserName) -> Reply {
    let account = find(&visit, &tenant, &name).await?;
    render!(visit, form, "automation.html", path: String = path(&tenant, &name), tenant: TenantName = tenant, account: Automation = account)
}

async fn revoke_token(
    visit: Visit,
    mut form: Form,
    At((tenant, name, id)): At<(TenantName, UserName, i64)>,
) -> Reply {
    if visit.asks_first(&form) {
        let tokens = find(&visit, &tenant, &name).await?.tokens;
        return account::revoking_token(&tokens, id, &path(&tenant, &name))?.show(&visit, &form);
    }
    match form
        .attempt(Ok(id), async |id| {
            automation::revoke_token(&visit.app, &visit.caller, &tenant, &name, id).await
        })
        .await?
    {
        Some(()) => visit.done(path(&tenant, &name), "The token is revoked."),
        None => page(visit, form, tenant, name).await,
    }
}
