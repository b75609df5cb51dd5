//! What background loops wake for: Postgres' notifications, and word from this replica's own tasks.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, Weak},
};

use futures::FutureExt;
use sqlx::{Result, postgres::PgNotification, query};
use tokio::sync::Notify;

use super::{Db, sync};
use crate::domain::values::names::ClusterName;

/// Carries a topic, and after a space the cluster, where it is about one.
pub(super) const CHANNEL: &str = "leasehold_news";

/// Triggers announce those that come from Postgres.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Topic {
    /// A cluster was registered, removed, given another credential or given up by its leader.
    Clusters,
    /// A namespace has a new revision, or has drifted.
    Namespaces,
    Operators,
    /// Something that a cluster's guardrails are rendered from has changed.
    Guardrails,
    /// What profiles provide on a cluster has changed, or something is amiss with it.
    Provided,
    Denials,
    /// A grant, an exception or a namespace ends soon.
    Ends,
    /// A pending request or a sign-in lapses soon.
    Expiries,
    StaleRequests,
    Outbox,
    /// From this replica: a pass has ended.
    Passed,
    /// From this replica: a quota's use has changed.
    Usage,
    /// From this replica: a call to the cluster has failed.
    Unanswered,
}

/// Tells every replica, once the transaction is committed.
pub(crate) async fn announce(db: &mut Db, topic: Topic) -> Result<()> {
    let message: &str = topic.into();
    query("select pg_notify($1, $2)").bind(CHANNEL).bind(message).execute(db).await?;
    Ok(())
}

/// Which clusters the news since the last look was about.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Heard {
    pub all: bool,
    pub clusters: BTreeSet<ClusterName>,
}

impl Heard {
    pub fn everything() -> Self {
        Self { all: true, clusters: BTreeSet::new() }
    }
}

/// Hands each piece of news to the subscriptions that it concerns.
#[derive(Default)]
pub(crate) struct News(Mutex<Vec<Weak<Subscription>>>);

/// It keeps no queue: any amount of news between two waits ends the second one once.
pub(crate) struct Subscription {
    topics: &'static [Topic],
    cluster: Option<ClusterName>,
    heard: Mutex<Heard>,
    bell: Notify,
}

impl News {
    /// Without a cluster, it hears of all.
    pub fn subscribe(
        &self,
        topics: &'static [Topic],
        cluster: Option<ClusterName>,
    ) -> Arc<Subscription> {
        let subscription = Arc::new(Subscription {
            topics,
            cluster,
            heard: Mutex::default(),
            bell: Notify::new(),
        });
        let mut all = self.0.lock().expect("no holder panics");
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&subscription));
        subscription
    }

    /// Tells this replica alone. Without a cluster, it is about all.
    pub fn publish(&self, topic: Topic, cluster: Option<&ClusterName>) {
        self.ring(cluster, |subscription| subscription.topics.contains(&topic));
    }

    /// For when notifications may have been lost.
    pub(super) fn wake_all(&self) {
        self.ring(None, |_| true);
    }

    /// A topic that only a newer Leasehold knows is left out.
    pub(super) fn receive(&self, notification: &PgNotification) {
        let message = notification.payload();
        if notification.channel() == sync::CHANNEL {
            return self.publish(Topic::Namespaces, message.parse().ok().as_ref());
        }
        let (topic, cluster) = message.split_once(' ').unwrap_or((message, ""));
        if let Ok(topic) = topic.parse() {
            self.publish(topic, cluster.parse().ok().as_ref());
        }
    }

    fn ring(&self, cluster: Option<&ClusterName>, wants: impl Fn(&Subscription) -> bool) {
        let all = self.0.lock().expect("no holder panics");
        for subscription in all.iter().filter_map(Weak::upgrade) {
            let both = subscription.cluster.as_ref().zip(cluster);
            let is_anothers = both.is_some_and(|(own, named)| own != named);
            if is_anothers || !wants(&subscription) {
                continue;
            }
            let mut heard = subscription.heard.lock().expect("no holder panics");
            heard.all |= cluster.is_none();
            heard.clusters.extend(cluster.cloned());
            subscription.bell.notify_one();
        }
    }
}

impl Subscription {
    /// Returns at once if there was news since it last returned.
    pub async fn rung(&self) {
        self.bell.notified().await;
    }

    /// What it returns does not end the next wait.
    pub fn take_heard(&self) -> Heard {
        self.rung().now_or_never();
        std::mem::take(&mut self.heard.lock().expect("no holder panics"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn news_wakes_once_and_only_those_whom_it_concerns() {
        let news = News::default();
        let [east, west]: [ClusterName; 2] = ["east", "west"].map(|name| name.parse().unwrap());
        let of_east = news.subscribe(&[Topic::Denials], Some(east.clone()));
        let of_all = news.subscribe(&[Topic::Denials], None);
        let is_rung = |subscription: &Subscription| subscription.rung().now_or_never().is_some();

        news.publish(Topic::Denials, Some(&west));
        news.publish(Topic::Denials, Some(&west));
        news.publish(Topic::Outbox, Some(&east));
        assert!(!is_rung(&of_east));
        assert!(is_rung(&of_all) && !is_rung(&of_all));
        assert_eq!(of_all.take_heard(), Heard { all: false, clusters: [west].into() });

        news.publish(Topic::Denials, None);
        assert!(is_rung(&of_east) && of_all.take_heard().all);
    }
}
