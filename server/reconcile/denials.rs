//! Turns a controller's Event about a refusal into a denial.

use chrono::Utc;
use serde_json::Value;

use super::leader::Site;
use crate::{
    access::Scope,
    domain::{DateTime, bundles::namespace_of, clipped, denials::Cause},
    error::Result,
    store::{self, denials::Sighting},
};

pub async fn record(site: &Site, event: &Value) -> Result<()> {
    let message = clipped(event["message"].as_str().unwrap_or_default(), 4000);
    let Some(cause) = Cause::read(&message) else { return Ok(()) };
    let name = namespace_of(event);
    let namespace = store::namespaces::get(&mut *site.app.db().await?, Scope::SYSTEM, &site.cluster, name).await?;
    let Some(namespace) = namespace else { return Ok(()) };
    let times = [&event["series"]["lastObservedTime"], &event["lastTimestamp"], &event["eventTime"]];
    let at = times.into_iter().find_map(|time| time.as_str()?.parse::<DateTime>().ok());
    let count = event["series"]["count"].as_i64().or(event["count"].as_i64()).unwrap_or(1);
    let workload = site.client.workload_of(name, &event["involvedObject"]).await?;
    let sighting = Sighting {
        event_uid: event["metadata"]["uid"].as_str().unwrap_or_default(),
        count: count.clamp(1, i32::MAX.into()) as i32,
        at: at.unwrap_or(DateTime::MAX_UTC).clamp(DateTime::UNIX_EPOCH, Utc::now()),
        workload: &clipped(&workload, 320),
        cause: &cause,
        message: message.trim_start_matches("(combined from similar events): "),
    };
    let mut tx = site.app.begin().await?;
    store::denials::record(&mut tx, namespace.id, &sighting).await?;
    Ok(tx.commit().await?)
}
