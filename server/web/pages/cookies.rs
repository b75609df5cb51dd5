//! The cookies of a session and of a sign-in at the provider, and the one that carries a word of
//! success across a redirect.

use actix_web::{
    HttpRequest,
    cookie::{Cookie, SameSite, time::Duration},
};

use crate::{access::oidc::TRIP_LIFETIME, app::App, web::extract};

pub const SESSION: &str = "leasehold_session";
pub const SIGN_IN: &str = "leasehold_sign_in";
pub const FLASH: &str = "leasehold_flash";
/// In bytes. Hex doubles them, and a proxy may allow all of a reply's headers only 4 KiB.
const LONGEST_FLASH: usize = 1200;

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
    let mut shown = text[..text.floor_char_boundary(LONGEST_FLASH)].to_owned();
    if shown.len() < text.len() {
        shown.push('…');
    }
    let mut cookie = cookie(app, FLASH, hex::encode(shown));
    cookie.set_max_age(Duration::seconds(30));
    cookie
}

pub fn flash_text(cookie: &Cookie<'_>) -> Option<String> {
    String::from_utf8(hex::decode(cookie.value()).ok()?).ok()
}

/// A page that only refreshes itself leaves the word for the one that the person opens.
pub fn flash_of(request: &HttpRequest) -> Option<String> {
    if extract::is_htmx(request) {
        return None;
    }
    flash_text(&request.cookie(FLASH)?)
}
