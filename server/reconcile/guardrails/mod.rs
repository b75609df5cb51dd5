//! Keeps a cluster's policies and webhook configurations as its namespaces need them, and checks that they bite.

mod install;
mod objects;

use std::time::Duration;

use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};

use self::{install::Installer, objects::Written};
use super::leader::Site;
use crate::{
    app::guardrails::{Need, memory},
    cluster::Fault,
    domain::{admission, bundles::name_of, labels},
    error::{Error, Result},
    store,
};

/// How soon an edit is noticed, and how soon drift.
const POLL: Duration = Duration::from_millis(500);
const CHECK: Duration = Duration::from_secs(5);

/// One pass runs at a time.
#[derive(Default)]
pub struct Guard(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    written: Written,
    /// What the last pass installed, unless it failed.
    installed: Option<Need>,
}

pub async fn run(site: Site) {
    let (mut seen, mut due) = (String::new(), Instant::now());
    loop {
        let turn = async {
            let fingerprint = store::guardrails::fingerprint(&mut *site.app.db().await?, &site.cluster).await?;
            if std::mem::replace(&mut seen, fingerprint) != seen || due <= Instant::now() {
                // A cluster's fault is on its page, and need not fill the log.
                let _ = pass(&site, &mut *site.guard.0.lock().await).await?;
                due = Instant::now() + CHECK;
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = turn.await {
            tracing::warn!(cluster = %site.cluster, error = error.for_log(), "cannot check the guardrails");
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Returns once the guardrails that `namespace` names are installed, or says why nobody should be let in yet.
pub async fn cover(site: &Site, namespace: &Value) -> Result<Result<(), Fault>> {
    if namespace["metadata"]["labels"][labels::GUARDED_BY].is_null() {
        return Ok(Ok(()));
    }
    let mut memory = site.guard.0.lock().await;
    if !memory.installed.as_ref().is_some_and(|need| need.includes(namespace))
        && let Err(fault) = pass(site, &mut memory).await?
    {
        return Ok(Err(fault));
    }
    let Some(need) = &memory.installed else { return Ok(Ok(())) };
    let lacking =
        |(name, _): (&str, _)| need.status.refused.get(name).filter(|_| !need.status.installed.contains_key(name));
    if let Some(why) = admission::chosen(namespace).find_map(lacking) {
        return Ok(Err(Fault::refusal(format!("A guardrail cannot be installed, so nobody is let in: {why}"))));
    }
    let cluster = need.cluster.clone();
    drop(memory);
    if let Some(gate) = site.app.gate() {
        let known = gate.known(&cluster.id);
        let known = known.as_ref().and_then(|known| known.namespaces.get(name_of(namespace)));
        if !known.is_some_and(|known| {
            crate::domain::bundles::covers(known, namespace)
                && admission::chosen(known).count() == admission::chosen(namespace).count()
        }) {
            memory::load(&site.app, gate, cluster).await?;
        }
    }
    Ok(Ok(()))
}

async fn pass(site: &Site, memory: &mut Memory) -> Result<Result<(), Fault>> {
    let (mut need, authorities) = {
        let db = &mut *site.app.db().await?;
        let cluster = store::clusters::get(db, &site.cluster).await?.ok_or(Error::NotFound("cluster"))?;
        (Need::of(db, cluster).await?, store::authorities::unexpired(db).await?)
    };
    let address = site.app.gate().map(|gate| admission::install::Address {
        url: gate.url.as_str().trim_end_matches('/').into(),
        authorities: authorities.into_iter().map(|authority| authority.certificate).collect(),
    });
    let before = need.status.clone();
    let outcome =
        Installer { client: &site.client, need: &mut need, written: &mut memory.written, address }.run().await;
    // A cluster that is away goes on enforcing what it has.
    if let Err(fault) = &outcome
        && fault.is_refusal()
        && site.client.is_ready().await
    {
        need.status.validation_problem = Some(format!("Leasehold cannot install them: {fault}"));
    }
    if need.status != before {
        if let Some(why) = need.status.validation_problem.as_ref().filter(|_| before.validation_problem.is_none()) {
            tracing::warn!(cluster = %site.cluster, why, "guardrails are not enforced");
        }
        let db = &mut *site.app.db().await?;
        store::guardrails::save_status(db, &site.cluster, &need.status).await?;
        store::sync::wake(db, &site.cluster).await?;
    }
    if let Some(gate) = site.app.gate().filter(|_| need.status != before) {
        memory::load(&site.app, gate, need.cluster.clone()).await?;
    }
    memory.installed = outcome.is_ok().then_some(need);
    Ok(outcome)
}
