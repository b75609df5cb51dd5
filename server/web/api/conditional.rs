//! `ETag` on what can be edited, and `If-Match` on the calls that change it.

use actix_web::{
    HttpRequest, HttpResponse, Responder,
    body::BoxBody,
    http::header::{self, EntityTag, Header, IfMatch},
};
use serde::Serialize;

use crate::{
    access::Caller,
    domain::values::etag::{ETag, Editable, Expectation},
    error::{Error, Result},
    web::extract::extractor,
};

/// The routes whose replies have an `ETag`, and whose changes take `If-Match`.
pub const EDITABLE: [&str; 12] = [
    "/channels/{channel}",
    "/clusters/{cluster}",
    "/clusters/{cluster}/prices",
    "/guardrails/{guardrail}",
    "/limits",
    "/profiles/{profile}",
    "/requests/{id}",
    "/settings",
    "/settings/suggestions",
    "/tenants/{tenant}",
    "/users/{user}",
    "/workflows/{workflow}",
];

/// It takes `If-Match` with the `ETag` of the guardrail, profile or workflow that it saves over.
pub const RESTORE: &str = "/revisions/{kind}/{name}/{number}/restore";

/// The caller, with what their `If-Match` expects to be stored.
pub struct Editor(pub Caller);

extractor!(Editor, |request| {
    let caller = Caller::extract(request).into_inner()?;
    Ok(Self(caller.expecting(expectation(request)?)))
});

fn expectation(request: &HttpRequest) -> Result<Expectation> {
    if !request.headers().contains_key(header::IF_MATCH) {
        return Ok(Expectation::None);
    }
    match IfMatch::parse(request) {
        Ok(IfMatch::Any) => Ok(Expectation::Exists),
        // A proxy that compresses replies marks their tags as weak, so a weak one counts too.
        Ok(IfMatch::Items(tags)) if !tags.is_empty() => {
            Ok(Expectation::OneOf(tags.iter().map(|tag| ETag(tag.tag().into())).collect()))
        }
        Ok(IfMatch::Items(_)) | Err(_) => {
            Err(Error::Malformed("Give If-Match an ETag as it came, with its quotes.".into()))
        }
    }
}

/// A JSON reply with the `ETag` of what it shows.
pub struct Tagged<T>(ETag, T);

impl<T> Tagged<T> {
    pub fn by<E: Editable>(body: T, editable: impl FnOnce(&T) -> &E) -> Self {
        Self(editable(&body).etag(), body)
    }
}

impl<T: Editable> From<T> for Tagged<T> {
    fn from(body: T) -> Self {
        Self(body.etag(), body)
    }
}

impl<T: Serialize> Responder for Tagged<T> {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        let Self(ETag(tag), body) = self;
        HttpResponse::Ok().insert_header(header::ETag(EntityTag::new_strong(tag))).json(body)
    }
}
