//! Starts a sender for each receiver that has a delivery due.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio_util::task::AbortOnDropHandle;

use super::{Mailer, addressing, post, sender::Sender};
use crate::{app::App, domain::values::names::ChannelName, error::Result, store};

const TICK: Duration = Duration::from_millis(500);
/// A channel has one sender, which keeps its messages in order. Mail has several, as one address
/// may be slow.
const MAIL_SENDERS: usize = 4;

/// The tasks that are sending for each channel, and for mail under `None`. A slow receiver holds
/// only its own.
type Lanes = HashMap<Option<ChannelName>, Vec<AbortOnDropHandle<()>>>;

pub struct Outbox(Arc<Sender>);

impl Outbox {
    pub fn new(app: App, mailer: Option<Mailer>) -> anyhow::Result<Self> {
        Ok(Self(Arc::new(Sender { app, mailer, poster: post::Poster::new()? })))
    }

    /// Runs until it is dropped. Every replica may run it. An attempt that is cut short is made
    /// again after its lease.
    pub async fn run(self) {
        let mut lanes = Lanes::new();
        loop {
            if let Err(error) = self.tick(&mut lanes).await {
                tracing::warn!(error = error.for_log(), "cannot look for notices to send");
            }
            tokio::time::sleep(TICK).await;
        }
    }

    async fn tick(&self, lanes: &mut Lanes) -> Result<()> {
        let Sender { app, mailer, .. } = &*self.0;
        addressing::address_next(app, mailer.is_some()).await?;
        lanes.retain(|_, tasks| {
            tasks.retain(|task| !task.is_finished());
            !tasks.is_empty()
        });
        for channel in store::sending::with_work(&mut *app.db().await?).await? {
            let width = if channel.is_some() { 1 } else { MAIL_SENDERS };
            let start =
                || AbortOnDropHandle::new(tokio::spawn(self.0.clone().drain(channel.clone())));
            lanes.entry(channel.clone()).or_default().resize_with(width, start);
        }
        Ok(())
    }
}
