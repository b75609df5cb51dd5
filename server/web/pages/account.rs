//! A person's own page: their tokens, password and kubeconfig.

use actix_web::HttpRequest;

use super::prelude::*;
use crate::{
    app::{
        account::{self, IssuedToken, NewToken, Token, handover},
        namespaces,
    },
    web::extract,
};

pub fn routes() -> Vec<Route> {
    vec![
        get("/account", view),
        post("/account/tokens", create_token),
        post("/account/tokens/{id}/revoke", revoke_token),
        post("/account/password", change_password),
        get("/account/kubeconfig", kubeconfig),
        form_at("/account/login", allow_login),
    ]
}

async fn view(visit: Visit, form: Form, paging: Paging) -> Reply {
    let tokens = paging.slice(account::tokens(&visit.app, &visit.caller).await?)?;
    render!(visit, form, "account/view.html", tokens: Page<Token> = tokens)
}

pub fn new_token(form: &Form) -> Result<NewToken> {
    read(
        json!({"name": form.value("name"), "expires_in": form.value("expires_in"), "read_only": form.flag("read_only")}),
    )
}

pub fn show_token(visit: &Visit, form: &Form, issued: IssuedToken, back: &str) -> Reply {
    render!(visit, form, "account/token.html", issued: IssuedToken = issued, back: &'a str = back)
}

async fn create_token(visit: Visit, mut form: Form) -> Reply {
    match form
        .attempt(new_token(&form), async |new| {
            account::create_token(&visit.app, &visit.caller, new).await
        })
        .await?
    {
        Some(issued) => show_token(&visit, &form, issued, "/account"),
        None => view(visit, form, Paging::default()).await,
    }
}

pub fn revoking_token(tokens: &[Token], id: i64, back: &str) -> Result<Confirmation> {
    let token = tokens.iter().find(|token| token.id == id).ok_or(Error::NotFound("token"))?;
    Ok(Confirmation::of("Revoke the token", back).says(format!(
        "Whatever uses the token “{}” is refused from then on. It cannot be brought back.",
        token.name
    )))
}

async fn revoke_token(visit: Visit, mut form: Form, At(id): At<i64>) -> Reply {
    if visit.asks_first(&form) {
        let tokens = account::tokens(&visit.app, &visit.caller).await?;
        return revoking_token(&tokens, id, "/account")?.show(&visit, &form);
    }
    match form
        .attempt(Ok(id), async |id| account::revoke_token(&visit.app, &visit.caller, id).await)
        .await?
    {
        Some(()) => visit.done("/account", "The token is revoked."),
        None => view(visit, form, Paging::default()).await,
    }
}

async fn change_password(visit: Visit, mut form: Form, request: HttpRequest) -> Reply {
    let input = match form.secret("password") == form.secret("again") {
        true => read(
            json!({"current_password": form.secret("current_password"), "password": form.secret("password")}),
        ),
        false => Err(Error::invalid("again", "This is not the same as the new password.")),
    };
    let change = async |change| {
        account::change_password(&visit.app, &visit.caller, change, &extract::address(&request))
            .await
    };
    match form.attempt(input, change).await? {
        Some(()) => {
            visit.done("/account", "Your password is changed, and your other sessions have ended.")
        }
        None => view(visit, form, Paging::default()).await,
    }
}

async fn kubeconfig(visit: Visit) -> Reply {
    Ok(download::yaml(
        "kubeconfig.yaml",
        namespaces::whole_kubeconfig(&visit.app, &visit.caller).await?,
    ))
}

/// The content security policy lets no form lead to another host, so the next page does.
async fn allow_login(visit: Visit, mut form: Form) -> Reply {
    let request: Option<handover::Request> =
        read(json!({"port": form.number("port")?, "challenge": form.value("challenge")})).ok();
    let mut next = None;
    if let Some(request) = &request {
        let allow = async |()| handover::allow(&visit.app, &visit.caller, request);
        next = form.attempt(Ok(()), allow).await?;
    }
    render!(
        visit,
        form,
        "account/login.html",
        request: Option<handover::Request> = request,
        next: Option<String> = next,
    )
}
