//! Ends open watches, logs and shells when their caller loses the right to them. An API server
//! checks that only when they start.
//!
//! Each stream's warden is a task of its own. In the reply's body it would stop when the client
//! stops reading, perhaps while it holds a connection to Postgres.

use std::{sync::Arc, time::Duration};

use futures::{
    FutureExt, StreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use http::StatusCode;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_stream::wrappers::WatchStream;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Gateway,
    pass::{Checked, FRESH_FOR, Pass},
};
use crate::{
    app::gateway::Losses,
    gateway::{
        agent::Agent,
        call::Target,
        join::{Namespaces, OpenParts},
    },
};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A stream ends when its caller's standing could not be read for this long.
const LONGEST_DOUBT: Duration = Duration::from_millis(4500);
/// After a loss the API server is asked for this long, since each of several learns of it in turn.
const ASK_AFTER_LOSS: Duration = Duration::from_secs(4);
/// The net under what no binding of the caller's shows, such as an edit of a role.
const ASK_EVERY: Duration = Duration::from_secs(30);
const ANSWER_WITHIN: Duration = Duration::from_secs(2);
const QUESTIONS_AT_ONCE: usize = 8;

/// Follows the standing of one stream's caller.
pub struct Warden {
    pub gateway: Arc<Gateway>,
    pub pass: Arc<Pass>,
    pub last: Arc<Checked>,
}

impl Warden {
    /// Completes when a stream that was passed through must end.
    pub fn revoked(self, agent: Agent, target: Option<Target>) -> BoxFuture<'static, ()> {
        AbortOnDropHandle::new(tokio::spawn(self.until_revoked(agent, target))).map(drop).boxed()
    }

    /// The later sets of a joined watch's namespaces. It ends when the caller may no longer have one
    /// of the open parts, and the client then opens a watch that is checked anew.
    pub fn namespaces(self, agent: Agent, open_parts: OpenParts) -> BoxStream<'static, Namespaces> {
        let (publisher, changes) = watch::channel(self.last.standing.namespaces.clone());
        let publishing = self.publish_namespaces(publisher, agent, open_parts);
        let task = AbortOnDropHandle::new(tokio::spawn(publishing));
        let keep_task = move |_: &Namespaces| {
            let _held = &task;
        };
        WatchStream::from_changes(changes).inspect(keep_task).boxed()
    }

    /// Waits for the next reading, and returns the one before it. None once the credential has
    /// ended, or the cluster knows its holder by another name.
    async fn next(&mut self) -> Option<Arc<Checked>> {
        let deadline =
            Instant::from_std(self.last.at + LONGEST_DOUBT).max(Instant::now() + FRESH_FOR);
        let now = timeout_at(deadline, self.newer_reading()).await.ok()??;
        let is_the_same_user = now.standing.identity.user == self.last.standing.identity.user;
        is_the_same_user.then(|| std::mem::replace(&mut self.last, now))
    }

    async fn newer_reading(&self) -> Option<Arc<Checked>> {
        loop {
            sleep(LOOK_EVERY).await;
            match self.gateway.check(&self.pass, FRESH_FOR).await {
                Ok(now) if !Arc::ptr_eq(&now, &self.last) => return Some(now),
                Err(refusal)
                    if refusal.is_forbidden() || refusal.code == StatusCode::UNAUTHORIZED =>
                {
                    return None;
                }
                Ok(_) | Err(_) => {}
            }
        }
    }

    /// Someone who loses one of two grants may still have the right, so the API server is asked.
    async fn until_revoked(mut self, mut agent: Agent, target: Option<Target>) {
        let mut asked_at = Instant::now();
        let mut ask_until = asked_at;
        if !self.last.standing.recent_losses().is_empty() {
            ask_until += ASK_AFTER_LOSS;
        }
        while let Some(before) = self.next().await {
            let Some(target) = &target else { continue };
            let (before, now) = (&before.standing, &self.last.standing);
            let has_lost = !now.losses_since(before).is_empty() || now.identity != before.identity;
            if has_lost {
                ask_until = Instant::now() + ASK_AFTER_LOSS;
            }
            if Instant::now() > ask_until && asked_at.elapsed() < ASK_EVERY {
                continue;
            }
            asked_at = Instant::now();
            agent.identity = self.last.impersonation.clone().into();
            let may_go_on = match timeout(ANSWER_WITHIN, agent.may(target)).await {
                Ok(Ok(allowed)) => allowed,
                // A routine question that gets no answer is no reason to end a shell.
                Ok(Err(_)) | Err(_) => !has_lost,
            };
            if !may_go_on {
                return;
            }
        }
    }

    /// Asks only about the namespaces that a loss touches, since a watch may have hundreds.
    async fn publish_namespaces(
        mut self,
        publisher: watch::Sender<Namespaces>,
        agent: Agent,
        open_parts: OpenParts,
    ) {
        let mut losses = self.last.standing.recent_losses();
        let mut ask_until = Instant::now() + ASK_AFTER_LOSS;
        while let Some(before) = self.next().await {
            let (before, now) = (&before.standing, &self.last.standing);
            if now.namespaces != before.namespaces {
                // A watch that lacks one of its namespaces in this set ends with 410.
                publisher.send_replace(now.namespaces.clone());
                let is_lost = |name: &str| now.namespaces.iter().all(|held| held.as_str() != name);
                // No later set may follow, or a client that reads slowly would see only that one.
                if !open_parts.within(is_lost).is_empty() {
                    return;
                }
            }
            if now.identity.groups != before.identity.groups {
                return;
            }
            let new_losses = now.losses_since(before);
            if !new_losses.is_empty() {
                losses.add(new_losses);
                ask_until = Instant::now() + ASK_AFTER_LOSS;
            }
            let is_last_round = Instant::now() > ask_until;
            let in_doubt = open_parts.within(|namespace| losses.touch(namespace));
            if !allows_all(&agent, in_doubt).await {
                return;
            }
            if is_last_round {
                losses = Losses::default();
            }
        }
    }
}

/// A question that gets no answer counts as a refusal.
async fn allows_all(agent: &Agent, targets: Vec<Target>) -> bool {
    let ask = |target: Target| async move {
        let answer = timeout(ANSWER_WITHIN, agent.may(&target)).await;
        matches!(answer, Ok(Ok(true)))
    };
    let answers = stream::iter(targets).map(ask).buffer_unordered(QUESTIONS_AT_ONCE);
    answers.all(std::future::ready).await
}
