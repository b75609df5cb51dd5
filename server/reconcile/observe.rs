//! Watches a cluster: each kind that a bundle can hold, and the Events that tell of refusals.

use std::{mem::take, pin::pin, time::Duration};

use futures::StreamExt;
use tokio::time::{Instant, timeout_at};

use super::{
    context::Context,
    denials,
    sightings::{self, Batch, Listing, Sighting},
};
use crate::{
    cluster::{Fault, Kind, Seen, kinds},
    domain::bundles::{BundleKind, kinds::Watch},
    error::Result,
};

const PAUSE: Duration = Duration::from_secs(1);

/// Changes are recorded together: at most this many, and after at most this long.
const BATCH: usize = 100;
const GATHER: Duration = Duration::from_millis(200);

pub async fn objects(context: Context, kind: BundleKind) {
    loop {
        let ended = follow_objects(&context, kind).await;
        before_listing_again(&context, Kind::in_bundle(kind), ended).await;
    }
}

pub async fn events(context: Context) {
    loop {
        let ended = follow_events(&context).await;
        before_listing_again(&context, kinds::EVENT, ended).await;
    }
}

/// What could not be recorded is seen again in the next listing.
async fn before_listing_again(context: &Context, kind: Kind, ended: Result<()>) {
    if let Err(error) = ended {
        let cluster = &context.cluster;
        tracing::warn!(%cluster, kind = kind.name, error = error.for_log(), "listing again");
    }
    tokio::time::sleep(PAUSE).await;
}

/// The stream resumes by itself, and the probe reports a cluster that is down.
async fn after_fault(context: &Context, kind: Kind, fault: &Fault) {
    if fault.is(410) {
        let cluster = &context.cluster;
        tracing::info!(%cluster, kind = kind.name, "a watch has expired, so it lists again");
    } else {
        tokio::time::sleep(PAUSE).await;
    }
}

async fn follow_events(context: &Context) -> Result<()> {
    let mut stream = pin!(context.client.watch(kinds::EVENT, "", "type=Warning"));
    while let Some(next) = stream.next().await {
        match next {
            Ok(Seen::Present(event)) => denials::record(context, &event).await?,
            Ok(Seen::Deleted(event)) => denials::forget(context, &event).await?,
            Ok(Seen::Listing | Seen::Listed) => {}
            Err(fault) => after_fault(context, kinds::EVENT, &fault).await,
        }
    }
    Ok(())
}

async fn follow_objects(context: &Context, kind: BundleKind) -> Result<()> {
    let selector = match kind.row().watch {
        Watch::All => "",
        Watch::Labelled(selector) => selector,
    };
    let mut stream = pin!(context.client.watch(Kind::in_bundle(kind), selector, ""));
    let mut listing = None;
    let mut batch = Batch::new();
    let mut batch_due = Instant::now();
    loop {
        let next = if batch.is_empty() {
            Ok(stream.next().await)
        } else {
            timeout_at(batch_due, stream.next()).await
        };
        if !matches!(next, Ok(Some(Ok(Seen::Present(_) | Seen::Deleted(_))))) {
            sightings::record(context, kind, take(&mut batch)).await?;
        }
        let Ok(next) = next else { continue };
        let Some(next) = next else { return Ok(()) };
        let (place, sighting) = match next {
            Ok(Seen::Present(object)) => Sighting::of(kind, object, true),
            Ok(Seen::Deleted(object)) => Sighting::of(kind, object, false),
            Ok(Seen::Listing) => {
                listing = Some(Listing::default());
                continue;
            }
            Ok(Seen::Listed) => {
                sightings::listed(context, kind, listing.take().unwrap_or_default()).await?;
                continue;
            }
            Err(fault) => {
                after_fault(context, Kind::in_bundle(kind), &fault).await;
                continue;
            }
        };
        if let Some(listing) = &mut listing {
            listing.add(&place, &sighting);
        }
        // The access review keeps every state that a binding has had, however brief.
        let would_hide = kind.grants_access() && batch.contains_key(&place);
        if batch.len() == BATCH || would_hide {
            sightings::record(context, kind, take(&mut batch)).await?;
        }
        if batch.is_empty() {
            batch_due = Instant::now() + GATHER;
        }
        batch.insert(place, sighting);
    }
}
