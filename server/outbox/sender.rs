//! Works through one receiver's deliveries: lease, send, record. No connection to Postgres is held
//! during a send.

use std::{sync::Arc, time::Duration};

use chrono::Utc;

use super::{Mailer, post::Poster, slack, webhook};
use crate::{
    app::{App, loops::Loop},
    domain::{
        notices::{
            channel::{ChannelKind, ChannelUrl, SigningSecret},
            delivery::{DeliveryState, Failure},
        },
        values::names::ChannelName,
    },
    error::Result,
    store::{self, sending::Attempt},
};

/// Longer than any send may take, with the wait for a connection to record it.
const LEASE: Duration = Duration::from_secs(60);

pub struct Sender {
    pub app: App,
    pub outbox: Loop,
    pub mailer: Option<Mailer>,
    pub poster: Poster,
}

impl Sender {
    /// Sends what is due for a channel, or else by mail, and ends when nothing is.
    pub async fn drain(self: Arc<Self>, channel: Option<ChannelName>) {
        while self.outbox.turn(self.send_next(channel.as_ref())).await == Some(true) {}
    }

    /// Returns whether a delivery was due.
    async fn send_next(&self, channel: Option<&ChannelName>) -> Result<bool> {
        let claimed = store::sending::claim(&mut *self.app.db().await?, channel, LEASE).await?;
        let Some(attempt) = claimed else { return Ok(false) };
        let link = self.app.link(&attempt.message.path);
        let sent = match channel {
            Some(channel) => self.post(channel, &attempt, &link).await,
            None => self.mail(&attempt, &link).await,
        };
        let failure = sent.err();
        let pause =
            failure.as_ref().and_then(|it| it.pause(attempt.message.topic, attempt.attempts));
        let reason = failure.as_ref().map(|failure| failure.reason.as_str());
        let state = match (reason, pause) {
            (None, _) => DeliveryState::Delivered,
            (Some(_), Some(_)) => DeliveryState::Retrying,
            (Some(_), None) => DeliveryState::Failed,
        };
        if let Some(error) = reason {
            let channel = channel.map(ChannelName::as_str);
            tracing::warn!(delivery = %attempt.id, channel, %state, error, "cannot deliver a notice");
        }
        let db = &mut *self.app.db().await?;
        store::sending::settle(db, &attempt, state, reason, pause.unwrap_or_default()).await?;
        Ok(true)
    }

    async fn post(
        &self,
        channel: &ChannelName,
        attempt: &Attempt,
        link: &str,
    ) -> Result<(), Failure> {
        let open = |purpose: String, sealed: &Option<Vec<u8>>| {
            let opened = self.app.key.open(&purpose, sealed.as_deref().unwrap_or_default());
            opened.map_err(|_| {
                Failure::passing(format!("The secret key does not open {purpose}. Enter it again."))
            })
        };
        let url = open(ChannelUrl::purpose(channel), &attempt.sealed_url)?;
        let post = if attempt.kind == Some(ChannelKind::Slack) {
            slack::post(&attempt.message, link)
        } else {
            let secret = open(SigningSecret::purpose(channel), &attempt.sealed_secret)?;
            webhook::post(attempt.id, &attempt.message, link, &secret, Utc::now())
        };
        self.poster.send(&String::from_utf8_lossy(&url), post).await
    }

    async fn mail(&self, attempt: &Attempt, link: &str) -> Result<(), Failure> {
        let to = attempt.email.as_ref();
        let to =
            to.ok_or_else(|| Failure::lasting("The account is now disabled, or has no address."))?;
        let mailer =
            self.mailer.as_ref().ok_or_else(|| Failure::passing("No mail server is set."))?;
        mailer.send(attempt.id, to, &attempt.message, link).await
    }
}
