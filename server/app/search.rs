//! One search over what the caller can see of tenants, namespaces and requests.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    App, Page, Paging,
    namespaces::{self, NamespaceFilter, NamespaceSummary},
    requests::{self, RequestFilter, RequestView},
    tenants::{self, TenantFilter, TenantView},
};
use crate::{access::Caller, error::Result};

const SHOWN: i64 = 8;

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Search {
    /// Words that must all be found, or a request's number.
    pub q: Option<String>,
}

/// The first eight of each. Each list's own route takes the same `q`, with `next` as its cursor.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = SearchResults)]
pub struct Found {
    #[schema(inline)]
    pub tenants: Page<TenantView>,
    #[schema(inline)]
    pub namespaces: Page<NamespaceSummary>,
    #[schema(inline)]
    pub requests: Page<RequestView>,
}

impl Found {
    pub fn is_empty(&self) -> bool {
        self.tenants.items.is_empty()
            && self.namespaces.items.is_empty()
            && self.requests.items.is_empty()
    }
}

pub async fn search(app: &App, caller: &Caller, Search { q }: Search) -> Result<Found> {
    let few = &Paging::first(if q.is_some() { SHOWN } else { 0 });
    Ok(Found {
        tenants: tenants::list(app, caller, &TenantFilter { q: q.clone() }, few).await?,
        namespaces: namespaces::list(
            app,
            caller,
            &NamespaceFilter { q: q.clone(), ..Default::default() },
            few,
        )
        .await?,
        requests: requests::list(app, caller, &RequestFilter { q, ..Default::default() }, few)
            .await?,
    })
}
