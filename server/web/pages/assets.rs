//! The stylesheet, scripts and icon, which are built into the program.

use actix_web::{HttpRequest, HttpResponse, http::header};

use crate::{
    error::{Error, Result},
    web::extract::{self, At},
};

#[derive(rust_embed::Embed)]
#[folder = "static"]
struct Assets;

pub async fn serve(request: HttpRequest, At(name): At<String>) -> Result<HttpResponse> {
    let file = Assets::get(&name).ok_or(Error::NotFound("file"))?;
    let tag = format!("\"{}\"", hex::encode(&file.metadata.sha256_hash()[..16]));
    let unchanged = extract::header_text(&request, header::IF_NONE_MATCH) == Some(&tag);
    let mut response = if unchanged { HttpResponse::NotModified() } else { HttpResponse::Ok() };
    response.insert_header((header::ETAG, tag)).insert_header((header::CACHE_CONTROL, "no-cache"));
    Ok(if unchanged {
        response.finish()
    } else {
        response.content_type(file.metadata.mimetype()).body(file.data)
    })
}
