//! Keeps a watch on each kind and each source that the cluster's namespaces use, and tries their
//! gaps again.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{follow, watch};
use crate::{
    app::loops::{Job, Loop, Next},
    cluster::Resource,
    domain::tenancy::privileges::CopySource,
    error::Result,
    reconcile::{context::Context, observe::keep_following, provider::Rights},
    store,
};

/// This many namespaces with gaps are tried again, this often. A kind or a source that appears does
/// not wait for that.
const RETRIED_AT_ONCE: i64 = 20;
const RETRY: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Watched {
    Kind(Resource),
    Source(CopySource),
}

struct Upkeep {
    context: Context,
    watches: Loop,
    tasks: BTreeMap<Watched, AbortOnDropHandle<()>>,
    retried: Instant,
}

pub async fn run(context: Context) {
    let provided = context.new_loop(Job::Provided);
    let watches = context.new_loop(Job::Watches);
    let mut upkeep = Upkeep { context, watches, tasks: BTreeMap::new(), retried: Instant::now() };
    loop {
        let next = provided.turn(upkeep.turn()).await;
        provided.wait(next).await;
    }
}

impl Upkeep {
    async fn turn(&mut self) -> Result<Next> {
        let context = self.context.clone();
        let renewed = context.provider.renew().await?;
        let had_any = !self.tasks.is_empty();
        if let Ok(rights) = &renewed {
            self.watch(rights);
            if rights.0.is_empty() && !had_any {
                return Ok(None);
            }
        }
        let db = &mut *context.db().await?;
        if let Ok(rights) = &renewed {
            let sources = rights.0.keys().filter_map(|right| right.copy_source());
            let sources: Vec<_> = sources.map(|source| source.to_string()).collect();
            store::provided::keep_lost(db, &context.cluster, &sources).await?;
        }
        let gapped = store::provided::gapped(db, &context.cluster, RETRIED_AT_ONCE).await?;
        if gapped.is_empty() {
            self.retried = Instant::now();
            return Ok(renewed.is_err().then_some(RETRY));
        }
        if self.retried.elapsed() >= RETRY {
            self.retried = Instant::now();
            store::sync::drifted(db, &context.cluster, &gapped).await?;
        }
        Ok(Some(RETRY.saturating_sub(self.retried.elapsed())))
    }

    fn watch(&mut self, rights: &Rights) {
        let mut wanted = BTreeSet::new();
        for (right, resource) in rights.served() {
            let of_kind = || Watched::Kind(resource.clone());
            wanted.insert(right.copy_source().map_or_else(of_kind, Watched::Source));
        }
        self.tasks.retain(|watched, task| wanted.contains(watched) && !task.is_finished());
        for watched in wanted {
            self.tasks.entry(watched.clone()).or_insert_with(|| {
                let task = follow_for_ever(self.context.clone(), self.watches.clone(), watched);
                AbortOnDropHandle::new(tokio::spawn(task))
            });
        }
    }
}

async fn follow_for_ever(context: Context, watches: Loop, watched: Watched) {
    let (context, watches) = (&context, &watches);
    match &watched {
        Watched::Kind(kind) => {
            keep_following(context, watches, |span| watch::follow(context, watches, kind, span))
                .await;
        }
        Watched::Source(source) => {
            keep_following(context, watches, |span| follow::follow(context, watches, source, span))
                .await;
        }
    }
}
