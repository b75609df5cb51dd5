//! Looks at what a live namespace holds, without changing it.

use http::Method;
use serde_json::{Value, json};

use super::{Client, Fault, client::Kind, kinds, objects::MERGE_PATCH};
use crate::domain::{
    adoption::{self, RunningPod, Survey},
    bundles::name_of,
    labels,
    profile::{PodSecurity, ProfileSpec},
    quantity::Quantity,
    resources::{self, Resources},
};

const HELD: [Kind; 9] = [
    kinds::DEPLOYMENT,
    kinds::STATEFUL_SET,
    kinds::DAEMON_SET,
    kinds::JOB,
    kinds::CRON_JOB,
    kinds::POD,
    kinds::CLAIM,
    kinds::SERVICE,
    kinds::QUOTA,
];

fn running(pod: &Value) -> Option<RunningPod> {
    let amounts = |container: &Value, side| resources::reported(&container["resources"][side], str::to_owned);
    let containers = pod["spec"]["containers"].as_array()?.iter();
    let containers =
        containers.map(|container| (amounts(container, "requests"), amounts(container, "limits"))).collect();
    let finished = matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
    (!finished).then(|| RunningPod { name: name_of(pod).into(), containers })
}

fn claimed(claim: &Value) -> Resources {
    let size = resources::reported(&claim["spec"]["resources"]["requests"], |key| format!("requests.{key}"));
    let all = size.into_iter().chain([("persistentvolumeclaims".to_owned(), Quantity::units(1))]);
    let class = claim["spec"]["storageClassName"].as_str();
    let both = |(key, amount): (String, Quantity)| {
        let by_class = class.map(|class| (format!("{class}.storageclass.storage.k8s.io/{key}"), amount));
        by_class.into_iter().chain([(key, amount)])
    };
    all.flat_map(both).collect()
}

impl Client {
    /// What the live Namespace `namespace` holds. With `against`, also what that profile and quota would refuse.
    pub async fn survey(
        &self,
        namespace: &Value,
        against: Option<(&ProfileSpec, &Resources)>,
    ) -> Result<Survey, Fault> {
        let name = name_of(namespace);
        let mut survey =
            Survey { uid: namespace["metadata"]["uid"].as_str().unwrap_or_default().into(), ..Survey::default() };
        let mut pods = Vec::new();
        for kind in HELD {
            let objects = self.list(kind, name).await?;
            match kind {
                kinds::POD => pods = objects.iter().filter_map(running).collect(),
                kinds::CLAIM => objects.iter().for_each(|claim| resources::add(&mut survey.used, &claimed(claim))),
                _ => {}
            }
            if !objects.is_empty() {
                survey
                    .contents
                    .insert(kind.name.into(), objects.iter().take(500).map(|object| name_of(object).into()).collect());
            }
        }
        resources::add(&mut survey.used, &adoption::usage(&pods));
        if let Some((profile, quota)) = against {
            survey.refused = self.pod_security_warnings(name, profile.pod_security).await?;
            survey.refused.extend(adoption::refusals(&pods, &survey.used, profile, quota));
        }
        Ok(survey)
    }

    /// On a dry run of a new level, the API server warns of each running pod that breaks it.
    async fn pod_security_warnings(&self, namespace: &str, level: PodSecurity) -> Result<Vec<String>, Fault> {
        let patch = json!({"metadata": {"labels": {format!("{}enforce", labels::POD_SECURITY): level}}});
        let path = format!("{}?dryRun=All", kinds::NAMESPACE.path("", namespace));
        let request = Self::request(Method::PATCH, &path, Some((MERGE_PATCH, &patch)))?;
        let reply = Self::in_time(self.0.send(request.map(Into::into))).await?;
        let pods = super::admission::warnings(reply.headers())
            .into_iter()
            .filter(|text| !text.starts_with("existing pods in namespace"));
        Ok(pods.map(|text| format!("{text} (Pod Security {level})")).collect())
    }
}
