//! Keeps each installed operator as it was approved, watching exactly the namespaces in which it is
//! bound.

mod confirm;
mod objects;

use std::time::Duration;

use super::{leader::Site, plan};
use crate::{
    app::{operators, sync},
    cluster::Fault,
    domain::{
        operators::catalogue::{Answer, ObjectId},
        values::names::OperatorName,
    },
    error::Result,
    store::{self, installations::Installation},
};

const POLL: Duration = Duration::from_millis(500);

pub async fn run(site: Site) {
    loop {
        let pass = async {
            let due = store::installations::due(&mut *site.app.db().await?, &site.cluster).await?;
            follow(&site, &due).await
        };
        if let Err(error) = pass.await {
            tracing::warn!(cluster = %site.cluster, error = error.for_log(), "cannot reconcile operators");
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Brings these operators up to date. The inner error is the cluster's, which is also recorded and
/// retried.
pub async fn follow(site: &Site, names: &[OperatorName]) -> Result<Result<(), Fault>> {
    let mut outcome = Ok(());
    for name in names {
        let _turn = site.installing.lock().await;
        let found =
            store::installations::get(&mut *site.app.db().await?, &site.cluster, name).await?;
        let Some(record) = found.filter(|it| it.due_at.is_some() || it.watched != it.to_watch)
        else {
            continue;
        };
        match install(site, &record).await? {
            Ok(answers) => sync::installed(&site.app, &record, &answers).await?,
            Err(fault) => {
                let refused = fault.is_refusal() && site.client.is_ready().await;
                sync::not_installed(
                    &site.app,
                    &record,
                    &fault.message,
                    refused,
                    plan::back_off(record.attempts),
                )
                .await?;
                outcome = Err(Fault { message: format!("The operator {name}: {fault}"), ..fault });
            }
        }
    }
    Ok(outcome)
}

async fn install(site: &Site, record: &Installation) -> Result<Result<Vec<Answer>, Fault>> {
    let (mut wanted, mut probes) = (Vec::new(), Vec::new());
    if let Some(installed) = record.wanted.clone() {
        let template = operators::template(&site.app, &record.operator, installed.version).await?;
        probes = store::operators::analysis(
            &mut *site.app.db().await?,
            &record.operator,
            installed.version,
        )
        .await?
        .probes;
        let granted = record.to_watch.clone();
        wanted =
            match operators::computing(move || template.for_cluster(&installed, &granted)).await? {
                Ok(objects) => objects,
                Err(error) => return Ok(Err(Fault::refusal(error.to_string()))),
            };
    }
    let ids: Vec<_> = wanted.iter().map(|(object, _)| ObjectId::of(object)).collect();
    let left: Vec<_> =
        record.objects.iter().filter(|old| ids.iter().all(|id| !id.is(old))).cloned().collect();
    store::installations::set_objects(
        &mut *site.app.db().await?,
        record,
        &[&ids[..], &left].concat(),
    )
    .await?;
    // Where only the grants have changed, so have only the objects that name them.
    wanted.retain(|(_, names_grants)| *names_grants || record.due_at.is_some());
    let applied = async {
        let writer = objects::Writer { client: &site.client, record };
        let written = writer.write_all(wanted.into_iter().map(|(object, _)| object)).await?;
        writer.prune(left).await?;
        if record.watched.iter().any(|namespace| !record.to_watch.contains(namespace)) {
            writer.await_roll_outs(&written).await;
        }
        confirm::ask(&site.client, record, &probes).await
    };
    let answers = applied.await;
    if answers.is_ok() {
        store::installations::set_objects(&mut *site.app.db().await?, record, &ids).await?;
    }
    Ok(answers)
}
