//! A namespace's starting point.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    objects,
    privileges::{CopySource, StandingGrant},
};
use crate::{
    domain::{
        admission::{Enforcement, GuardrailParams, PodDefaults, params},
        listed,
        network::Egress,
        quota::{
            quantity::Quantity,
            resources::{self, Resources},
        },
        values::{
            labels::{self, Labels},
            names::{GuardrailName, Line, ProfileName, TenantName},
            span::Span,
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
    /// Manifests of namespaced objects. In string values, `${leasehold.namespace}`,
    /// `${leasehold.tenant}` and `${leasehold.cluster}` are filled in.
    #[serde(deserialize_with = "objects::read", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>)]
    pub objects: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<CopySource>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<StandingGrant>,
    /// Who may take it. Empty means every tenant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tenants: Vec<TenantName>,
    /// By guardrail: params over its own. A tenant's go over these.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = HashMap<String, Object>)]
    pub guardrail_params: GuardrailParams,
    /// Without it, egress is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub egress: Option<Egress>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ephemeral: Option<Lifetime>,
}

/// New namespaces must end within `max` of their creation, and are deleted when they do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Lifetime {
    pub max: Span,
}

const LONGEST_LIFETIME: Span = Span::days(90);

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
        faults.extend(objects::faults(&self.objects));
        faults.extend(self.privilege_faults());
        faults.extend(params::size_fault(&self.guardrail_params));
        faults.extend(self.egress.iter().flat_map(Egress::faults));
        if self.ephemeral.is_some_and(|lifetime| lifetime.max > LONGEST_LIFETIME) {
            let advice = format!("Use at most {LONGEST_LIFETIME}.");
            faults.push(FieldError::new("ephemeral.max", advice));
        }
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
