//! Where notices go, and what became of each delivery.

use strum::VariantArray;
use uuid::Uuid;

use super::prelude::*;
use crate::{
    app::{
        channels::{self, ChannelView},
        deliveries::{self, Delivery, DeliveryFilter, MailStatus},
    },
    domain::{notices::delivery::DeliveryState, values::names::ChannelName},
};

pub const PATH: &str = "/notices";
const TEST_QUEUED: &str = "The test is queued. Its outcome shows under Deliveries.";

pub fn routes() -> Vec<Route> {
    vec![
        get(PATH, view),
        post("/notices/mail/test", test_mail),
        post("/notices/channels/{channel}/test", test_channel),
        post("/notices/deliveries/retry", retry_all),
        post("/notices/deliveries/{delivery}/retry", retry),
    ]
}

async fn view(visit: Visit, mut form: Form, paging: Paging) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let (mail, channels) =
        (deliveries::mail(app, caller).await?, channels::list(app, caller).await?);
    let list = async |filter: DeliveryFilter| deliveries::list(app, caller, &filter, &paging).await;
    let found = form.listing(list).await?;
    let backlogs = channels.iter().map(|view| view.backlog).chain([mail.backlog]);
    let failures = backlogs.map(|backlog| backlog.retrying + backlog.failed).sum();
    render!(
        visit, form, "notices/view.html",
        mail: MailStatus = mail, channels: Vec<ChannelView> = channels, deliveries: Page<Delivery> = found,
        failures: i64 = failures,
    )
}

/// Goes back to the page, which says what was done or why it was not.
pub async fn back(visit: Visit, form: Form, done: Option<impl AsRef<str>>) -> Reply {
    match done {
        Some(what) => visit.done(PATH, what),
        None => view(Visit { path: PATH.into(), ..visit }, form, Paging::default()).await,
    }
}

async fn test_mail(visit: Visit, mut form: Form) -> Reply {
    let queued = form
        .attempt(Ok(()), async |()| deliveries::test_mail(&visit.app, &visit.caller).await)
        .await?;
    back(visit, form, queued.map(|_| TEST_QUEUED)).await
}

async fn test_channel(visit: Visit, mut form: Form, At(name): At<ChannelName>) -> Reply {
    let test = async |name| deliveries::test_channel(&visit.app, &visit.caller, name).await;
    let queued = form.attempt(Ok(&name), test).await?;
    back(visit, form, queued.map(|_| TEST_QUEUED)).await
}

async fn retry(visit: Visit, mut form: Form, At(id): At<Uuid>) -> Reply {
    let due = form
        .attempt(Ok(id), async |id| deliveries::retry(&visit.app, &visit.caller, id).await)
        .await?;
    back(visit, form, due.map(|_| "It is being tried again.")).await
}

async fn retry_all(visit: Visit, mut form: Form) -> Reply {
    let due = form
        .attempt(Ok(()), async |()| deliveries::retry_all(&visit.app, &visit.caller).await)
        .await?;
    back(visit, form, due.map(|_| "Everything that had failed is being tried again.")).await
}
