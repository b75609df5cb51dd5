//! What a file in git declares: guardrails, profiles, tenants, workflows and namespaces.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    domain::{
        bundles::Spec,
        formats::input,
        manifest::{Manifest, ManifestError, Object},
        quota::resources::{self, Resources},
        requests::{Ask, NamespaceAsk, QuotaAsk, RolloutAsk, WorkflowSpec},
        tenancy::{
            profile::{Profile, ProfileSpec},
            tenant::{NewTenant, Tenant},
        },
        values::{
            labels::Labels,
            names::{
                ClusterName, GuardrailName, NamespaceName, ProfileName, TenantName, WorkflowName,
            },
        },
    },
    error::{Error, Result},
};

pub const API_VERSION: &str = "leasehold.dev/v1";
pub const MOST_OBJECTS: usize = 2000;

/// In the order of applying, so that each can name those before it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    utoipa::ToSchema,
    strum::Display,
    strum::EnumString,
)]
#[schema(as = DeclaredKind)]
pub enum Kind {
    Guardrail,
    Profile,
    Tenant,
    Workflow,
    Namespace,
}

pub enum Declared {
    /// With only the fields that the file gives, so that a shipped one can get just its params.
    Guardrail(GuardrailName, Value),
    Profile(ProfileName, Box<ProfileSpec>),
    Tenant(Tenant),
    Workflow(WorkflowName, WorkflowSpec),
    Namespace(Namespace),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Namespace {
    pub name: NamespaceName,
    pub tenant: TenantName,
    pub cluster: ClusterName,
    pub profile: ProfileName,
    #[serde(default, deserialize_with = "resources::quota")]
    pub quota: Resources,
    pub labels: Option<Labels>,
    pub annotations: Option<Labels>,
}

impl Declared {
    /// Refuses the whole file for one object that cannot be read, or that stands in it twice.
    pub fn all(manifest: &Manifest) -> Result<Vec<Self>, ManifestError> {
        if manifest.objects.len() > MOST_OBJECTS {
            return Err(ManifestError::TooMany { limit: MOST_OBJECTS, what: "objects" });
        }
        let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
        for object in &manifest.objects {
            let fault = |error: Error| {
                object
                    .invalid(format!("cannot be used: {}", error.to_string().trim_end_matches('.')))
            };
            let declared = Self::read(object).map_err(fault)?;
            if !seen.insert((declared.kind(), declared.name())) {
                return Err(object.invalid("is declared twice"));
            }
            all.push(declared);
        }
        all.sort_by_key(Self::kind);
        Ok(all)
    }

    fn read(object: &Object) -> Result<Self> {
        if object.api_version() != API_VERSION {
            return Err(Error::invalid(
                "apiVersion",
                format!("Use {API_VERSION}. Kubernetes' own objects go to kubectl."),
            ));
        }
        let kinds =
            |_| Error::invalid("kind", "Use Guardrail, Profile, Tenant, Workflow or Namespace.");
        let (kind, value): (Kind, _) = (object.kind().parse().map_err(kinds)?, object.value());
        for (at, map, known) in [
            ("", value, &["apiVersion", "kind", "metadata", "spec"][..]),
            ("metadata.", &value["metadata"], &["name"]),
        ] {
            if let Some(key) = map
                .as_object()
                .into_iter()
                .flat_map(|map| map.keys())
                .find(|key| !known.contains(&key.as_str()))
            {
                return Err(Error::invalid(
                    format!("{at}{key}"),
                    "Everything but the name goes under spec.",
                ));
            }
        }
        let spec = value["spec"]
            .as_object()
            .ok_or_else(|| Error::invalid("spec", "Give a map of its fields."))?;
        if spec.contains_key("name") {
            return Err(Error::invalid("spec.name", "The name goes under metadata."));
        }
        let (spec, name) = (Value::from(spec.clone()), object.name());
        let named = || {
            let mut fields = spec.clone();
            fields["name"] = name.into();
            fields
        };
        let bad_name = |why| Error::invalid("metadata.name", why);
        Ok(match kind {
            Kind::Guardrail => {
                input::read::<crate::domain::admission::GuardrailSpec>(spec.clone())?;
                Self::Guardrail(name.parse().map_err(bad_name)?, spec)
            }
            Kind::Profile => {
                let spec: ProfileSpec = input::read(spec)?;
                spec.check()?;
                Self::Profile(name.parse().map_err(bad_name)?, spec.into())
            }
            Kind::Tenant => Self::Tenant(Tenant::new(input::read::<NewTenant>(named())?)?),
            Kind::Workflow => {
                let spec: WorkflowSpec = input::read(spec)?;
                spec.check()?;
                Self::Workflow(name.parse().map_err(bad_name)?, spec)
            }
            Kind::Namespace => Self::Namespace(input::read(named())?),
        })
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Guardrail(..) => Kind::Guardrail,
            Self::Profile(..) => Kind::Profile,
            Self::Tenant(_) => Kind::Tenant,
            Self::Workflow(..) => Kind::Workflow,
            Self::Namespace(_) => Kind::Namespace,
        }
    }

