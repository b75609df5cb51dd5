//! Keeps a replica's rules and certificate current. While Postgres is away, it keeps what it has.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout};

use super::{
    Need, aside,
    gate::{Gate, Known},
};
use crate::{
    app::{
        App, Paging, authorities,
        loops::{Job, Loop},
    },
    domain::{admission::Rules, bundles::name_of, clusters::Cluster, manifest::Manifest},
    error::Result,
    store::{self, connections::Lane, news::Heard},
};

/// A burst of changes becomes one reading: the next waits this many times as long as the last took,
/// within limits.
const REST: u32 = 50;
const PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const RENEW: Duration = Duration::from_secs(3600);

/// To be called before the replica is ready.
pub async fn prepare(app: &App, gate: &Gate) -> Result<()> {
    let app = &app.on(Lane::Webhooks);
    app.attend(renew(app, gate)).await??;
    app.attend(load_those(app, gate, &Heard::everything())).await?
}

pub async fn run(app: App, gate: Arc<Gate>) {
    let app = app.on(Lane::Webhooks);
    let rules = Loop::new(&app, Job::WebhookRules, None);
    let mut renewed = Instant::now();
    let mut changed = Heard::everything();
    loop {
        if renewed.elapsed() > RENEW && rules.turn(renew(&app, &gate)).await.is_some() {
            renewed = Instant::now();
        }
        let started = Instant::now();
        if rules.turn(load_those(&app, &gate, &changed)).await.is_some() {
            changed = next_change(&rules, &gate, started.elapsed()).await;
        } else {
            rules.back_off().await;
            changed = Heard::everything();
        }
    }
}

/// A review about an unknown namespace ends the wait. With no news to explain that, or none for
/// long, everything is read.
async fn next_change(rules: &Loop, gate: &Gate, last_reading: Duration) -> Heard {
    tokio::select! {
        () = gate.behind.notified() => sleep(last_reading.clamp(PAUSE, LONGEST_PAUSE)).await,
        () = rules.wait(Some(None)) => {
            let rest = (last_reading * REST).clamp(PAUSE, LONGEST_PAUSE);
            let _behind_or_rested = timeout(rest, gate.behind.notified()).await;
        }
    }
    let heard = rules.take_heard();
    if heard.clusters.is_empty() { Heard::everything() } else { heard }
}

async fn renew(app: &App, gate: &Gate) -> Result<()> {
    authorities::renew(app, &gate.certificate, &gate.url).await
}

async fn load_those(app: &App, gate: &Gate, changed: &Heard) -> Result<()> {
    let mut clusters = store::clusters::list(&mut *app.db().await?, &Paging::all()).await?.items;
    let exists = |id: &str| clusters.iter().any(|cluster| cluster.id == id);
    gate.known.send_modify(|sites| sites.retain(|id, _| exists(id)));
    gate.asks().retain(|id, _| exists(id));
    clusters.retain(|cluster| changed.all || changed.clusters.contains(&cluster.name));
    let mut outcome = Ok(());
    for cluster in clusters {
        outcome = outcome.and(load(app, gate, cluster, |_| false).await);
    }
    outcome
}

/// Reads a cluster again, unless what is known is `enough` by the time that it is this caller's
/// turn.
pub(crate) async fn load(
    app: &App,
    gate: &Gate,
    cluster: Cluster,
    enough: impl Fn(&Known) -> bool,
) -> Result<()> {
    let _loading = gate.loading.lock().await;
    if gate.known(&cluster.id).is_some_and(|known| enough(&known)) {
        return Ok(());
    }
    if !sends_reviews(app, gate, &cluster).await? {
        return Ok(());
    }
    let need = Need::with_namespaces(app, cluster).await?;
    let policies: Vec<_> = need.policies().into_iter().flat_map(|(_, objects)| objects).collect();
    let rules = match gate.known(&need.cluster.id).filter(|known| known.policies == policies) {
        Some(known) => known.rules.clone(),
        None => {
            let objects = policies.clone();
            let compile =
                || Manifest::from_values(objects).and_then(|manifest| Rules::compile(&manifest));
            aside(|| Ok(compile().map_err(anyhow::Error::from)?.into())).await?
        }
    };
    let namespaces =
        need.namespaces.into_iter().map(|namespace| (name_of(&namespace).to_owned(), namespace));
    let (cluster, account) = (need.cluster.name, need.status.account);
    gate.learn(
        need.cluster.id,
        Known { cluster, account, policies, rules, namespaces: namespaces.collect() },
    );
    Ok(())
}

/// Once it is true it stays so, since reviews may still come after a webhook is deleted.
async fn sends_reviews(app: &App, gate: &Gate, cluster: &Cluster) -> Result<bool> {
    if *gate.asks().entry(cluster.id.clone()).or_default() {
        return Ok(true);
    }
    let is_expected = Need::of(app, cluster.clone()).await?.asks_at_all();
    if is_expected {
        gate.asks().insert(cluster.id.clone(), true);
    }
    Ok(is_expected)
}
