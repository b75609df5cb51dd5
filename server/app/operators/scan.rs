//! Scans a cluster's installed CRDs for faults, and its kubelets and a kubectl for version skew.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{computing, fit::MOST_FAULTS_SHOWN};
use crate::{
    access::Caller,
    app::{App, clusters},
    cluster::{Client, kinds},
    domain::{
        clusters::skew,
        crds::{self, Fault, Version},
        manifest::{Manifest, text},
        values::names::ClusterName,
    },
    error::{Error, Result},
};

const CRD_API: (&str, &str) = ("apiextensions.k8s.io/v1", "CustomResourceDefinition");
/// A CRD can be a megabyte, so only a few are held at once.
const PAGE: usize = 10;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ScanQuery {
    /// The version of a kubectl to judge, such as 1.30.
    pub kubectl: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Scan {
    pub kubernetes: String,
    pub crds: usize,
    pub faults: Vec<Fault>,
    pub skew: Vec<Skew>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Skew {
    /// `kubelet` or `kubectl`.
    pub component: &'static str,
    pub version: String,
    /// How many nodes run it.
    pub nodes: usize,
    /// Null when Kubernetes supports it.
    pub fault: Option<String>,
}

pub async fn scan(
    app: &App,
    caller: &Caller,
    name: &ClusterName,
    query: &ScanQuery,
) -> Result<Scan> {
    caller.must_oversee()?;
    let kubectl = query.kubectl.as_deref().map(Version::of_any_age).transpose();
    let kubectl = kubectl.map_err(|why| Error::invalid("kubectl", why))?;
    let (kubernetes, client) =
        (clusters::get(app, caller, name).await?.capabilities.version, app.client(name).await?);
    let server: Version = kubernetes.parse().map_err(Error::Conflict)?;
    let mut kubelets = BTreeMap::<String, usize>::new();
    for node in client.list(kinds::NODE, "").await? {
        *kubelets.entry(text(&node["status"]["nodeInfo"]["kubeletVersion"]).into()).or_default() +=
            1;
    }
    let kubelets = kubelets.into_iter().map(|(version, nodes)| {
        let fault = Version::of_any_age(&version)
            .map_or_else(Some, |kubelet| skew::kubelet(server, kubelet));
        Skew { component: "kubelet", version, nodes, fault }
    });
    let kubectl = kubectl.map(|it| Skew {
        component: "kubectl",
        version: it.to_string(),
        nodes: 0,
        fault: skew::kubectl(server, it),
    });
    let (crds, faults) = installed_faults(&client, server).await?;
    Ok(Scan { kubernetes, crds, faults, skew: kubelets.chain(kubectl).collect() })
}

async fn installed_faults(client: &Client, server: Version) -> Result<(usize, Vec<Fault>)> {
    let typed = |(api_version, kind): (&'static str, &'static str)| {
        move |mut object: Value| {
            (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
            object
        }
    };
    let Some(all) = client.collection(CRD_API.0, CRD_API.1, "").await? else {
        return Ok((0, Vec::new()));
    };
    let (mut count, mut faults, mut token) = (0, Vec::new(), Some(String::new()));
    let services: Vec<_> =
        client.list(kinds::SERVICE, "").await?.into_iter().map(typed(("v1", "Service"))).collect();
    while let Some(from) = token {
        let (page, next) = all.page(PAGE, &from).await?;
        (count, token) = (count + page.len(), next);
        let converts = page.iter().any(|crd| crd["spec"]["conversion"]["strategy"] == "Webhook");
        let objects: Vec<_> = page
            .into_iter()
            .map(typed(CRD_API))
            .chain(services.iter().filter(|_| converts).cloned())
            .collect();
        let found =
            computing(move || crds::check(&Manifest::from_values(objects)?, server)).await?;
        let found = found.map_err(|error| Error::conflict(error.to_string()))?;
        // What only hinders applying a CRD no longer hurts once it is installed.
        let hurting = found.into_iter().filter(|fault| fault.hurts != crds::Hurts::Installer);
        faults.extend(hurting.take(MOST_FAULTS_SHOWN));
    }
    Ok((count, faults))
}
