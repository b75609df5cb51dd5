//! What pages and REST both read from a call: its path, query, body and origin.

use std::net::IpAddr;

use actix_web::{
    HttpMessage, HttpRequest,
    body::{BodyStream, to_bytes_limited},
    dev::Payload,
    http::header,
    web::{self, Bytes},
};
use futures::FutureExt;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    access::Caller,
    app::{App, Paging, namespaces::Address},
    domain::{formats::input, manifest},
    error::{Error, Result},
};

/// The largest body of a call or a form.
const LARGEST_BODY: usize = 1 << 20;
const LONGEST_QUERY: usize = 16 << 10;

pub type Pairs = Vec<(String, String)>;

/// Makes a type an extractor, from a function of the request's head.
macro_rules! extractor {
    ($type:ty $(where $param:ident: $bound:path)?, $read:expr) => {
        impl$(<$param: $bound>)? actix_web::FromRequest for $type {
            type Error = $crate::error::Error;
            type Future = std::future::Ready<$crate::error::Result<Self>>;

            fn from_request(request: &actix_web::HttpRequest, _: &mut actix_web::dev::Payload) -> Self::Future {
                let read: fn(&actix_web::HttpRequest) -> $crate::error::Result<Self> = $read;
                std::future::ready(read(request))
            }
        }
    };
}
pub(super) use extractor;

pub fn app(request: &HttpRequest) -> App {
    request.app_data::<App>().expect("the server sets it").clone()
}

extractor!(App, |request| Ok(app(request)));

/// The names in the path. One that nothing could have is simply not found.
pub struct At<T>(pub T);

extractor!(At<T> where T: DeserializeOwned, |request| {
    let found = web::Path::<T>::extract(request).now_or_never().and_then(Result::ok);
    found.map(|path| Self(path.into_inner())).ok_or(Error::NotFound("address"))
});

/// A namespace, and the name or number of something in it.
pub struct Within<T>(pub Address, pub T);

extractor!(Within<T> where T: DeserializeOwned, |request| {
    let At((cluster, namespace, number)) = At::extract(request).into_inner()?;
    Ok(Self(Address { cluster, namespace }, number))
});

/// The query, in which an empty value is no value.
pub struct Query<T>(pub T);

extractor!(Query<T> where T: DeserializeOwned, |request| {
    let given = query(request)?.into_iter().filter(|(_, value)| !value.trim().is_empty());
    input::read(given.map(|(key, value)| (key, Value::from(value.trim()))).collect()).map(Self)
});

extractor!(Paging, |request| {
    let pairs = query(request)?;
    let get = |name| {
        pairs
            .iter()
            .find(|(key, value)| key == name && !value.is_empty())
            .map(|(_, value)| &**value)
    };
    Self::new(get("limit"), get("cursor"))
});

pub fn query(request: &HttpRequest) -> Result<Pairs> {
    match request.query_string() {
        long if long.len() > LONGEST_QUERY => Err(Error::TooLarge(LONGEST_QUERY)),
        text => pairs(text.as_bytes()),
    }
}

pub fn pairs(encoded: &[u8]) -> Result<Pairs> {
    let pairs: Pairs = url::form_urlencoded::parse(encoded).into_owned().collect();
    match pairs.iter().find(|(_, value)| value.contains('\0')) {
        Some((key, _)) => Err(Error::invalid(key, "Remove the NUL character.")),
        None => Ok(pairs),
    }
}

/// Only an admin's upload of an operator may be as large as a manifest.
pub fn limit(request: &HttpRequest) -> usize {
    let uploads = route(request)
        .is_some_and(|route| route == "/api/v1/operators" || route == "/new/operator");
    if uploads && request.extensions().get().is_some_and(Caller::is_admin) {
        manifest::MOST_BYTES
    } else {
        LARGEST_BODY
    }
}

/// A body that says it is too large is refused before any of it is read.
pub async fn body(request: &HttpRequest, payload: Payload, limit: usize) -> Result<Bytes> {
    let length =
        header_text(request, header::CONTENT_LENGTH).and_then(|text| text.parse::<usize>().ok());
    if length.is_some_and(|length| length > limit) {
        return Err(Error::TooLarge(limit));
    }
    let read = to_bytes_limited(BodyStream::new(payload), limit)
        .await
        .map_err(|_| Error::TooLarge(limit))?;
    read.map_err(|_| Error::Malformed("The body was cut short.".into()))
}

/// The pattern of the route that a call goes to, found from the decoded path as the router finds
/// it.
pub fn route(request: &HttpRequest) -> Option<String> {
    request.resource_map().match_pattern(request.match_info().as_str())
}

pub fn header_text(request: &HttpRequest, name: impl header::AsHeaderName) -> Option<&str> {
    request.headers().get(name)?.to_str().ok()
}

/// The page's script made this call, and no person did.
pub fn is_htmx(request: &HttpRequest) -> bool {
    request.headers().contains_key("HX-Request")
}

#[derive(Clone, Copy)]
pub struct BehindProxy(pub bool);

/// Where a call comes from. Only a proxy's own entry in X-Forwarded-For, the last, is beyond the
/// caller's choice.
pub fn address(request: &HttpRequest) -> String {
    let trusted = request.app_data::<BehindProxy>().is_some_and(|proxy| proxy.0);
    let line = request.headers().get_all(header::X_FORWARDED_FOR).last().filter(|_| trusted);
    let forwarded =
        line.and_then(|line| line.to_str().ok()?.rsplit(',').next()?.trim().parse::<IpAddr>().ok());
    forwarded
        .or(request.peer_addr().map(|peer| peer.ip()))
        .map(|ip| ip.to_string())
        .unwrap_or_default()
}
