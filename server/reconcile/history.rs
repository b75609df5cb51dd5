//! Before anything is written to a cluster: is it ahead of the database, as after a restore?

use std::time::Duration;

use serde_json::Value;
use uuid::Uuid;

use super::leader::Site;
use crate::{
    app::fleet,
    cluster::kinds,
    domain::{
        bundles::{Era, Mark, name_of},
        values::labels,
    },
    error::Result,
    store,
};

const AGAIN: Duration = Duration::from_secs(1);

/// Returns once the cluster holds nothing that the database does not know of, or an admin has
/// overruled that.
pub async fn agreed(site: &Site) -> Era {
    loop {
        match check(site).await {
            Ok(Some(era)) => return era,
            Ok(None) => {}
            Err(error) => {
                tracing::warn!(cluster = %site.cluster, error = error.for_log(), "cannot compare histories")
            }
        }
        tokio::time::sleep(AGAIN).await;
    }
}

async fn check(site: &Site) -> Result<Option<Era>> {
    let Some(era) = store::fleet::era(&mut *site.app.db().await?, &site.cluster).await? else {
        return Ok(None);
    };
    // The probe reports a cluster that is down.
    let Ok(live) =
        site.client.gather(kinds::NAMESPACE, |namespace| Live::of(&namespace, &era)).await
    else {
        return Ok(None);
    };
    let ahead = ahead(site, &era, &live).await?;
    if ahead.is_empty() {
        return Ok(Some(era));
    }
    fleet::pause(&site.app, &site.cluster, ahead).await.map(|()| None)
}

/// What a Namespace says of its history.
struct Live {
    name: String,
    uid: String,
    stamp: Option<Uuid>,
    mark: Option<Mark>,
}

impl Live {
    fn of(namespace: &Value, era: &Era) -> Option<Self> {
        let metadata = &namespace["metadata"];
        let stamp =
            metadata["annotations"][labels::STAMP].as_str().and_then(|stamp| stamp.parse().ok());
        Some(Self {
            name: name_of(namespace).into(),
            uid: metadata["uid"].as_str()?.into(),
            stamp,
            mark: era.read(namespace),
        })
    }
}

/// The namespaces that were made, changed or let go in a history that the database lacks.
async fn ahead(site: &Site, era: &Era, live: &[Live]) -> Result<Vec<String>> {
    let marked = live.iter().filter_map(|it| Some((&it.name, it.stamp?, it.mark.as_ref()?)));
    let (later, marked): (Vec<_>, Vec<_>) = marked.partition(|(_, _, mark)| mark.era != *era);
    let ids: Vec<_> = marked.iter().map(|(_, id, _)| *id).collect();
    let (numbers, made): (Vec<_>, Vec<_>) =
        marked.iter().map(|(_, _, mark)| (mark.revision, mark.made)).unzip();
    let bare: Vec<_> =
        live.iter().filter(|it| it.stamp.is_none()).map(|it| it.uid.as_str()).collect();

    let db = &mut *site.app.db().await?;
    let unknown = store::fleet::unknown_revisions(db, &ids, &numbers, &made).await?;
    let changed = unknown.into_iter().map(|position| &marked[position as usize - 1]).chain(&later);
    let mut names = store::fleet::managed_among(db, &site.cluster, &bare).await?;
    names.extend(changed.map(|(name, ..)| (*name).clone()));
    names.sort();
    Ok(names)
}
