//! One list of routes, which is either served or described.

use actix_web::{dev::HttpServiceFactory, web::ServiceConfig};
use utoipa::openapi::OpenApi;
use utoipa_actix_web::OpenApiFactory;

/// utoipa's own registry does both at once, and holds every copy of each schema: 12 MB for each
/// worker.
pub enum Routes<'a> {
    Served(&'a mut ServiceConfig),
    Described(&'a mut OpenApi),
}

impl Routes<'_> {
    pub fn service(
        &mut self,
        route: impl HttpServiceFactory + OpenApiFactory + 'static,
    ) -> &mut Self {
        match self {
            Self::Served(config) => {
                config.service(route);
            }
            Self::Described(document) => {
                let mut schemas = Vec::new();
                route.schemas(&mut schemas);
                document.paths.merge(route.paths());
                document.components.get_or_insert_default().schemas.extend(schemas);
            }
        }
        self
    }
}
