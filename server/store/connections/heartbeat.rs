//! Keeps a session going: asks Postgres for a sign of life each second, and hears its notifications.
//!
//! It has a thread of its own, so that a busy replica is not taken for a dead one.

use std::{
    convert::Infallible,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use sqlx::{
    Acquire, Connection,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};
use tokio::{
    runtime::Handle,
    sync::watch,
    time::{Instant, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::Session;
use crate::store::{
    Db,
    news::{self, News},
    replicas, sync,
};

/// Together well below the time after which Postgres ends a silent session and frees its locks.
const BEAT: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(4);
const RECONNECT: Duration = Duration::from_millis(250);

struct Heart {
    options: PgConnectOptions,
    home: Handle,
    current: watch::Sender<Option<Arc<Session>>>,
    news: Arc<News>,
    /// This replica's session before the current one. Postgres may not know yet that it has ended.
    previous: Option<i32>,
}

pub(super) fn start(
    options: PgConnectOptions,
    current: watch::Sender<Option<Arc<Session>>>,
    news: Arc<News>,
    stop: CancellationToken,
) -> std::io::Result<()> {
    let heart = Heart { options, home: Handle::current(), current, news, previous: None };
    std::thread::Builder::new().name("heartbeat".into()).spawn(move || heart.run(&stop))?;
    Ok(())
}

impl Heart {
    fn run(mut self, stop: &CancellationToken) {
        let mut reported = String::new();
        while !stop.is_cancelled() {
            let session = Arc::new(Session::new(self.options.clone(), self.home.clone()));
            let outcome = self.keep_on_own_runtime(&session, stop);
            let had_begun = self.current.send_replace(None).is_some();
            session.ended.cancel();
            if had_begun {
                self.previous = Some(session.id);
            }
            if let Err(error) = outcome {
                let error = format!("{error:#}");
                if had_begun || error != reported {
                    tracing::error!(error, "Postgres does not answer");
                }
                reported = error;
                std::thread::sleep(RECONNECT);
            }
        }
    }

    /// Ending the runtime closes the connection, where the driver would wait on it for ever.
    fn keep_on_own_runtime(&self, session: &Arc<Session>, stop: &CancellationToken) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(stop.run_until_cancelled(self.keep(session)));
        runtime.shutdown_background();
        outcome.transpose().map(drop)
    }

    async fn keep(&self, session: &Arc<Session>) -> Result<Infallible> {
        let begun = timeout(PATIENCE, self.begin(session)).await;
        let mut listener = begun.context("it accepts no connection")??;
        self.current.send_replace(Some(session.clone()));
        self.news.wake_all();
        if self.previous.is_some() {
            tracing::info!("Postgres answers again");
        }
        loop {
            let next_beat = Instant::now() + BEAT;
            while let Ok(heard) = timeout_at(next_beat, listener.try_recv()).await {
                self.news.receive(&heard?.context("it closed the connection")?);
                if Instant::now() > next_beat {
                    break;
                }
            }
            let beat = timeout(PATIENCE, self.beat(&mut listener, session)).await;
            beat.context("it missed a heartbeat")??;
            if session.is_read_only() && self.new_connections_can_write().await {
                bail!("it is read-only, and another server has taken its place");
            }
        }
    }

    async fn begin(&self, session: &Session) -> Result<PgListener> {
        // A pool would retry until its time-out, and then hide the reason.
        Db::connect_with(&self.options).await?.close().await?;
        let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with(self.options.clone());
        let mut listener = PgListener::connect_with(&pool).await?;
        // A new connection would not hold the session's locks.
        listener.eager_reconnect(false);
        let db = listener.acquire().await?;
        replicas::expect_heartbeat(db).await?;
        replicas::begin_session(db, session.id).await?;
        listener.listen_all([sync::CHANNEL, news::CHANNEL]).await?;
        self.beat(&mut listener, session).await?;
        Ok(listener)
    }

    async fn beat(&self, listener: &mut PgListener, session: &Session) -> Result<()> {
        let db = listener.acquire().await?;
        let pulse = replicas::pulse(db, self.previous).await?;
        let was_read_only = session.read_only.swap(pulse.read_only, Ordering::Relaxed);
        if pulse.read_only && !was_read_only {
            tracing::error!("Postgres is read-only");
        }
        // They may hold a tenant's lock, and so keep its grants from ending.
        if !pulse.orphans.is_empty()
            && let Err(error) = replicas::terminate(db, &pulse.orphans).await
        {
            tracing::debug!(%error, "cannot end the connections of a session that is over");
        }
        Ok(())
    }

    async fn new_connections_can_write(&self) -> bool {
        let ask = async {
            let mut db = Db::connect_with(&self.options).await?;
            let pulse = replicas::pulse(&mut db, None).await?;
            db.close().await?;
            anyhow::Ok(!pulse.read_only)
        };
        matches!(timeout(BEAT, ask).await, Ok(Ok(true)))
    }
}
