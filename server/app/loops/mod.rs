//! What every background loop is built from. It works in turns, and sleeps between them until it
//! hears of work or its next time comes.
//!
//! ```text
//! let outbox = Loop::new(&app, Job::Outbox, None);
//! loop {
//!     let next = outbox.turn(send(&app)).await;
//!     outbox.wait(next).await;
//! }
//! ```

mod jobs;
mod record;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
pub(crate) use jobs::Job;
use record::Record;
pub(crate) use record::{Loops, Report};
use tokio::time::{sleep, timeout};

use super::App;
use crate::{
    domain::values::names::ClusterName,
    error::Result,
    store::{
        connections::attend,
        news::{Heard, Subscription},
    },
};

const AFTER_FAILURE: Duration = Duration::from_secs(1);
/// During an outage of Postgres a loop tries this often, so that it does not fill the log.
const DURING_OUTAGE: Duration = Duration::from_secs(30);

/// When a loop has work that no news will tell of. None is never.
pub(crate) type Next = Option<Duration>;

/// Its clones are the same loop, for turns that run side by side.
#[derive(Clone)]
pub(crate) struct Loop {
    app: App,
    job: Job,
    cluster: Option<ClusterName>,
    record: Arc<Record>,
    news: Arc<Subscription>,
}

impl Loop {
    pub fn new(app: &App, job: Job, cluster: Option<&ClusterName>) -> Self {
        let cluster = cluster.cloned();
        Self {
            app: app.clone(),
            job,
            record: app.loops.add(job, cluster.clone()),
            news: app.database.news.subscribe(job.row().topics, cluster.clone()),
            cluster,
        }
    }

    /// Returns none, with the cause in the log, if the work failed or was stuck and so cut off.
    pub fn turn<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Option<T>> {
        let work = AssertUnwindSafe(attend(work)).catch_unwind();
        async move {
            let job = self.job;
            let cluster = self.cluster.as_deref();
            let turn = self.record.begin_turn();
            let why = match timeout(job.row().deadline, work).await {
                Ok(Ok(Some(outcome))) => {
                    turn.ended();
                    if let Err(error) = &outcome {
                        tracing::warn!(%job, cluster, error = error.for_log(), "a turn failed");
                    }
                    return outcome.ok();
                }
                Ok(Ok(None)) => "its connection to Postgres fell silent",
                Ok(Err(_panic)) => "it panicked",
                Err(_elapsed) => "it passed its deadline",
            };
            turn.cut_off();
            tracing::error!(%job, cluster, why, "a loop was stuck, and is restarted");
            None
        }
    }

    /// Sleeps until the next turn. It takes what the last one returned.
    pub async fn wait(&self, outcome: Option<Next>) {
        let Some(next) = outcome else { return self.back_off().await };
        let row = self.job.row();
        let latest = next.map_or(row.longest_sleep, |next| next.min(row.longest_sleep));
        if !row.rest.is_zero() {
            sleep(row.rest).await;
        }
        let _rung_or_due = timeout(latest.saturating_sub(row.rest), self.news.rung()).await;
    }

    /// Sleeps after a turn that failed.
    pub async fn back_off(&self) {
        let database = &self.app.database;
        let _up_or_due = tokio::join!(sleep(AFTER_FAILURE), database.session_within(DURING_OUTAGE));
    }

    pub fn take_heard(&self) -> Heard {
        self.news.take_heard()
    }
}
