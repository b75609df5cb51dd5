//! What pages and REST both read from a call: its path, query and origin.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use actix_web::{HttpMessage, HttpRequest, http::header, web};
use futures::FutureExt;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    app::{App, Paging, doctor::Forwarding, namespaces::Address},
    domain::formats::input,
    error::{Error, Result},
};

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
    let encoded = request.query_string();
    if encoded.len() > LONGEST_QUERY {
        return Err(Error::TooLarge(LONGEST_QUERY));
    }
    let pairs: Pairs = url::form_urlencoded::parse(encoded.as_bytes()).into_owned().collect();
    match pairs.iter().find(|(_, value)| value.contains('\0')) {
        Some((key, _)) => Err(Error::invalid(key, "Remove the NUL character.")),
        None => Ok(pairs),
    }
}

/// The pattern of the route that a call goes to, found from the decoded path as the router finds
/// it.
pub fn route(request: &HttpRequest) -> Option<String> {
    /// Finding it tries each route in turn, so it is kept.
    struct Route(Option<String>);

    let find = || Route(request.resource_map().match_pattern(request.match_info().as_str()));
    request.extensions_mut().get_or_insert_with(find).0.clone()
}

pub fn header_text(request: &HttpRequest, name: impl header::AsHeaderName) -> Option<&str> {
    request.headers().get(name)?.to_str().ok()
}

/// The page's script made this call, and no person did.
pub fn is_htmx(request: &HttpRequest) -> bool {
    request.headers().contains_key("HX-Request")
}

/// How many of the last entries of X-Forwarded-For are the proxies' own, and so beyond the caller's
/// choice.
#[derive(Clone, Copy)]
pub struct TrustedHops(pub usize);

/// The entries of X-Forwarded-For, the latest first.
fn forwarded(request: &HttpRequest) -> impl Iterator<Item = &[u8]> {
    let lines = request.headers().get_all(header::X_FORWARDED_FOR).rev();
    lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','))
}

/// Where a call comes from.
pub fn origin(request: &HttpRequest) -> IpAddr {
    let hops = request.app_data::<TrustedHops>().map_or(0, |hops| hops.0);
    let entry = hops.checked_sub(1).and_then(|skipped| forwarded(request).nth(skipped));
    let peer = request.peer_addr().map(|peer| peer.ip());
    let found = entry.and_then(forwarded_address).or(peer);
    found.map_or(Ipv4Addr::UNSPECIFIED.into(), |address| address.to_canonical())
}

/// Azure's Application Gateway writes the caller's port too.
fn forwarded_address(entry: &[u8]) -> Option<IpAddr> {
    let text = std::str::from_utf8(entry).ok()?.trim();
    let with_port = text.parse::<SocketAddr>().map(|address| address.ip());
    with_port.or_else(|_| text.trim_matches(['[', ']']).parse()).ok()
}

extractor!(Forwarding, |request| {
    Ok(Self {
        origin: origin(request),
        entries: forwarded(request).count(),
        trusted_hops: request.app_data::<TrustedHops>().map_or(0, |hops| hops.0),
    })
});

/// The origin as the audit trail has it.
pub fn address(request: &HttpRequest) -> String {
    origin(request).to_string()
}
