//! Whether an operator's CRDs suit each cluster, and what an install repairs in them.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{computing, find, template};
use crate::{
    access::Caller,
    app::{App, Paging},
    domain::{
        clusters::Cluster,
        crds::{self, Descriptions, Fault, Version},
        manifest::{Manifest, ManifestError, Object},
        values::names::{ClusterName, OperatorName},
    },
    error::{Error, Result},
    store,
};

/// A fault often repeats at dozens of paths.
pub(super) const MOST_FAULTS_SHOWN: usize = 200;

/// Whether an operator's CRDs suit the clusters of one Kubernetes version.
#[derive(Debug, Serialize, ToSchema)]
pub struct CrdFit {
    pub kubernetes: String,
    pub clusters: Vec<ClusterName>,
    /// What a full install repairs.
    pub repaired: Vec<Fault>,
    pub remaining: Vec<Fault>,
}

pub async fn crd_fit(
    app: &App,
    caller: &Caller,
    name: &OperatorName,
    version: Option<i32>,
) -> Result<Vec<CrdFit>> {
    caller.must_oversee()?;
    let version = find(&mut *app.db().await?, name, version).await?.version;
    let mut clusters = store::clusters::list(&mut *app.db().await?, &Paging::all()).await?.items;
    clusters.sort_by(|first, second| first.capabilities.version.cmp(&second.capabilities.version));
    let template = template(app, name, version).await?;
    let fits = move || {
        let manifest = template.into_manifest()?;
        let alike = clusters
            .chunk_by(|first, second| first.capabilities.version == second.capabilities.version);
        let fit = |alike: &[Cluster]| {
            let clusters = alike.iter().map(|cluster| cluster.name.clone()).collect();
            fit_with_crds(manifest.clone(), &alike[0].capabilities.version)
                .map(|(fit, _)| CrdFit { clusters, ..fit })
        };
        alike.map(fit).collect::<Result<_, ManifestError>>()
    };
    computing(fits).await?.map_err(|error| Error::conflict(error.to_string()))
}

/// With the CRDs as they would be applied.
pub(super) fn fit_with_crds(
    mut manifest: Manifest,
    kubernetes: &str,
) -> Result<(CrdFit, Vec<Value>), ManifestError> {
    let mut fit = CrdFit {
        kubernetes: kubernetes.into(),
        clusters: Vec::new(),
        repaired: Vec::new(),
        remaining: Vec::new(),
    };
    if let Ok(version) = kubernetes.parse::<Version>() {
        let fixed = crds::fix(manifest, version, Descriptions::Keep)?;
        // Leasehold applies on the server's side, where size does not matter.
        let remaining =
            fixed.remaining.into_iter().filter(|fault| fault.code != crds::Code::TooLargeToApply);
        fit.remaining = remaining.take(MOST_FAULTS_SHOWN).collect();
        fit.repaired = fixed.repaired.into_iter().take(MOST_FAULTS_SHOWN).collect();
        manifest = fixed.manifest;
    }
    let crds = manifest.objects.into_iter().filter(|it| it.kind() == "CustomResourceDefinition");
    Ok((fit, crds.map(Object::into_value).collect()))
}
