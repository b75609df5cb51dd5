//! The senders' queue: a delivery is leased for one attempt, and its outcome is written afterwards.

use std::time::Duration;

use sqlx::{Result, query, query_as, query_scalar};
use uuid::Uuid;

use super::Db;
use crate::domain::{
    notices::{channel::ChannelKind, delivery::DeliveryState, notice::Message},
    values::names::{ChannelName, Email},
};

/// One attempt, with its receiver as it is now.
#[derive(sqlx::FromRow)]
pub struct Attempt {
    pub id: Uuid,
    /// Counts this one.
    pub attempts: i32,
    #[sqlx(flatten)]
    pub message: Message,
    pub kind: Option<ChannelKind>,
    pub sealed_url: Option<Vec<u8>>,
    pub sealed_secret: Option<Vec<u8>>,
    /// None where the account has been disabled or has lost its address.
    pub email: Option<Email>,
}

/// The channels that have a delivery due. None stands for mail.
pub async fn with_work(db: &mut Db) -> Result<Vec<Option<ChannelName>>> {
    let sql = "select distinct channel from deliveries
        where state in ('pending', 'retrying')
            and due_at <= now() and (leased_until > now()) is not true";
    query_scalar(sql).fetch_all(db).await
}

/// Leases the delivery of a channel, or else of mail, that has been due for longest.
pub async fn claim(
    db: &mut Db,
    channel: Option<&ChannelName>,
    lease: Duration,
) -> Result<Option<Attempt>> {
    let sql = "with claimed as (
            update deliveries
            set attempts = attempts + 1, leased_until = now() + make_interval(secs => $2)
            where id = (
                select id from deliveries
                where state in ('pending', 'retrying') and coalesce(channel, '') = coalesce($1, '')
                    and due_at <= now() and (leased_until > now()) is not true
                order by due_at, position limit 1 for update skip locked)
            returning *
        )
        select d.id, d.attempts, n.at, n.topic, n.tenant, n.title, n.text, n.path, n.data,
            c.kind, c.sealed_url, c.sealed_secret, u.email
        from claimed d
        join notices n on n.id = d.notice_id
        left join channels c on c.name = d.channel
        left join users u on u.name = d.recipient and not u.disabled";
    query_as(sql).bind(channel).bind(lease.as_secs_f64()).fetch_optional(db).await
}

/// Does nothing if the lease ran out and a later attempt has begun.
pub async fn settle(
    db: &mut Db,
    attempt: &Attempt,
    state: DeliveryState,
    error: Option<&str>,
    pause: Duration,
) -> Result<()> {
    let sql = "update deliveries
        set state = $3, error = $4, due_at = now() + make_interval(secs => $5),
            tried_at = now(), leased_until = null
        where id = $1 and attempts = $2";
    query(sql)
        .bind(attempt.id)
        .bind(attempt.attempts)
        .bind(state)
        .bind(error)
        .bind(pause.as_secs_f64())
        .execute(db)
        .await
        .map(drop)
}
