//! Pages.
pub(super) fn mount(_: &mut actix_web::web::ServiceConfig) {}
