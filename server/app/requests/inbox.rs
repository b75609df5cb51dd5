//! The requests that wait for the caller's word.
//!
//! The page asks every two seconds, so a request is worked out again only when something that it
//! rests on has changed. An approval does not rely on this: it works the request out in any case.

use std::time::Duration;

use super::{current::Current, view::RequestView};
use crate::{
    access::Caller,
    app::{App, Page, Paging},
    domain::requests::State,
    error::Result,
    store::{
        self,
        requests::{
            Request, RequestFilter,
            checks::{self, Check},
        },
    },
};

/// How soon the inbox shows what changed outside a check's basis, such as a namespace's use.
const CHECK_LIFETIME: Duration = Duration::from_secs(30);

pub async fn list(
    app: &App,
    caller: &Caller,
    filter: &RequestFilter,
    paging: &Paging,
) -> Result<Page<RequestView>> {
    let page = store::requests::list(&mut *app.db().await?, caller.scope(), filter, paging).await?;
    let ids: Vec<_> = page.items.iter().map(|request| request.id).collect();
    let known = checks::of(&mut *app.db().await?, &ids, CHECK_LIFETIME).await?;

    let mut items = Vec::new();
    for stored in page.items {
        let Some(check) = known.iter().find(|check| check.request == stored.id) else { continue };
        let request = if check.holds {
            as_checked(stored, check)
        } else {
            check_again(app, caller, stored, &check.basis).await?
        };
        if request.state == State::Pending {
            items.push(RequestView::of(request));
        }
    }
    if known.iter().any(|check| !check.holds) {
        checks::forget_older_than(&mut *app.db().await?, CHECK_LIFETIME).await?;
    }
    Ok(Page { items, next: page.next })
}

fn as_checked(mut request: Request, check: &Check) -> Request {
    request.problem = check.problem.clone();
    if let Some(terms) = &check.terms {
        request.terms = terms.clone();
    }
    request
}

/// `basis` was read before this began, so a change that comes meanwhile voids what is saved.
async fn check_again(app: &App, caller: &Caller, stored: Request, basis: &str) -> Result<Request> {
    let stored_terms = stored.terms.clone();
    let request = Current::of(app, caller, stored).await?.request;
    let check = Check {
        request: request.id,
        basis: basis.to_owned(),
        holds: true,
        problem: request.problem.clone(),
        terms: (request.terms != stored_terms).then(|| request.terms.clone()),
    };
    checks::save(&mut *app.db().await?, &check).await?;
    Ok(request)
}
