//! Keeps a replica's rules and certificate current. While Postgres is away, it keeps what it has.

use std::{sync::Arc, time::Duration};

use chrono::Utc;
use futures::FutureExt;
use sqlx::postgres::PgListener;
use tokio::time::{Instant, sleep};

use super::{
    Need, aside,
    gate::{Gate, Known},
};
use crate::{
    access::certificates,
    app::{App, Paging},
    domain::{admission::Rules, bundles::name_of, clusters::Cluster, labels, manifest::Manifest},
    error::Result,
    store,
};

/// The timer behind NOTIFY, which also picks up new cluster admins.
const RELOAD: Duration = Duration::from_secs(3);
/// Lets a burst of changes become one reading.
const PAUSE: Duration = Duration::from_millis(50);
const RENEW: Duration = Duration::from_secs(3600);

/// To be called before the replica is ready.
pub async fn prepare(app: &App, gate: &Gate) -> Result<()> {
    renew(app, gate).await?;
    load_all(app, gate).await
}

pub async fn run(app: App, gate: Arc<Gate>) {
    let mut renewed = Instant::now();
    loop {
        if let Err(error) = follow(&app, &gate, &mut renewed).await {
            tracing::warn!(error = error.for_log(), "the webhooks go on with the rules that they have");
        }
        sleep(Duration::from_secs(1)).await;
    }
}

async fn follow(app: &App, gate: &Gate, renewed: &mut Instant) -> Result<()> {
    let mut listener = PgListener::connect_with(&app.pool).await?;
    listener.listen(store::sync::CHANNEL).await?;
    loop {
        load_all(app, gate).await?;
        if renewed.elapsed() > RENEW {
            renew(app, gate).await?;
            *renewed = Instant::now();
        }
        tokio::select! {
            notification = listener.recv() => drop(notification?),
            () = gate.behind.notified() => {}
            () = sleep(RELOAD) => {}
        }
        sleep(PAUSE).await;
        while let Some(Ok(Some(_))) = listener.try_recv().now_or_never() {}
    }
}

async fn renew(app: &App, gate: &Gate) -> Result<()> {
    let (db, now) = (&mut *app.db().await?, Utc::now());
    if let Some(successor) = certificates::successor(&store::authorities::unexpired(db).await?, &app.key, now)? {
        store::authorities::insert(db, &successor).await?;
    }
    let host = gate.url.host_str().unwrap_or_default();
    Ok(gate.certificate.renew(&store::authorities::unexpired(db).await?, &app.key, host, now)?)
}

async fn load_all(app: &App, gate: &Gate) -> Result<()> {
    let clusters = store::clusters::list(&mut *app.db().await?, &Paging::all()).await?.items;
    for cluster in clusters {
        load(app, gate, cluster).await?;
    }
    Ok(())
}

pub(crate) async fn load(app: &App, gate: &Gate, cluster: Cluster) -> Result<()> {
    let _loading = gate.loading.lock().await;
    let need = Need::of(&mut *app.db().await?, cluster).await?;
    let policies: Vec<_> = need.policies().into_iter().flat_map(|(_, objects)| objects).collect();
    let rules = match gate.known(&need.cluster.id).filter(|known| known.policies == policies) {
        Some(known) => known.rules.clone(),
        None => {
            let objects = policies.clone();
            let compile = || Manifest::from_values(objects).and_then(|manifest| Rules::read(&manifest));
            aside(|| Ok(compile().map_err(anyhow::Error::from)?.into())).await?
        }
    };
    let namespaces = need.namespaces.into_iter().map(|mut namespace| {
        let name = name_of(&namespace).to_owned();
        namespace["metadata"]["labels"][labels::NAME] = name.clone().into();
        (name, namespace)
    });
    let (cluster, account) = (need.cluster.name, need.status.account);
    gate.learn(need.cluster.id, Known { cluster, account, policies, rules, namespaces: namespaces.collect() });
    Ok(())
}
