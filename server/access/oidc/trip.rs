//! What a browser carries to the provider and back, sealed in a cookie. It ties the provider's
//! answer to that browser.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::Utc;
use openidconnect::{CsrfToken, Nonce, PkceCodeVerifier};
use serde::{Deserialize, Serialize};

use crate::{
    access::{SecretKey, secrets},
    domain::{DateTime, values::span::Span},
    error::{Error, Result},
};

pub const TRIP_LIFETIME: Span = Span::minutes(15);
const PURPOSE: &str = "a sign-in at the identity provider";
/// Browsers drop a cookie of more than 4,096 bytes.
const LONGEST_NEXT: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct Trip {
    state: CsrfToken,
    pub nonce: Nonce,
    pub verifier: PkceCodeVerifier,
    pub next: String,
    ends_at: DateTime,
}

impl Trip {
    pub fn new(state: CsrfToken, nonce: Nonce, verifier: PkceCodeVerifier, next: &str) -> Self {
        let next = if next.len() <= LONGEST_NEXT { next } else { "/" };
        Self { state, nonce, verifier, next: next.into(), ends_at: TRIP_LIFETIME.after(Utc::now()) }
    }

    pub fn seal(&self, key: &SecretKey) -> String {
        BASE64_URL_SAFE_NO_PAD
            .encode(key.seal(PURPOSE, &serde_json::to_vec(self).expect("it holds only strings")))
    }

    pub fn resume(key: &SecretKey, cookie: Option<&str>, state: Option<&str>) -> Result<Self> {
        let open = || {
            let plain = key.open(PURPOSE, &BASE64_URL_SAFE_NO_PAD.decode(cookie?).ok()?).ok()?;
            let trip: Self = serde_json::from_slice(&plain).ok()?;
            (secrets::same(trip.state.secret(), state?) && Utc::now() < trip.ends_at)
                .then_some(trip)
        };
        open().ok_or_else(|| {
            Error::forbidden(
                "This sign-in did not start in this browser, or took too long. Start again.",
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trip_resumes_only_with_its_cookie_and_state_and_in_time() {
        let [key, other] = ["1", "2"].map(|digit| digit.repeat(64).parse::<SecretKey>().unwrap());
        let trip = || {
            Trip::new(
                CsrfToken::new("s".into()),
                Nonce::new_random(),
                PkceCodeVerifier::new("v".into()),
                "/a",
            )
        };
        let (good, foreign) = (trip().seal(&key), trip().seal(&other));
        let late = Trip { ends_at: Utc::now(), ..trip() }.seal(&key);
        assert_eq!(Trip::resume(&key, Some(&good), Some("s")).unwrap().next, "/a");
        for (cookie, state) in [
            (Some(&good), Some("t")),
            (Some(&good), None),
            (None, Some("s")),
            (Some(&foreign), Some("s")),
            (Some(&late), Some("s")),
        ] {
            let refusal = Trip::resume(&key, cookie.map(String::as_str), state).err().unwrap();
            assert!(refusal.to_string().contains("did not start in this browser"));
        }
    }
}
