//! Signing in with a password, and signing out.

use actix_web::HttpRequest;
use askama::Template;

use super::{cookies, prelude::*, visit::redirect};
use crate::{
    app::{App, account, single_sign_on},
    web::extract,
};

pub fn routes() -> Vec<Route> {
    vec![form_at("/sign-in", sign_in), post("/sign-out", sign_out)]
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    form: &'a Form,
    /// What the identity provider is called, if there is one.
    provider: Option<&'a str>,
}

pub fn page(app: &App, form: &Form) -> Reply {
    form.reply(&SignIn { form, provider: single_sign_on::label(app) })
}

async fn sign_in(app: App, request: HttpRequest, mut form: Form) -> Reply {
    let address = extract::address(&request);
    let typed = (
        form.value("name").unwrap_or_default().to_owned(),
        form.secret("password").unwrap_or_default().into(),
    );
    let start = async |(name, password): (String, _)| {
        let caller = account::by_password(&app, &name, &password, &address).await?;
        account::start_session(&app, &caller, &address).await
    };
    match form.attempt(Ok(typed), start).await? {
        Some(session) => Ok(redirect(own_page(form.value("next")))
            .cookie(cookies::session(&app, session))
            .finish()),
        None => page(&app, &form),
    }
}

/// A link must not be able to send someone who signs in on to another site.
pub fn own_page(next: Option<&str>) -> &str {
    let is_own = |path: &&str| {
        path.starts_with('/')
            && !path.starts_with("//")
            && path.chars().all(|c| c.is_ascii_graphic() && c != '\\')
    };
    next.filter(is_own).unwrap_or("/")
}

async fn sign_out(visit: Visit, mut form: Form) -> Reply {
    form.attempt(Ok(()), async |()| account::sign_out(&visit.app, &visit.caller).await).await?;
    Ok(redirect("/sign-in").finish())
}
