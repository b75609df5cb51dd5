//! JSON bodies, in and out.

use actix_web::{FromRequest, HttpRequest, HttpResponse, Responder, body::BoxBody, dev::Payload};
use futures::future::LocalBoxFuture;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    domain::formats::{input, json_size::count_values},
    error::{Error, Result},
    web::{
        admission::{self, Fault},
        extract::extractor,
    },
};

/// The largest real body, a decision on 500 requests, has 3,500.
const MOST_VALUES: usize = 30_000;

/// As input, it names each bad field, and reads an empty body as `{}`. utoipa finds a route's body
/// by this name.
pub struct Json<T>(pub T);

pub struct Created<T>(pub T);

pub fn no_content((): ()) -> HttpResponse {
    HttpResponse::NoContent().finish()
}

impl<T: DeserializeOwned + Send + 'static> FromRequest for Json<T> {
    type Error = actix_web::Error;
    type Future = LocalBoxFuture<'static, actix_web::Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        Box::pin(async move { admission::parse_body(&request, read::<T>).await.map(Self) })
    }
}

/// A body that may be YAML, as it came.
pub struct Raw(pub actix_web::web::Bytes);

impl Raw {
    pub fn text(&self) -> Result<std::borrow::Cow<'_, str>> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&self.0);
        if malformed {
            Err(Error::Malformed("The body is not UTF-8 text.".into()))
        } else {
            Ok(text)
        }
    }
}

extractor!(Raw, |request| Ok(Self(admission::take_body(request))));

fn read<T: DeserializeOwned>(body: &[u8]) -> Result<T, Fault> {
    if count_values(body) > MOST_VALUES {
        return Err(Fault::TooMany { limit: MOST_VALUES, what: "keys and values" });
    }
    Ok(input::read(parse(body)?)?)
}

fn parse(body: &[u8]) -> Result<Value> {
    match body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii() {
        [] => Ok(json!({})),
        text => serde_json::from_slice(text)
            .map_err(|error| Error::Malformed(format!("The body is not JSON: {error}."))),
    }
}

impl<T: Serialize> Responder for Json<T> {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        HttpResponse::Ok().json(self.0)
    }
}

impl<T: Serialize> Responder for Created<T> {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        HttpResponse::Created().json(self.0)
    }
}
