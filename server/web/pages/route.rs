//! The table of pages, which a test can read as well as the router.

use actix_web::{FromRequest, Handler, guard, http::Method, web};

use super::visit::Reply;

pub struct Route {
    pub methods: Vec<Method>,
    pub path: &'static str,
    pub(super) handler: actix_web::Route,
}

fn route<A: FromRequest + 'static>(
    methods: Vec<Method>,
    path: &'static str,
    handler: impl Handler<A, Output = Reply>,
) -> Route {
    let allowed = methods.clone();
    let handler = web::route()
        .guard(guard::fn_guard(move |call| allowed.contains(&call.head().method)))
        .to(handler);
    Route { methods, path, handler }
}

pub fn get<A: FromRequest + 'static>(
    path: &'static str,
    handler: impl Handler<A, Output = Reply>,
) -> Route {
    route(vec![Method::GET], path, handler)
}

pub fn post<A: FromRequest + 'static>(
    path: &'static str,
    handler: impl Handler<A, Output = Reply>,
) -> Route {
    route(vec![Method::POST], path, handler)
}

/// One handler shows the form, checks it as it is typed, and takes it.
pub fn form_at<A: FromRequest + 'static>(
    path: &'static str,
    handler: impl Handler<A, Output = Reply>,
) -> Route {
    route(vec![Method::GET, Method::POST], path, handler)
}
