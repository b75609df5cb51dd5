//! Turns an Event about a refusal in a managed namespace into a denial.

use chrono::Utc;
use serde_json::Value;

use super::context::Context;
use crate::{
    app::denials,
    cluster::Fault,
    domain::{
        bundles::namespace_of,
        denials::{
            Report, Sighting, Source,
            event::{self, Told},
        },
    },
    error::Result,
    store::{
        self,
        denials::{counted, write},
    },
};

fn uid(event: &Value) -> &str {
    event["metadata"]["uid"].as_str().unwrap_or_default()
}

pub async fn record(context: &Context, event: &Value) -> Result<()> {
    let (app, cluster, namespace) = (&context.app, &context.cluster, namespace_of(event));
    if write::homes(&mut *app.db().await?, cluster, &[namespace]).await?.is_empty() {
        return Ok(());
    }
    let Some(Told { mut report, count, first, last }) = event::read(event, Utc::now()) else {
        return Ok(());
    };
    if count <= counted::event_count(&mut *app.db().await?, cluster, uid(event)).await? {
        return Ok(());
    }
    // An Event must not steer a denial into another tenant's inbox.
    report.namespace = Some(namespace.into());
    if let Err(fault) = trace(context, namespace, &mut report).await {
        tracing::debug!(%cluster, namespace, error = %fault, "cannot trace the owner yet");
    }
    let mut tx = app.begin().await?;
    store::locks::denials(&mut tx, cluster).await?;
    let new = count - counted::event_count(&mut tx, cluster, uid(event)).await?;
    if new > 0 {
        counted::set_event_count(&mut tx, cluster, uid(event), count).await?;
        let sighting = Sighting { first, ..Sighting::new(report, last, new.into()) };
        denials::record(&mut tx, cluster, Source::Events, &[sighting]).await?;
    }
    Ok(tx.commit().await?)
}

async fn trace(context: &Context, namespace: &str, report: &mut Report) -> Result<(), Fault> {
    let Some(owner) = &report.origin.owner else { return Ok(()) };
    let Some(lineage) = context.client.lineage(namespace, owner).await? else { return Ok(()) };
    report.origin.workload = Some(lineage.top.clone());
    report.origin.traced = true;
    report.need = context.client.need(&lineage, &report.cause).await?;
    Ok(())
}

pub async fn forget(context: &Context, event: &Value) -> Result<()> {
    Ok(counted::forget_event(&mut *context.db().await?, &context.cluster, uid(event)).await?)
}
