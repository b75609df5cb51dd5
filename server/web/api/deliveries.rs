//! Deliveries of notices, and the state of mail.

use uuid::Uuid;

use super::prelude::*;
use crate::app::deliveries::{self, Delivery, DeliveryFilter, MailStatus, Retried};

pub fn routes(config: &mut Routes) {
    config.service(list_deliveries).service(retry_deliveries).service(get_delivery);
    config.service(retry_delivery).service(get_mail).service(test_mail);
}

/// List deliveries, newest first
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Delivery>)))]
#[get("/deliveries")]
async fn list_deliveries(
    app: App,
    caller: Caller,
    Query(filter): Query<DeliveryFilter>,
    paging: Paging,
) -> Result<Json<Page<Delivery>>> {
    deliveries::list(&app, &caller, &filter, &paging).await.map(Json)
}

/// Try every delivery that has failed again, now
#[utoipa::path(responses((status = OK, body = Retried)))]
#[post("/deliveries/retry")]
async fn retry_deliveries(app: App, caller: Caller) -> Result<Json<Retried>> {
    deliveries::retry_all(&app, &caller).await.map(Json)
}

/// Read a delivery
#[utoipa::path(responses((status = OK, body = Delivery)))]
#[get("/deliveries/{delivery}")]
async fn get_delivery(app: App, caller: Caller, At(id): At<Uuid>) -> Result<Json<Delivery>> {
    deliveries::get(&app, &caller, id).await.map(Json)
}

/// Try a delivery again, now
#[utoipa::path(responses((status = OK, body = Delivery)))]
#[post("/deliveries/{delivery}/retry")]
async fn retry_delivery(app: App, caller: Caller, At(id): At<Uuid>) -> Result<Json<Delivery>> {
    deliveries::retry(&app, &caller, id).await.map(Json)
}

/// Say whether mail is set up, and how much of it has failed
#[utoipa::path(responses((status = OK, body = MailStatus)))]
#[get("/mail")]
async fn get_mail(app: App, caller: Caller) -> Result<Json<MailStatus>> {
    deliveries::mail(&app, &caller).await.map(Json)
}

/// Queue a test for your own address
#[utoipa::path(responses((status = CREATED, body = Delivery)))]
#[post("/mail/test")]
async fn test_mail(app: App, caller: Caller) -> Result<Created<Delivery>> {
    deliveries::test_mail(&app, &caller).await.map(Created)
}
