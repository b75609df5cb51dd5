//! What the clusters refused.

use strum::VariantArray;

use super::prelude::*;
use crate::{
    app::denials::{self, DenialView},
    domain::denials::DenialKind,
};

pub fn routes() -> Vec<Route> {
    vec![get("/denials", list)]
}

async fn list(visit: Visit, mut form: Form, paging: Paging) -> Reply {
    let found = form.listing(async |filter| denials::list(&visit.app, &visit.caller, &filter, &paging).await).await?;
    render!(visit, form, "denials/list.html", denials: Page<DenialView> = found)
}
