//! A namespace's starting point.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    domain::{
        admission::{Enforcement, PodDefaults},
        listed,
        quota::{
            quantity::Quantity,
            resources::{self, Resources},
        },
        values::{
            labels::{self, Labels},
            names::{GuardrailName, Line, ProfileName},
        },
    },
    error::{Error, FieldError, Result},
};

/// One revision of a profile. A namespace stays on its revision until a roll-out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, sqlx::FromRow)]
pub struct Profile {
    pub name: ProfileName,
    pub revision: i32,
    #[sqlx(json)]
    pub spec: ProfileSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProfileSpec {
    pub description: Option<Line>,
    #[serde(deserialize_with = "resources::quota")]
    #[schema(value_type = HashMap<String, Quantity>)]
    pub quota: Resources,
    /// For a container that names no request: `cpu`, `memory` or `ephemeral-storage`.
    #[serde(deserialize_with = "resources::compute")]
    #[schema(value_type = HashMap<String, Quantity>)]
    pub default_requests: Resources,
    /// For a container that names no limit.
    #[serde(deserialize_with = "resources::compute")]
    #[schema(value_type = HashMap<String, Quantity>)]
    pub default_limits: Resources,
    /// The highest limit that one container may have.
    #[serde(deserialize_with = "resources::compute")]
    #[schema(value_type = HashMap<String, Quantity>)]
    pub max_limits: Resources,
    pub network: Isolation,
    pub pod_security: PodSecurity,
    /// Over those that are on by default, and those that `pod_security` turns on.
    #[schema(value_type = HashMap<String, Enforcement>)]
    pub guardrails: BTreeMap<GuardrailName, Enforcement>,
    pub pod_defaults: PodDefaults,
    #[schema(value_type = HashMap<String, String>)]
    pub labels: Labels,
    #[schema(value_type = HashMap<String, String>)]
    pub annotations: Labels,
    /// Keys that a request may set. `example.com/*` allows a whole prefix.
    pub allowed_labels: Vec<String>,
    pub allowed_annotations: Vec<String>,
}

/// Whose pods may connect, besides those of the platform namespaces.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Isolation {
    Namespace,
    #[default]
    Tenant,
    Open,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PodSecurity {
    Privileged,
    #[default]
    Baseline,
    Restricted,
}

impl ProfileSpec {
    pub fn check(&self) -> Result<()> {
        let mut faults = labels::label_faults("labels", &self.labels);
        faults.extend(labels::annotation_faults("annotations", &self.annotations));
        faults.extend(self.pod_defaults.faults());
        for (field, patterns) in [
            ("allowed_labels", &self.allowed_labels),
            ("allowed_annotations", &self.allowed_annotations),
        ] {
            let as_key = |pattern: &String| {
                pattern.strip_suffix("/*").map_or(pattern.clone(), |prefix| format!("{prefix}/any"))
            };
            let fault =
                patterns.iter().find_map(|pattern| labels::settable_key(&as_key(pattern)).err());
            let fault = fault.or_else(|| (patterns.len() > 64).then(|| "Give at most 64.".into()));
            faults.extend(fault.map(|message| FieldError::new(field, message)));
        }
        let ladder = [
            ("default_requests", &self.default_requests),
            ("default_limits", &self.default_limits),
            ("max_limits", &self.max_limits),
        ];
        for (step, (field, amounts)) in ladder.iter().enumerate() {
            for (resource, amount) in *amounts {
                let mut higher = ladder[step + 1..]
                    .iter()
                    .filter_map(|(name, caps)| Some((name, caps.get(resource)?)));
                let message = match higher.find(|(_, cap)| amount > *cap) {
                    _ if amount.is_zero() => {
                        "Zero would refuse every container. Leave it out instead.".into()
                    }
                    Some((name, cap)) => format!(
                        "{amount} is above the {cap} in {name}, so no plain pod would start."
                    ),
                    None => continue,
                };
                faults.push(FieldError::new(format!("{field}.{resource}"), message));
            }
        }
        Error::unless_empty(faults)
    }

    /// Checks the labels and annotations of a request against what this profile lets it set.
    pub fn admit(&self, labels: &Labels, annotations: &Labels) -> Result<()> {
        let mut faults = labels::label_faults("labels", labels);
        faults.extend(labels::annotation_faults("annotations", annotations));
        Error::unless_empty(faults)?;
        let mut faults = Vec::new();
        for (field, pairs, patterns) in [
            ("labels", labels, &self.allowed_labels),
            ("annotations", annotations, &self.allowed_annotations),
        ] {
            let allowed = |key: &str| {
                patterns.iter().any(|pattern| {
                    pattern
                        .strip_suffix('*')
                        .map_or(pattern == key, |prefix| key.starts_with(prefix))
                })
            };
            for key in pairs.keys().filter(|key| !allowed(key)) {
                let offer = if patterns.is_empty() { "none".into() } else { listed(patterns) };
                let message =
                    format!("This profile does not let a request set {key}. It allows: {offer}.");
                faults.push(FieldError::new(format!("{field}.{key}"), message));
            }
        }
        Error::unless_empty(faults)
    }
}
