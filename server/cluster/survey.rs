//! Looks at what a live namespace holds, without changing it.

use http::Method;
use serde_json::{Value, json};

use super::{Client, Fault, client::Kind, kinds, objects::MERGE_PATCH};
use crate::domain::{
    bundles::name_of,
    manifest::{items, text},
    quota::{
        quantity::Quantity,
        resources::{self, Resources},
        usage,
    },
    tenancy::{
        adoption::{self, RunningPod, Survey},
        profile::{PodSecurity, ProfileSpec},
    },
    values::labels,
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

/// A LimitRange holds init containers to its bounds too.
fn running(pod: &Value) -> RunningPod {
    let amounts = |container: &Value, side| usage::amounts(&container["resources"][side]);
    let containers =
        ["initContainers", "containers"].into_iter().flat_map(|list| items(&pod["spec"][list]));
    let containers =
        containers.map(|container| (amounts(container, "requests"), amounts(container, "limits")));
    RunningPod { name: name_of(pod).into(), containers: containers.collect() }
}

impl Client {
    /// What the live Namespace `namespace` holds. With `against`, also what that profile and quota
    /// would refuse.
    pub async fn survey(
        &self,
        namespace: &Value,
        against: Option<(&ProfileSpec, &Resources)>,
    ) -> Result<Survey, Fault> {
        let name = name_of(namespace);
        let used = [("pods".into(), Quantity::ZERO)].into();
        let mut survey =
            Survey { uid: text(&namespace["metadata"]["uid"]).into(), used, ..Survey::default() };
        let mut pods = Vec::new();
        for kind in HELD {
            let objects = self.list(kind, name).await?;
            match kind {
                kinds::POD => {
                    objects
                        .iter()
                        .for_each(|pod| resources::add(&mut survey.used, &usage::pod(pod)));
                    pods = objects
                        .iter()
                        .filter(|pod| !usage::has_finished(pod))
                        .map(running)
                        .collect();
                }
                kinds::CLAIM => objects
                    .iter()
                    .for_each(|claim| resources::add(&mut survey.used, &usage::claim(claim))),
                _ => {}
            }
            if !objects.is_empty() {
                survey.contents.insert(
                    kind.name.into(),
                    objects.iter().take(500).map(|object| name_of(object).into()).collect(),
                );
            }
        }
        if let Some((profile, quota)) = against {
            survey.refused = self.pod_security_warnings(name, profile.pod_security).await?;
            survey.refused.extend(adoption::refusals(&pods, &survey.used, profile, quota));
        }
        Ok(survey)
    }

    /// On a dry run of a new level, the API server warns of each running pod that breaks it.
    async fn pod_security_warnings(
        &self,
        namespace: &str,
        level: PodSecurity,
    ) -> Result<Vec<String>, Fault> {
        let patch =
            json!({"metadata": {"labels": {format!("{}enforce", labels::POD_SECURITY): level}}});
        let path = format!("{}?dryRun=All", kinds::NAMESPACE.path("", namespace));
        let request = Self::request(Method::PATCH, &path, Some((MERGE_PATCH, &patch)))?;
        let reply = Self::in_time(self.0.send(request.map(Into::into))).await?;
        if !reply.status().is_success() {
            return Ok(vec![format!(
                "Pod Security {level} could not be tried: the dry run got {}",
                reply.status()
            )]);
        }
        let pods = super::admission::warnings(reply.headers())
            .into_iter()
            .filter(|warning| !warning.starts_with("existing pods in namespace"));
        Ok(pods.map(|warning| format!("{warning} (Pod Security {level})")).collect())
    }
}
