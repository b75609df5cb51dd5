//! A replica's connections to Postgres. None of them can keep anyone waiting for ever.
//!
//! They all belong to one `Session`, which lasts while its heartbeat is answered. When a beat is
//! missed, whoever holds a connection is cut off, and a new session starts with new connections.

mod heartbeat;
mod lane;
mod lease;
mod session;

use std::{sync::Arc, time::Duration};

pub(crate) use lane::Lane;
pub(crate) use lease::{Connection, Transaction, attend};
pub(crate) use session::Session;
use sqlx::postgres::PgConnectOptions;
use tokio::{sync::watch, time::timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::news::News;

/// How long work waits for the next session. That bridges a failover, but not an outage.
const BRIDGE: Duration = Duration::from_millis(1500);
const FIRST_SESSION: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Up,
    ReadOnly,
    Down,
}

pub(crate) struct Database {
    /// None between two sessions.
    session: watch::Receiver<Option<Arc<Session>>>,
    pub news: Arc<News>,
    _stop: DropGuard,
}

impl Database {
    /// Returns once the first session has begun.
    pub async fn connect(options: PgConnectOptions) -> anyhow::Result<Self> {
        let (sender, session) = watch::channel(None);
        let news = Arc::new(News::default());
        let stop = CancellationToken::new();
        heartbeat::start(options, sender, news.clone(), stop.clone())?;
        let database = Self { session, news, _stop: stop.drop_guard() };
        if database.session_within(FIRST_SESSION).await.is_err() {
            anyhow::bail!("cannot keep a session with Postgres");
        }
        Ok(database)
    }

    /// As of the last heartbeat.
    pub fn condition(&self) -> Condition {
        match &*self.session.borrow() {
            Some(session) if session.is_read_only() => Condition::ReadOnly,
            Some(_) => Condition::Up,
            None => Condition::Down,
        }
    }

    pub async fn session(&self) -> sqlx::Result<Arc<Session>> {
        self.session_within(BRIDGE).await
    }

    pub async fn session_within(&self, patience: Duration) -> sqlx::Result<Arc<Session>> {
        let mut sessions = self.session.clone();
        match timeout(patience, sessions.wait_for(Option::is_some)).await {
            Ok(Ok(session)) => session.clone().ok_or(sqlx::Error::PoolClosed),
            Ok(Err(_)) | Err(_) => Err(sqlx::Error::PoolTimedOut),
        }
    }
}
