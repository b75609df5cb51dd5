//! What the outbox has sent and what it could not, with tests and retries on an admin's word.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{App, Page, Paging, channels};
pub use crate::store::deliveries::{Backlog, Delivery, DeliveryFilter};
use crate::{
    access::Caller,
    domain::{notices::delivery::DeliveryState, values::names::ChannelName},
    error::{Error, Result},
    store::{self, Db, audit, deliveries::Receiver},
};

#[derive(Debug, Serialize, ToSchema)]
pub struct MailStatus {
    /// The sender of Leasehold's mail. Null where no mail server is set.
    pub from: Option<String>,
    pub backlog: Backlog,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Retried {
    /// How many deliveries are now due.
    pub count: u64,
}

pub async fn list(
    app: &App,
    caller: &Caller,
    filter: &DeliveryFilter,
    paging: &Paging,
) -> Result<Page<Delivery>> {
    caller.must_oversee()?;
    store::deliveries::list(&mut *app.db().await?, caller.scope(), filter, paging).await
}

pub async fn get(app: &App, caller: &Caller, id: Uuid) -> Result<Delivery> {
    caller.must_oversee()?;
    find(&mut *app.db().await?, caller, id).await
}

async fn find(db: &mut Db, caller: &Caller, id: Uuid) -> Result<Delivery> {
    store::deliveries::get(db, caller.scope(), id).await?.ok_or(Error::NotFound("delivery"))
}

pub async fn mail(app: &App, caller: &Caller) -> Result<MailStatus> {
    caller.must_oversee()?;
    let backlog = store::deliveries::backlog(&mut *app.db().await?, None).await?;
    Ok(MailStatus { from: app.services.mail_from.clone(), backlog })
}

pub async fn retry(app: &App, caller: &Caller, id: Uuid) -> Result<Delivery> {
    caller.must_be_admin()?;
    let mut tx = app.begin().await?;
    store::deliveries::retry(&mut tx, Some(id)).await?;
    let delivery = find(&mut tx, caller, id).await?;
    if delivery.state == DeliveryState::Delivered {
        return Err(Error::conflict("This has been delivered already."));
    }
    audit::record(caller.name(), "delivery.retried", id).write(&mut tx).await?;
    tx.commit().await?;
    Ok(delivery)
}

pub async fn retry_all(app: &App, caller: &Caller) -> Result<Retried> {
    caller.must_be_admin()?;
    let mut tx = app.begin().await?;
    let retried = Retried { count: store::deliveries::retry(&mut tx, None).await? };
    audit::record(caller.name(), "delivery.retried", "all").after(&retried).write(&mut tx).await?;
    tx.commit().await?;
    Ok(retried)
}

pub async fn test_channel(app: &App, caller: &Caller, name: &ChannelName) -> Result<Delivery> {
    caller.must_be_admin()?;
    let mut tx = app.begin().await?;
    channels::find(&mut tx, name).await?;
    let delivery = queue_test(&mut tx, caller, Receiver::Channel(name)).await?;
    audit::record(caller.name(), "channel.tested", name).write(&mut tx).await?;
    tx.commit().await?;
    Ok(delivery)
}

/// Goes to the caller's own address.
pub async fn test_mail(app: &App, caller: &Caller) -> Result<Delivery> {
    caller.must_be_admin()?;
    if app.services.mail_from.is_none() {
        return Err(Error::conflict(
            "No mail server is set. Start Leasehold with LEASEHOLD_SMTP_HOST.",
        ));
    }
    if caller.user.email.is_none() {
        return Err(Error::conflict(
            "A test goes to your own address, and your account has none. Add one first.",
        ));
    }
    let mut tx = app.begin().await?;
    let delivery = queue_test(&mut tx, caller, Receiver::Account(caller.name())).await?;
    audit::record(caller.name(), "mail.tested", caller.name()).write(&mut tx).await?;
    tx.commit().await?;
    Ok(delivery)
}

async fn queue_test(db: &mut Db, caller: &Caller, receiver: Receiver<'_>) -> Result<Delivery> {
    let text = format!("{} sent this to check that notices arrive here.", caller.name());
    let notice =
        store::notices::insert_test(db, "A test from Leasehold", &text, "/notices").await?;
    let made = store::deliveries::insert(db, notice, &[receiver]).await?;
    find(db, caller, made[0]).await
}
