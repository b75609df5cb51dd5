//! Starts a sender for each receiver that has a delivery due.

use std::{collections::HashMap, sync::Arc};

use tokio_util::task::AbortOnDropHandle;

use super::{Mailer, addressing, post, sender::Sender};
use crate::{
    app::{
        App,
        loops::{Job, Loop, Next},
    },
    domain::values::names::ChannelName,
    error::Result,
    store::{self, connections::Lane},
};

/// A channel has one sender, which keeps its messages in order. Mail has several, as one address
/// may be slow.
const MAIL_SENDERS: usize = 4;

/// The tasks that are sending for each channel, and for mail under `None`. A slow receiver holds
/// only its own.
type Senders = HashMap<Option<ChannelName>, Vec<AbortOnDropHandle<()>>>;

pub struct Outbox(Arc<Sender>);

impl Outbox {
    pub fn new(app: App, mailer: Option<Mailer>) -> anyhow::Result<Self> {
        let app = app.on(Lane::Background);
        let outbox = Loop::new(&app, Job::Outbox, None);
        Ok(Self(Arc::new(Sender { app, outbox, mailer, poster: post::Poster::new()? })))
    }

    /// Runs until it is dropped. Every replica may run it. An attempt that is cut short is made
    /// again after its lease.
    pub async fn run(self) {
        let outbox = &self.0.outbox;
        let mut senders = Senders::new();
        loop {
            let next = outbox.turn(self.dispatch(&mut senders)).await;
            outbox.wait(next).await;
        }
    }

    async fn dispatch(&self, senders: &mut Senders) -> Result<Next> {
        let Sender { app, mailer, .. } = &*self.0;
        addressing::address_next(app, mailer.is_some()).await?;
        senders.retain(|_, tasks| {
            tasks.retain(|task| !task.is_finished());
            !tasks.is_empty()
        });
        let db = &mut *app.db().await?;
        for channel in store::sending::with_work(db).await? {
            let width = if channel.is_some() { 1 } else { MAIL_SENDERS };
            let start =
                || AbortOnDropHandle::new(tokio::spawn(self.0.clone().drain(channel.clone())));
            senders.entry(channel.clone()).or_default().resize_with(width, start);
        }
        Ok(store::agenda::next_delivery(db).await?)
    }
}
