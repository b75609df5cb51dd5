//! Deliveries, as they are made out and as admins see them.

use serde::{Deserialize, Serialize};
use sqlx::{query, query_as, query_scalar};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Db, Page, Paging, Scope};
use crate::{
    domain::{
        DateTime,
        notices::{delivery::DeliveryState, notice::Topic},
        values::names::{ChannelName, TenantName, UserName},
    },
    error::Result,
};

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Delivery {
    /// The same in every attempt.
    pub id: Uuid,
    #[serde(skip)]
    position: i64,
    /// When the notice was raised.
    pub at: DateTime,
    pub topic: Topic,
    pub tenant: Option<TenantName>,
    pub title: String,
    /// The page that it is about.
    pub path: String,
    /// Null for mail.
    pub channel: Option<ChannelName>,
    /// For mail: the account that it goes to.
    pub recipient: Option<UserName>,
    pub state: DeliveryState,
    pub attempts: i32,
    pub tried_at: Option<DateTime>,
    pub next_attempt_at: Option<DateTime>,
    /// Why the last attempt failed.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DeliveryFilter {
    pub state: Option<DeliveryState>,
    pub channel: Option<ChannelName>,
}

/// How many deliveries of a channel, or of mail, have not arrived.
#[derive(Clone, Copy, Debug, Default, Serialize, ToSchema, sqlx::FromRow)]
pub struct Backlog {
    pub retrying: i64,
    pub failed: i64,
}

#[derive(Clone, Copy)]
pub enum Receiver<'a> {
    Channel(&'a ChannelName),
    Account(&'a UserName),
}

macro_rules! select_delivery {
    ($rest:literal) => {
        concat!(
            "select d.*, n.at, n.topic, n.tenant, n.title, n.path,
                case when d.state in ('pending', 'retrying') then d.due_at end as next_attempt_at
            from deliveries d join notices n on n.id = d.notice_id where $1 ",
            $rest
        )
    };
}

pub async fn insert(db: &mut Db, notice: i64, receivers: &[Receiver<'_>]) -> Result<Vec<Uuid>> {
    let mut channels = Vec::new();
    let mut accounts = Vec::new();
    for receiver in receivers {
        match receiver {
            Receiver::Channel(name) => {
                channels.push(Some(name.as_str()));
                accounts.push(None);
            }
            Receiver::Account(name) => {
                channels.push(None);
                accounts.push(Some(name.as_str()));
            }
        }
    }
    let sql = "insert into deliveries (notice_id, channel, recipient)
        select $1, * from unnest($2::text[], $3::text[])
        returning id";
    Ok(query_scalar(sql).bind(notice).bind(channels).bind(accounts).fetch_all(db).await?)
}

pub async fn get(db: &mut Db, scope: &Scope, id: Uuid) -> Result<Option<Delivery>> {
    let sql = select_delivery!("and d.id = $2");
    Ok(query_as(sql).bind(scope.everything()).bind(id).fetch_optional(db).await?)
}

/// Newest first.
pub async fn list(
    db: &mut Db,
    scope: &Scope,
    filter: &DeliveryFilter,
    paging: &Paging,
) -> Result<Page<Delivery>> {
    let sql = select_delivery!(
        "and d.position < $2
            and ($3::text is null or d.state = $3)
            and ($4::text is null or d.channel = $4)
        order by d.position desc limit $5"
    );
    let before = paging.number()?.unwrap_or(i64::MAX);
    let found = query_as(sql)
        .bind(scope.everything())
        .bind(before)
        .bind(filter.state)
        .bind(&filter.channel)
        .bind(paging.rows())
        .fetch_all(db)
        .await?;
    Ok(paging.page(found, |delivery: &Delivery| delivery.position.to_string()))
}

/// Of a channel, or else of mail.
pub async fn backlog(db: &mut Db, channel: Option<&ChannelName>) -> Result<Backlog> {
    let sql = "select count(*) filter (where state = 'retrying') as retrying,
            count(*) filter (where state = 'failed') as failed
        from deliveries where state <> 'delivered' and channel is not distinct from $1";
    Ok(query_as(sql).bind(channel).fetch_one(db).await?)
}

/// Makes one delivery that has failed due now, or all of them. Returns how many. A lease that is
/// held stays.
pub async fn retry(db: &mut Db, only: Option<Uuid>) -> Result<u64> {
    let sql = "update deliveries set state = 'retrying', due_at = now()
        where state in ('retrying', 'failed') and ($1::uuid is null or id = $1)";
    Ok(query(sql).bind(only).execute(db).await?.rows_affected())
}

/// Ends the pauses of a channel's deliveries.
pub async fn hasten(db: &mut Db, channel: &ChannelName) -> Result<()> {
    let sql = "update deliveries set due_at = now() where channel = $1 and state = 'retrying'";
    query(sql).bind(channel).execute(db).await?;
    Ok(())
}
