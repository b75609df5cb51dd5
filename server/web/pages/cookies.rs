//! The cookies of a session and of a sign-in at the provider, and the one that carries a word of
//! success across a redirect.

use actix_web::{
    HttpRequest,
    cookie::{Cookie, SameSite, time::Duration},
};

use crate::{access::oidc::TRIP_LIFETIME, app::App, domain::clipped, web::extract};

pub const SESSION: &str = "leasehold_session";
pub const SIGN_IN: &str = "leasehold_sign_in";
pub const FLASH: &str = "leasehold_flash";

fn cookie(app: &App, name: &'static str, value: String) -> Cookie<'static> {
    let secure = app.public_url.scheme() == "https";
    Cookie::build(name, value)
        .path("/")
        .http_only(true)
        .secure(secure)
        .same_site(SameSite::Lax)
        .finish()
}

pub fn session(app: &App, value: String) -> Cookie<'static> {
    cookie(app, SESSION, value)
}

pub fn sign_in(app: &App, value: String) -> Cookie<'static> {
    let mut cookie = cookie(app, SIGN_IN, value);
    cookie.set_max_age(Duration::seconds(TRIP_LIFETIME.seconds().cast_signed()));
    cookie
}

pub fn flash(app: &App, text: &str) -> Cookie<'static> {
    let mut cookie = cookie(app, FLASH, hex::encode(clipped(text, 400)));
    cookie.set_max_age(Duration::seconds(30));
    cookie
}

/// A page that only refreshes itself leaves the word for the one that the person opens.
pub fn flash_of(request: &HttpRequest) -> Option<String> {
    let cookie = request.cookie(FLASH).filter(|_| !extract::is_htmx(request))?;
    String::from_utf8(hex::decode(cookie.value()).ok()?).ok()
}
