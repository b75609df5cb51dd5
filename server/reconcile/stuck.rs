//! Follows the workloads behind open denials: wakes them when their namespace changes, and resolves
//! what is mended.

use std::time::Duration;

use chrono::Utc;
use futures::future::join_all;

use super::leader::Site;
use crate::{
    domain::denials::{DenialState, Outcome, need},
    error::Result,
    store::denials::follow::{self, Due},
};

const POLL: Duration = Duration::from_millis(500);
/// Admission learns of a new quota or policy a moment after it is applied, so one try may come too
/// early.
const RETRIES: i32 = 4;
const BETWEEN_RETRIES: Duration = Duration::from_millis(1500);
/// The start that the workload has for which the change was requested.
const HEAD_START: Duration = Duration::from_secs(8);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

pub async fn run(site: Site) {
    loop {
        if let Err(error) = round(&site).await {
            tracing::warn!(cluster = %site.cluster, error = error.for_log(), "cannot follow the denials");
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn round(site: &Site) -> Result<()> {
    let due = {
        let db = &mut *site.app.db().await?;
        follow::resolve_granted(db, &site.cluster).await?;
        follow::due(db, &site.cluster).await?
    };
    let looks: Vec<_> = due.iter().map(|due| look(site, due)).collect();
    for (due, outcome) in due.iter().zip(join_all(looks).await) {
        // The probe reports a cluster that is down.
        let (retries, pause) = outcome.unwrap_or((retries_left(due), Some(HEAD_START)));
        follow::schedule(&mut *site.app.db().await?, due, retries, pause).await?;
    }
    Ok(())
}

fn retries_left(due: &Due) -> i32 {
    if due.revised && due.record.outcome == Outcome::Refused { RETRIES } else { due.retries }
}

/// Returns how often it is still to be woken, and when to look again.
async fn look(site: &Site, due: &Due) -> Result<(i32, Option<Duration>)> {
    let (record, now) = (&due.record, Utc::now());
    let Some((namespace, owner)) = record.namespace.as_ref().zip(record.owner.as_ref()) else {
        return Ok((0, None));
    };
    let lineage = site.client.lineage(namespace, owner).await?;
    // An owner that was only read from a name may never have existed.
    if lineage.is_none() && !record.traced {
        return Ok((0, None));
    }
    let Some(lineage) = lineage.filter(|lineage| !need::is_met(&lineage.object, record.last_seen))
    else {
        follow::resolve(&mut *site.app.db().await?, record).await?;
        // One that was seen again meanwhile is still open, and is looked at again soon.
        return Ok((
            0,
            Some(if record.state == DenialState::Muted { LONGEST_PAUSE } else { BETWEEN_RETRIES }),
        ));
    };
    let retries = retries_left(due);
    if retries > 0 && due.revised && due.yields {
        return Ok((retries, Some(HEAD_START)));
    }
    if retries > 0 {
        if let Err(fault) = site.client.wake(&lineage.object, now).await {
            tracing::info!(namespace, %owner, error = %fault, "cannot wake the workload");
        }
        return Ok((retries - 1, Some(BETWEEN_RETRIES)));
    }
    let need = site.client.need(&lineage, &record.cause).await?;
    follow::traced(&mut *site.app.db().await?, record, &lineage.top, need.as_ref()).await?;
    let quiet = (now - record.last_seen).to_std().unwrap_or_default();
    Ok((0, Some((quiet / 4).clamp(BETWEEN_RETRIES, LONGEST_PAUSE))))
}
