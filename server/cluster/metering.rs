//! Reads what namespaces request and use, with one listing of each kind for the whole cluster.

use std::collections::HashMap;

use http::{Method, header};
use serde::Deserialize;
use serde_json::Value;

use super::{Client, Fault, kinds};
use crate::domain::{
    admission::Identity,
    bundles::{name_of, namespace_of},
    manifest::{items, text},
    quota::{
        quantity::Quantity,
        resources::{self, Resources},
        usage,
    },
    suggestions::{Autoscaler, Room, idle::Contents},
};

const POD_METRICS: &str = "/apis/metrics.k8s.io/v1beta1/pods";
/// Group and resource of what makes pods.
const WORKLOADS: [(&str, &str); 5] = [
    ("apps", "deployments"),
    ("apps", "statefulsets"),
    ("apps", "daemonsets"),
    ("batch", "cronjobs"),
    ("", "replicationcontrollers"),
];
/// The columns that `kubectl get` prints, so no Secret's value is sent.
const AS_TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";
const MOST_NAMES: usize = 500;

/// The metrics API has no pages, so only what is needed of it is parsed.
#[derive(Deserialize)]
struct MetricsList {
    items: Option<Vec<PodMetrics>>,
}

#[derive(Deserialize)]
struct PodMetrics {
    metadata: Place,
    containers: Option<Vec<ContainerMetrics>>,
}

#[derive(Deserialize)]
struct Place {
    namespace: String,
}

#[derive(Deserialize)]
struct ContainerMetrics {
    usage: ContainerUse,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerUse {
    cpu: Quantity,
    memory: Quantity,
}

/// What the workloads of some namespaces may yet need.
pub(crate) struct Rooms {
    pub by_namespace: HashMap<String, Room>,
    /// How many each namespace has. None where Leasehold may not list them.
    pub autoscalers: Option<HashMap<String, usize>>,
}

fn by_namespace<T>(pairs: Vec<(String, T)>) -> HashMap<String, Vec<T>> {
    let mut all = HashMap::<_, Vec<T>>::new();
    for (namespace, item) in pairs {
        all.entry(namespace).or_default().push(item);
    }
    all
}

impl Client {
    /// What pods really use, by namespace. None where the cluster answers, and has no such figures.
    pub(crate) async fn pod_metrics(&self) -> Result<Option<HashMap<String, Resources>>, Fault> {
        let call = Self::request(Method::GET, POD_METRICS, None)?;
        let list = match self.send::<MetricsList>(call).await {
            Ok(list) => list,
            Err(fault) if fault.code.is_some() => return Ok(None),
            Err(fault) => return Err(fault),
        };
        let mut totals = HashMap::<_, Resources>::new();
        for pod in list.items.unwrap_or_default() {
            let total = totals.entry(pod.metadata.namespace).or_default();
            for ContainerMetrics { usage } in pod.containers.unwrap_or_default() {
                let used =
                    [("requests.cpu".into(), usage.cpu), ("requests.memory".into(), usage.memory)];
                resources::add(total, &used.into());
            }
        }
        Ok(Some(totals))
    }

    /// What a quota would count of the pods and claims of the namespaces that are `wanted`.
    pub(crate) async fn count_requests(
        &self,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<HashMap<String, Resources>, Fault> {
        let mut totals = HashMap::<_, Resources>::new();
        for kind in [kinds::POD, kinds::CLAIM] {
            let count = |object: Value| {
                let namespace = Some(namespace_of(&object)).filter(|name| wanted(name))?;
                Some((namespace.to_owned(), usage::of(&object, "", kind.plural)))
            };
            for (namespace, counted) in self.gather(kind, count).await? {
                resources::add(totals.entry(namespace).or_default(), &counted);
            }
        }
        Ok(totals)
    }

    /// `within` is one namespace, or empty for all.
    pub(crate) async fn rooms(
        &self,
        within: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Rooms, Fault> {
        let place = |object: &Value| Some(namespace_of(object).to_owned()).filter(|it| wanted(it));
        let scaler = |object: Value| Some((place(&object)?, Autoscaler::of(&object)));
        let listed =
            self.gather_resource(("autoscaling", "horizontalpodautoscalers"), within, scaler);
        let autoscalers = match listed.await {
            Ok(found) => Some(by_namespace(found)),
            Err(fault) if fault.is(403) => None,
            Err(fault) => return Err(fault),
        };
        let range = |object: Value| {
            let spec = serde_json::json!({"kind": "LimitRange", "spec": object["spec"]});
            Some((place(&object)?, spec))
        };
        let limit_ranges =
            by_namespace(self.gather_resource(("", "limitranges"), within, range).await?);

        let room = |workload: Value| {
            let namespace = place(&workload)?;
            let scalers = autoscalers.as_ref().and_then(|all| all.get(&namespace));
            let ranges = limit_ranges.get(&namespace).map_or(&[][..], Vec::as_slice);
            Some((namespace, Room::of(&workload, scalers.map_or(&[], Vec::as_slice), ranges)))
        };
        let mut rooms = HashMap::<_, Room>::new();
        for resource in WORKLOADS {
            for (namespace, room) in self.gather_resource(resource, within, &room).await? {
                rooms.entry(namespace).or_default().add(&room);
            }
        }
        let counts =
            |all: HashMap<String, Vec<_>>| all.into_iter().map(|(at, it)| (at, it.len())).collect();
        Ok(Rooms { by_namespace: rooms, autoscalers: autoscalers.map(counts) })
    }

    /// None if it has a pod after all. Leasehold may not list Secrets, so it asks as `owner`.
    pub(crate) async fn idle_contents(
        &self,
        namespace: &str,
        owner: Option<&Identity>,
    ) -> Result<Option<Contents>, Fault> {
        if !self.list(kinds::POD, namespace).await?.iter().all(usage::has_finished) {
            return Ok(None);
        }
        let claims = self.list(kinds::CLAIM, namespace).await?;
        let with_size = |claim: &Value| {
            let size = resources::amount(&usage::claim(claim), "requests.storage");
            format!("{} ({size})", name_of(claim))
        };
        let volumes = claims.iter().take(MOST_NAMES).map(with_size).collect();
        let mut secrets = None;
        if let Some(owner) = owner {
            secrets = self.names_of_secrets(namespace, owner).await?;
        }
        Ok(Some(Contents { volumes, secrets }))
    }

    async fn names_of_secrets(
        &self,
        namespace: &str,
        user: &Identity,
    ) -> Result<Option<Vec<String>>, Fault> {
        let path = format!(
            "{}?includeObject=None&limit={MOST_NAMES}",
            kinds::SECRET.collection(namespace)
        );
        let mut request = Self::request(Method::GET, &path, None)?;
        request.headers_mut().insert(header::ACCEPT, header::HeaderValue::from_static(AS_TABLE));
        let (code, _, table) = self.send_as(user, request).await?;
        let names = items(&table["rows"]).iter().map(|row| text(&row["cells"][0]).to_owned());
        Ok((code == 200).then(|| names.collect()))
    }
}