    /// A namespace's is `cluster/name`.
    pub fn name(&self) -> String {
        match self {
            Self::Guardrail(name, _) => name.to_string(),
            Self::Profile(name, _) => name.to_string(),
            Self::Tenant(tenant) => tenant.name.to_string(),
            Self::Workflow(name, _) => name.to_string(),
            Self::Namespace(namespace) => format!("{}/{}", namespace.cluster, namespace.name),
        }
    }
}

impl Namespace {
    /// The request that makes it as declared, if one is needed. What the file does not name stays
    /// as it is.
    pub fn ask(&self, current: Option<&Spec>, latest: &Profile) -> Option<Ask> {
        let Self { profile, labels, annotations, .. } = self;
        let Some(current) = current else {
            let [labels, annotations] =
                [labels, annotations].map(|given| given.clone().unwrap_or_default());
            let (profile, quota) = (profile.clone(), self.quota.clone());
            return Some(Ask::Namespace(NamespaceAsk {
                profile,
                quota,
                labels,
                annotations,
                expires_in: None,
            }));
        };
        let labels = labels.clone().filter(|wanted| *wanted != current.labels);
        let annotations = annotations.clone().filter(|wanted| *wanted != current.annotations);
        if current.profile != *latest || labels.is_some() || annotations.is_some() {
            let (profile, quota) = (Some(profile.clone()), self.quota.clone());
            return Some(Ask::Rollout(RolloutAsk {
                profile,
                quota,
                labels,
                annotations,
                ..RolloutAsk::default()
            }));
        }
        let (held, mut quota) = (current.effective_quota(), self.quota.clone());
        quota.retain(|key, amount| held.get(key) != Some(amount));
        (!quota.is_empty()).then_some(Ask::Quota(QuotaAsk { quota }))
    }
}

/// The fields in which two values differ.
pub fn differences(before: &impl serde::Serialize, after: &impl serde::Serialize) -> Vec<String> {
    let (before, after) = (json!(before), json!(after));
    after
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| before[key] != **value)
        .map(|(key, _)| key.clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<String>, String> {
        let all = Declared::all(&Manifest::read(text.as_bytes()).unwrap())
            .map_err(|error| error.to_string())?;
        Ok(all.iter().map(|it| format!("{} {}", it.kind(), it.name())).collect())
    }

    fn object(kind: &str, rest: &str) -> String {
        format!("---\napiVersion: {API_VERSION}\nkind: {kind}\nmetadata: {{name: a}}\n{rest}\n")
    }

    #[test]
    fn what_is_named_by_others_comes_first() {
        let namespace = object("Namespace", "spec: {tenant: a, cluster: c, profile: a}");
        let file =
            namespace + &object("Tenant", "spec: {owners: [o]}") + &object("Profile", "spec: {}");
        assert_eq!(read(&file).unwrap(), ["Profile a", "Tenant a", "Namespace c/a"]);
    }

    #[test]
    fn nothing_in_a_file_is_passed_over() {
        let tenant = object("Tenant", "spec: {owners: [o]}");
        for (file, reason) in [
            (tenant.repeat(2), "is declared twice"),
            (
                tenant.replace("{name: a}", "{name: a, labels: {b: c}}"),
                "metadata.labels: Everything but the name",
            ),
            (tenant.replace("spec:", "budget: {}\nspec:"), "budget: Everything but the name"),
            (tenant.replace("owners", "owner"), "unknown field `owner`"),
            (tenant.replace(API_VERSION, "v1"), "Kubernetes' own objects go to kubectl"),
            (object("Team", "spec: {}"), "Use Guardrail, Profile"),
            (object("Profile", ""), "spec: Give a map"),
            (object("Profile", "spec: {quota: {memory: 4GB}}"), "Did you mean 4Gi"),
            (object("Guardrail", "spec: {validations: []}"), "unknown field `validations`"),
        ] {
            let refusal = read(&file).unwrap_err();
            assert!(refusal.contains(reason) && refusal.contains("at line"), "{refusal}");
        }
    }
}
