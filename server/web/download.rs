//! Files that pages and REST hand out.

use actix_web::{HttpResponse, HttpResponseBuilder, http::header::ContentDisposition, web::Bytes};
use futures::{Stream, TryStreamExt};

use crate::error::Result;

pub const YAML: &str = "application/yaml";
pub const CSV: &str = "text/csv; charset=utf-8";

fn attachment(name: &str, content_type: &str) -> HttpResponseBuilder {
    let mut response = HttpResponse::Ok();
    response.content_type(content_type).insert_header(ContentDisposition::attachment(name));
    response
}

pub fn yaml(name: &str, text: String) -> HttpResponse {
    attachment(name, YAML).body(text)
}

pub fn csv(name: &str, rows: impl Stream<Item = Result<Vec<u8>>> + 'static) -> HttpResponse {
    attachment(name, CSV).streaming(rows.map_ok(Bytes::from))
}
