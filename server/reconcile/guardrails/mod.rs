//! Keeps a cluster's policies and webhook configurations as its namespaces need them, and checks
//! that they bite.

mod install;
mod objects;

use std::time::Duration;

use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};

use self::install::Installer;
use super::leader::Site;
use crate::{
    app::guardrails::{Need, gate::Known, memory},
    cluster::Fault,
    domain::{
        admission,
        bundles::{covers, name_of},
        values::labels,
    },
    error::{Error, Result},
    store,
};

/// How soon an edit is noticed, and how soon drift.
const POLL: Duration = Duration::from_millis(500);
const CHECK: Duration = Duration::from_secs(5);
/// How often a dry run shows that guardrails still bite, while nothing changes.
const VERIFY: Duration = Duration::from_secs(300);

/// One pass runs at a time.
#[derive(Default)]
pub struct Guard(Mutex<Memory>);

struct Memory {
    /// What the last pass installed, unless it failed.
    installed: Option<Need>,
    /// A pass wrote something, and failed before it saw that take effect.
    failed: bool,
    verified: Instant,
}

impl Default for Memory {
    fn default() -> Self {
        Self { installed: None, failed: false, verified: Instant::now() }
    }
}

pub async fn run(site: Site) {
    let (mut seen, mut due) = (String::new(), Instant::now());
    loop {
        let turn = async {
            let fingerprint =
                store::guardrails::fingerprint(&mut *site.app.db().await?, &site.cluster).await?;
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

/// Returns once the guardrails that `namespace` names are installed, or says why nobody should be
/// let in yet.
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
    let lacking = |(name, _): (&str, _)| {
        need.status.refused.get(name).filter(|_| !need.status.installed.contains_key(name))
    };
    if let Some(why) = admission::chosen(namespace).find_map(lacking) {
        return Ok(Err(Fault::refusal(format!(
            "A guardrail cannot be installed, so nobody is let in: {why}"
        ))));
    }
    if let Some(gate) = site.app.gate().filter(|_| need.asks_about(namespace)) {
        let cluster = need.cluster.clone();
        drop(memory);
        let same = |known: &Value| {
            covers(known, namespace)
                && admission::chosen(known).count() == admission::chosen(namespace).count()
        };
        let has_it = |known: &Known| {
            known.namespaces.get(name_of(namespace)).is_some_and(|known| same(known))
        };
        memory::load(&site.app, gate, cluster, has_it).await?;
    }
    Ok(Ok(()))
}

async fn pass(site: &Site, memory: &mut Memory) -> Result<Result<(), Fault>> {
    let (cluster, authorities) = {
        let db = &mut *site.app.db().await?;
        let cluster =
            store::clusters::get(db, &site.cluster).await?.ok_or(Error::NotFound("cluster"))?;
        (cluster, store::authorities::unexpired(db).await?)
    };
    let mut need = Need::of(&site.app, cluster).await?;
    let address = site.app.gate().map(|gate| admission::install::Address {
        url: gate.url.as_str().trim_end_matches('/').into(),
        authorities: authorities.into_iter().map(|authority| authority.certificate).collect(),
    });
    let before = need.status.clone();
    need.status.uses = need.uses.clone();
    let doubt = memory.failed || memory.verified.elapsed() > VERIFY;
    let outcome = Installer { client: &site.client, need: &mut need, address, doubt }.run().await;
    memory.failed =
        outcome.as_ref().is_err_and(|_| memory.failed || need.status.written != before.written);
    if doubt && outcome.is_ok() {
        memory.verified = Instant::now();
    }
    // A cluster that is away goes on enforcing what it has.
    if let Err(fault) = &outcome
        && fault.is_refusal()
        && site.client.is_ready().await
    {
        need.status.validation_problem = Some(format!("Leasehold cannot install them: {fault}"));
    }
    if need.status != before {
        if let Some(why) =
            need.status.validation_problem.as_ref().filter(|_| before.validation_problem.is_none())
        {
            tracing::warn!(cluster = %site.cluster, why, "guardrails are not enforced");
        }
        let db = &mut *site.app.db().await?;
        store::guardrails::save_status(db, &site.cluster, &need.status).await?;
        store::sync::wake(db, &site.cluster).await?;
    }
    if let Some(gate) = site.app.gate().filter(|_| need.status != before) {
        memory::load(&site.app, gate, need.cluster.clone(), |_| false).await?;
    }
    memory.installed = outcome.is_ok().then_some(need);
    Ok(outcome)
}
