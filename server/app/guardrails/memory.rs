//! Keeps a replica's rules and certificate current. While Postgres is away, it keeps what it has.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use chrono::Utc;
use sqlx::postgres::PgListener;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{
    Need, aside,
    gate::{Gate, Known},
};
use crate::{
    access::certificates,
    app::{App, Paging},
    domain::{admission::Rules, bundles::name_of, clusters::Cluster, manifest::Manifest},
    error::Result,
    store,
};

/// The timer behind NOTIFY, which also picks up new cluster admins.
const RELOAD: Duration = Duration::from_secs(3);
/// A burst of changes becomes one reading: the next waits this many times as long as the last took,
/// within limits.
const REST: u32 = 50;
const PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const RENEW: Duration = Duration::from_secs(3600);

/// To be called before the replica is ready.
pub async fn prepare(app: &App, gate: &Gate) -> Result<()> {
    renew(app, gate).await?;
    load_those(app, gate, None).await
}

pub async fn run(app: App, gate: Arc<Gate>) {
    let mut renewed = Instant::now();
    loop {
        if let Err(error) = follow(&app, &gate, &mut renewed).await {
            tracing::warn!(
                error = error.for_log(),
                "the webhooks go on with the rules that they have"
            );
        }
        sleep(Duration::from_secs(1)).await;
    }
}

async fn follow(app: &App, gate: &Gate, renewed: &mut Instant) -> Result<()> {
    let mut listener = PgListener::connect_with(&app.pool).await?;
    listener.listen(store::sync::CHANNEL).await?;
    let (mut woken, mut due) = (None, Instant::now());
    loop {
        let (started, all) = (Instant::now(), woken.is_none());
        load_those(app, gate, woken.take()).await?;
        due = if all { Instant::now() + RELOAD } else { due };
        let rest = (started.elapsed() * REST).clamp(PAUSE, LONGEST_PAUSE);
        if renewed.elapsed() > RENEW {
            renew(app, gate).await?;
            *renewed = Instant::now();
        }
        tokio::select! {
            biased;
            () = gate.behind.notified() => sleep(PAUSE).await,
            () = sleep_until(due) => {}
            notification = listener.recv() => {
                let mut names = BTreeSet::from([notification?.payload().to_owned()]);
                let is_behind = timeout(rest, gate.behind.notified()).await.is_ok();
                while let Ok(notification) = timeout(Duration::ZERO, listener.recv()).await {
                    names.insert(notification?.payload().to_owned());
                }
                woken = Some(names).filter(|_| !is_behind);
            }
        }
    }
}

async fn renew(app: &App, gate: &Gate) -> Result<()> {
    let (db, now) = (&mut *app.db().await?, Utc::now());
    if let Some(successor) =
        certificates::successor(&store::authorities::unexpired(db).await?, &app.key, now)?
    {
        store::authorities::insert(db, &successor).await?;
    }
    let host = gate.url.host_str().unwrap_or_default();
    Ok(gate.certificate.renew(&store::authorities::unexpired(db).await?, &app.key, host, now)?)
}

/// The clusters of these names, or else all.
async fn load_those(app: &App, gate: &Gate, names: Option<BTreeSet<String>>) -> Result<()> {
    let mut clusters = store::clusters::list(&mut *app.db().await?, &Paging::all()).await?.items;
    gate.known.send_modify(|sites| {
        sites.retain(|id, _| clusters.iter().any(|cluster| cluster.id == *id))
    });
    clusters
        .retain(|cluster| names.as_ref().is_none_or(|names| names.contains(cluster.name.as_str())));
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
    let need = Need::of(app, cluster).await?;
    let policies: Vec<_> = need.policies().into_iter().flat_map(|(_, objects)| objects).collect();
    let rules = match gate.known(&need.cluster.id).filter(|known| known.policies == policies) {
        Some(known) => known.rules.clone(),
        None => {
            let objects = policies.clone();
            let compile =
                || Manifest::from_values(objects).and_then(|manifest| Rules::read(&manifest));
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
