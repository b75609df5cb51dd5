//! How this replica stands, for its probes and metrics. The probes are answered from memory.

use std::sync::Arc;

use tokio::{sync::Mutex, time::Instant};

use super::{
    App, fleet,
    loops::Report,
    namespaces::{self, OverdueOnCluster},
};
pub(crate) use crate::store::connections::Condition;
use crate::{
    access::Scope,
    domain::{listed, values::names::ClusterName},
    error::{Error, Result},
    store::{self, connections::Lane},
};

/// What Postgres says of the clusters.
pub(crate) struct Figures {
    pub fleet: Vec<fleet::Health>,
    pub unled: Vec<ClusterName>,
    pub overdue: Vec<OverdueOnCluster>,
    read_at: Instant,
}

/// Anyone may ask for the metrics, so those who ask at one time share one reading.
#[derive(Default)]
pub(super) struct LatestFigures(Mutex<Option<Arc<Figures>>>);

pub(crate) fn database(app: &App) -> Condition {
    app.database.condition()
}

pub(crate) fn loops(app: &App) -> Vec<Report> {
    app.loops.reports()
}

/// Fails only where a restart of the process would help.
pub(crate) fn liveness(app: &App) -> Result<()> {
    match stuck(app, Report::is_beyond_rescue) {
        Some(sentence) => Err(Error::Unavailable(sentence)),
        None => Ok(()),
    }
}

/// A cluster's trouble would make every replica fail in turn, so its stuck loops are only named.
pub(crate) fn readiness(app: &App) -> Result<Option<String>> {
    let problem = match database(app) {
        Condition::Down => Some("Postgres does not answer.".into()),
        Condition::ReadOnly => Some("Postgres is read-only.".into()),
        Condition::Up => stuck(app, |report| report.is_stuck() && report.cluster.is_none()),
    };
    match problem {
        Some(sentence) => Err(Error::Unavailable(sentence)),
        None => Ok(stuck(app, Report::is_stuck)),
    }
}

fn stuck(app: &App, counts: impl Fn(&Report) -> bool) -> Option<String> {
    let reports = loops(app);
    let names: Vec<_> = reports.iter().filter(|it| counts(it)).map(ToString::to_string).collect();
    if names.is_empty() {
        return None;
    }
    Some(format!("These loops are stuck: {}.", listed(&names)))
}

pub(crate) async fn figures(app: &App) -> Result<Arc<Figures>> {
    let asked_at = Instant::now();
    let mut latest = app.latest_figures.0.lock().await;
    if let Some(figures) = latest.as_ref().filter(|figures| figures.read_at >= asked_at) {
        return Ok(figures.clone());
    }
    let read_at = Instant::now();
    let db = &mut *app.on(Lane::Metrics).db().await?;
    let fleet = store::fleet::health(db).await?;
    let unled = store::replicas::unled(db).await?;
    let overdue = namespaces::overdue_by_cluster(db, Scope::SYSTEM).await?;
    Ok(latest.insert(Figures { fleet, unled, overdue, read_at }.into()).clone())
}
