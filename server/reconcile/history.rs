//! Before anything is written to a cluster: is it ahead of the database, as after a restore?

use std::{collections::HashMap, time::Duration};

use serde_json::Value;
use uuid::Uuid;

use super::context::Context;
use crate::{
    app::{fleet, loops::Loop},
    cluster::kinds,
    domain::{
        bundles::{Era, Mark, name_of, stamp_of},
        values::labels,
    },
    error::Result,
    store::{self, namespaces::Namespace},
};

const AGAIN: Duration = Duration::from_secs(1);

/// How the database stands to the cluster.
#[derive(Clone, Debug)]
pub struct History {
    pub era: Era,
    /// The cluster holds changes that the database does not know, so access is only taken away.
    pub cluster_paused: bool,
}

/// Returns once the two have been compared, or the cluster is known to be paused.
pub async fn compare(context: &Context, starting: &Loop) -> History {
    loop {
        match starting.turn(try_compare(context)).await {
            Some(Some(history)) => return history,
            Some(None) => tokio::time::sleep(AGAIN).await,
            None => starting.back_off().await,
        }
    }
}

/// Returns once an admin has resumed the cluster.
pub async fn resumed(context: &Context, starting: &Loop) {
    loop {
        match starting.turn(era_unless_paused(context)).await {
            Some(Some(_)) => return,
            Some(None) => starting.wait(Some(None)).await,
            None => starting.back_off().await,
        }
    }
}

/// Whether the database has the revision that this Namespace is marked with.
pub async fn knows(context: &Context, era: &Era, record: &Namespace, live: &Value) -> Result<bool> {
    let Some(mark) = era.read(live).filter(|mark| mark.era == *era) else { return Ok(false) };
    let db = &mut *context.db().await?;
    let unknown =
        store::fleet::unknown_revisions(db, &[record.id], &[mark.revision], &[mark.made]).await?;
    Ok(unknown.is_empty())
}

async fn era_unless_paused(context: &Context) -> Result<Option<Era>> {
    Ok(store::fleet::era(&mut *context.db().await?, &context.cluster).await?)
}

async fn try_compare(context: &Context) -> Result<Option<History>> {
    let Some(era) = era_unless_paused(context).await? else {
        let era = store::fleet::current_era(&mut *context.db().await?, &context.cluster).await?;
        return Ok(Some(History { era, cluster_paused: true }));
    };
    let _admission = context.pace.comparisons.enter().await;
    let listing = context.client.gather(kinds::NAMESPACE, |namespace| Live::of(&namespace, &era));
    // The probe reports a cluster that is down.
    let Ok(live) = listing.await else { return Ok(None) };
    let ahead = ahead(context, &era, &live).await?;
    let cluster_paused = !ahead.is_empty();
    if cluster_paused {
        fleet::pause(&context.app, &context.cluster, ahead).await?;
    }
    Ok(Some(History { era, cluster_paused }))
}

/// What a Namespace says of its history.
struct Live {
    name: String,
    uid: String,
    stamp: Option<Uuid>,
    mark: Option<Mark>,
    /// It has none of the things that letting it go takes off. If it lacks only some, that is
    /// drift.
    bare: bool,
}

impl Live {
    fn of(namespace: &Value, era: &Era) -> Option<Self> {
        let metadata = &namespace["metadata"];
        let traces = [
            &metadata["annotations"][labels::STAMP],
            &metadata["annotations"][labels::APPLIED],
            &metadata["annotations"][labels::REVISION],
            &metadata["labels"][labels::TENANT],
        ];
        Some(Self {
            name: name_of(namespace).into(),
            uid: metadata["uid"].as_str()?.into(),
            stamp: stamp_of(namespace),
            mark: era.read(namespace),
            bare: traces.iter().all(|trace| trace.is_null()),
        })
    }
}

/// The namespaces that were made, changed or let go in a history that the database lacks.
async fn ahead(context: &Context, era: &Era, live: &[Live]) -> Result<Vec<String>> {
    let db = &mut *context.db().await?;
    let bare: Vec<_> = live.iter().filter(|it| it.bare).map(|it| it.uid.as_str()).collect();
    let mut ahead = store::fleet::managed_among(db, &context.cluster, &bare).await?;

    let records: HashMap<_, _> =
        store::fleet::applied_uids(db, &context.cluster).await?.into_iter().collect();
    let mut names = Vec::new();
    let mut ids = Vec::new();
    let mut numbers = Vec::new();
    let mut times = Vec::new();
    for namespace in live {
        // The UID goes before the stamp, which anyone may have removed or edited.
        let record = records.get(&namespace.uid).copied().or(namespace.stamp);
        let (Some(id), Some(mark)) = (record, &namespace.mark) else { continue };
        if mark.era != *era {
            ahead.push(namespace.name.clone());
            continue;
        }
        names.push(&namespace.name);
        ids.push(id);
        numbers.push(mark.revision);
        times.push(mark.made);
    }
    for position in store::fleet::unknown_revisions(db, &ids, &numbers, &times).await? {
        ahead.push(names[position as usize - 1].clone());
    }
    ahead.sort();
    Ok(ahead)
}
