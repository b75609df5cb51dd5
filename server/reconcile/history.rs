//! Before anything is written to a cluster: is it ahead of the database, as after a restore?

use std::time::Duration;

use serde_json::Value;
use uuid::Uuid;

use super::leader::Site;
use crate::{
    app::fleet,
    cluster::kinds,
    domain::{
        bundles::{Era, name_of},
        labels,
    },
    error::Result,
    store,
};

const AGAIN: Duration = Duration::from_secs(1);

/// Returns once the cluster holds nothing that the database does not know of, or an admin has overruled that.
pub async fn agreed(site: &Site) -> Era {
    loop {
        match check(site).await {
            Ok(Some(era)) => return era,
            Ok(None) => {}
            Err(error) => tracing::warn!(cluster = %site.cluster, error = error.for_log(), "cannot compare histories"),
        }
        tokio::time::sleep(AGAIN).await;
    }
}

async fn check(site: &Site) -> Result<Option<Era>> {
    let Some(era) = store::fleet::era(&mut *site.app.db().await?, &site.cluster).await? else { return Ok(None) };
    // The probe reports a cluster that is down.
    let Ok(live) = site.client.list(kinds::NAMESPACE, "").await else { return Ok(None) };
    let ahead = ahead(site, &era, &live).await?;
    if ahead.is_empty() {
        return Ok(Some(era));
    }
    fleet::pause(&site.app, &site.cluster, ahead).await.map(|()| None)
}

fn stamp(namespace: &Value) -> Option<Uuid> {
    namespace["metadata"]["annotations"][labels::STAMP].as_str()?.parse().ok()
}

/// The namespaces that were made, changed or let go in a history that the database lacks.
async fn ahead(site: &Site, era: &Era, live: &[Value]) -> Result<Vec<String>> {
    let marked = live.iter().filter_map(|namespace| Some((namespace, stamp(namespace)?, era.read(namespace)?)));
    let (later, marked): (Vec<_>, Vec<_>) = marked.partition(|(_, _, mark)| mark.era != *era);
    let ids: Vec<_> = marked.iter().map(|(_, id, _)| *id).collect();
    let (numbers, made): (Vec<_>, Vec<_>) = marked.iter().map(|(_, _, mark)| (mark.revision, mark.made)).unzip();
    let bare = live.iter().filter(|namespace| stamp(namespace).is_none());
    let bare: Vec<_> = bare.filter_map(|namespace| namespace["metadata"]["uid"].as_str()).collect();

    let db = &mut *site.app.db().await?;
    let unknown = store::fleet::unknown_revisions(db, &ids, &numbers, &made).await?;
    let changed = unknown.into_iter().map(|position| &marked[position as usize - 1]).chain(&later);
    let mut names = store::fleet::managed_among(db, &site.cluster, &bare).await?;
    names.extend(changed.map(|(namespace, ..)| name_of(namespace).to_owned()));
    names.sort();
    Ok(names)
}
