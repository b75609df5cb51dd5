//! Operators: the catalogue, what is installed, and what a cluster has of one already.

mod catalogue;
mod installations;
mod scan;
mod standing;

pub use catalogue::{CrdFit, EditionView, Upload, WhichVersion, crd_fit, delete, get, list, upload};
pub use installations::{InstallationState, InstallationView, installation, installations, recheck};
pub(super) use installations::{enact, offer_for, propose};
pub use scan::{Scan, ScanQuery, Skew, scan};
pub(super) use standing::survey;
pub use standing::{Standing, standing};

use super::App;
use crate::{
    domain::{
        catalogue::{Edition, Template},
        names::OperatorName,
    },
    error::{Error, Result},
    store::{self, Db},
};

async fn find(db: &mut Db, name: &OperatorName, version: Option<i32>) -> Result<Edition> {
    store::operators::get(db, name, version).await?.ok_or(Error::NotFound("operator"))
}

fn purpose(name: &OperatorName, version: i32) -> String {
    format!("operator {name} {version}")
}

pub(crate) async fn template(app: &App, name: &OperatorName, version: i32) -> Result<Template> {
    let sealed = store::operators::sealed_template(&mut *app.db().await?, name, version).await?;
    let (app, purpose) = (app.clone(), purpose(name, version));
    Ok(computing(move || anyhow::Ok(serde_json::from_slice(&app.key.open(&purpose, &sealed)?)?)).await??)
}

/// A manifest can take a second and many times its size, so they take turns, away from the threads that answer calls.
pub(crate) async fn computing<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = TURN.lock().await;
    Ok(tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?)
}
