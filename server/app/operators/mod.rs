//! Operators: the catalogue, what is installed, and what a cluster has of one already.

mod catalogue;
mod changes;
mod drift;
mod fit;
mod installations;
mod scan;
mod standing;
mod survey;

use std::{sync::LazyLock, time::Duration};

pub(crate) use catalogue::{EditionReport, report};
pub use catalogue::{EditionView, Upload, WhichVersion, delete, get, list, upload};
pub(crate) use changes::analysis_of;
pub(super) use changes::{enact, install_change, offer_for};
pub(crate) use drift::{pause, repairs};
pub use fit::{CrdFit, crd_fit};
pub(crate) use installations::{InstallationDetail, installation_detail};
pub use installations::{
    InstallationState, InstallationView, installation, installations, recheck,
};
pub use scan::{Scan, ScanQuery, Skew, scan};
pub use standing::{Standing, standing};
pub(super) use survey::survey;

use super::{App, Paging};
use crate::{
    access::{
        Scope,
        shares::{Party, Queue, Share, call::current_party},
    },
    domain::{
        operators::catalogue::{Edition, Template},
        values::names::{ClusterName, OperatorName},
    },
    error::{Error, Result},
    store::{
        self, Db,
        namespaces::{Namespace, NamespaceFilter},
    },
};

const TURNS: Share = Share {
    what: "work on operators' manifests",
    total: 1,
    per_group: 1,
    per_caller: 1,
    waiting: 1000,
    patience: Duration::from_secs(300),
};

async fn find(db: &mut Db, name: &OperatorName, version: Option<i32>) -> Result<Edition> {
    store::operators::get(db, name, version).await?.ok_or(Error::NotFound("operator"))
}

/// The namespaces that have been granted the operator.
async fn granted(
    db: &mut Db,
    cluster: &ClusterName,
    name: &OperatorName,
) -> Result<Vec<Namespace>> {
    let filter = NamespaceFilter {
        cluster: Some(cluster.clone()),
        operator: Some(name.clone()),
        ..NamespaceFilter::default()
    };
    Ok(store::namespaces::list(db, Scope::SYSTEM, &filter, &Paging::all()).await?.items)
}

fn purpose(name: &OperatorName, version: i32) -> String {
    format!("operator {name} {version}")
}

pub(crate) async fn template(app: &App, name: &OperatorName, version: i32) -> Result<Template> {
    let sealed = store::operators::sealed_template(&mut *app.db().await?, name, version).await?;
    let (app, purpose) = (app.clone(), purpose(name, version));
    Ok(computing(move || anyhow::Ok(serde_json::from_slice(&app.key.open(&purpose, &sealed)?)?))
        .await??)
}

/// A manifest can take a second and many times its size, so they take turns, away from the threads
/// that answer calls. The reconcilers have turns of their own, and wait for no caller.
pub(crate) async fn computing<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    static CALLERS: LazyLock<Queue> = LazyLock::new(Queue::default);
    static LOOPS: LazyLock<Queue> = LazyLock::new(Queue::default);
    let party = current_party();
    let queue = if party == Party::BACKGROUND { &LOOPS } else { &CALLERS };
    let turn = queue.take(&party, 1, TURNS).await?;
    // The work goes on when its caller hangs up, so it holds the turn itself.
    let in_turn = move || {
        let _turn = turn;
        work()
    };
    super::aside(in_turn).await
}
