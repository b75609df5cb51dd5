//! Looks at what a live namespace holds, without changing it.

use serde_json::{Value, json};

use super::{Client, Fault, Kind, kinds};
use crate::domain::{
    bundles::name_of,
    quota::resources::Resources,
    tenancy::{
        adoption::{self, Survey},
        profile::{PodSecurity, ProfileSpec},
    },
    values::labels,
};

/// Pods, what makes them, and what admission reads when they are made.
pub(crate) const AROUND_PODS: [Kind; 10] = [
    kinds::DEPLOYMENT,
    kinds::STATEFUL_SET,
    kinds::DAEMON_SET,
    kinds::REPLICA_SET,
    kinds::REPLICATION_CONTROLLER,
    kinds::JOB,
    kinds::CRON_JOB,
    kinds::POD,
    kinds::LIMIT_RANGE,
    kinds::SERVICE_ACCOUNT,
];

impl Client {
    /// What the live Namespace `namespace` holds. With `against`, also what breaks that profile's
    /// Pod Security level, and what is above that quota.
    pub async fn survey(
        &self,
        namespace: &Value,
        against: Option<(&ProfileSpec, &Resources)>,
    ) -> Result<Survey, Fault> {
        let name = name_of(namespace);
        let held = self.holdings(name).await?;
        let mut survey = Survey::of(namespace, &held);
        if let Some((profile, quota)) = against {
            survey.refused = self.pod_security_warnings(name, profile.pod_security).await?;
            survey.refused.extend(adoption::over_quota(&held, quota));
        }
        Ok(survey)
    }

    pub(crate) async fn holdings(&self, namespace: &str) -> Result<Vec<Value>, Fault> {
        let mut held = Vec::new();
        for kind in AROUND_PODS.into_iter().chain([kinds::CLAIM, kinds::SERVICE, kinds::QUOTA]) {
            held.extend(self.list(kind, namespace).await?);
        }
        Ok(held)
    }

    /// On a dry run of a new level, the API server warns of each running pod that breaks it.
    pub(crate) async fn pod_security_warnings(
        &self,
        namespace: &str,
        level: PodSecurity,
    ) -> Result<Vec<String>, Fault> {
        let patch =
            json!({"metadata": {"labels": {format!("{}enforce", labels::POD_SECURITY): level}}});
        let request = self.collection_of(kinds::NAMESPACE, "").merging(namespace, &patch, true)?;
        let reply = Self::in_time(self.inner.send(request.map(Into::into))).await?;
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
