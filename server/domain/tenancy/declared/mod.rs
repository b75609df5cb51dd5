//! What a file in git declares.

mod namespace;
mod platform;
mod within;

use std::collections::BTreeSet;

pub use namespace::{Namespace, Spread};
pub use platform::{Channel, Operator};
use serde_json::{Value, json};
use strum::VariantArray;
pub use within::{Access, Connection, OperatorGrant, Within};

use crate::{
    domain::{
        admission::GuardrailSpec,
        bundles::changed_fields,
        clusters::ClusterSettings,
        formats::input,
        listed,
        manifest::{Manifest, ManifestError, Object},
        requests::WorkflowSpec,
        tenancy::{
            profile::ProfileSpec,
            tenant::{NewTenant, Tenant},
        },
        values::names::{ClusterName, GuardrailName, ProfileName, WorkflowName},
    },
    error::{Error, Result},
};

pub const API_VERSION: &str = "leasehold.dev/v1";
pub const MOST_OBJECTS: usize = 2000;

/// In the order of listing.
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
    VariantArray,
    sqlx::Type,
)]
#[sqlx(type_name = "text")]
#[schema(as = DeclaredKind)]
pub enum Kind {
    Guardrail,
    Profile,
    Tenant,
    Workflow,
    Namespace,
    Cluster,
    Channel,
    Operator,
    Access,
    OperatorGrant,
    Connection,
}

impl Kind {
    /// Its place in the order of applying, in which each can name those before it.
    pub(crate) fn turn(self) -> u8 {
        match self {
            Self::Guardrail => 0,
            Self::Tenant => 1,
            Self::Cluster | Self::Profile | Self::Channel => 2,
            Self::Workflow => 3,
            Self::Operator => 4,
            Self::Namespace => 5,
            Self::Access | Self::OperatorGrant | Self::Connection => 6,
        }
    }

    /// The object that declares `spec`.
    pub(crate) fn object(self, name: &str, spec: Value) -> Value {
        json!({"apiVersion": API_VERSION, "kind": self, "metadata": {"name": name}, "spec": spec})
    }
}

pub enum Declared {
    /// With only the fields that the file gives, so that a shipped one can get just its params.
    Guardrail(GuardrailName, Value),
    Profile(ProfileName, Box<ProfileSpec>),
    Tenant(Tenant),
    Workflow(WorkflowName, WorkflowSpec),
    Namespace(Namespace),
    Spread(Spread),
    /// With only the settings that the file gives.
    Cluster(ClusterName, Value),
    Channel(Channel),
    Operator(Operator),
    Within(Within),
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
        let kinds = |_| Error::invalid("kind", format!("Use {}.", listed(Kind::VARIANTS)));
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
                input::read::<GuardrailSpec>(spec.clone())?;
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
            Kind::Namespace if Spread::is_meant_by(&spec) => Self::Spread(Spread::read(named())?),
            Kind::Namespace => Self::Namespace(input::read(named())?),
            Kind::Cluster if spec.get("kubeconfig").is_some() => {
                let why = "A credential does not belong in a file. Register the cluster by hand.";
                return Err(Error::invalid("spec.kubeconfig", why));
            }
            Kind::Cluster => {
                input::read::<ClusterSettings>(spec.clone())?.check()?;
                Self::Cluster(name.parse().map_err(bad_name)?, spec)
            }
            Kind::Channel => Self::Channel(input::read(named())?),
            Kind::Operator => Self::Operator(input::read(named())?),
            Kind::Access => Self::Within(Within::Access(input::read(spec)?)),
            Kind::OperatorGrant => Self::Within(Within::OperatorGrant(input::read(spec)?)),
            Kind::Connection => Self::Within(Within::Connection(input::read(spec)?)),
        })
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Guardrail(..) => Kind::Guardrail,
            Self::Profile(..) => Kind::Profile,
            Self::Tenant(_) => Kind::Tenant,
            Self::Workflow(..) => Kind::Workflow,
            Self::Namespace(_) | Self::Spread(_) => Kind::Namespace,
            Self::Cluster(..) => Kind::Cluster,
            Self::Channel(_) => Kind::Channel,
            Self::Operator(_) => Kind::Operator,
            Self::Within(within) => within.kind(),
        }
    }

    /// What is on one cluster starts with its name, as in `cluster/name`.
    pub fn name(&self) -> String {
        match self {
            Self::Guardrail(name, _) => name.to_string(),
            Self::Profile(name, _) => name.to_string(),
            Self::Tenant(tenant) => tenant.name.to_string(),
            Self::Workflow(name, _) => name.to_string(),
            Self::Namespace(namespace) => namespace.label(),
            Self::Spread(spread) => spread.name.to_string(),
            Self::Cluster(name, _) => name.to_string(),
            Self::Channel(channel) => channel.name.to_string(),
            Self::Operator(operator) => format!("{}/{}", operator.cluster, operator.name),
            Self::Within(within) => within.label(),
        }
    }
}

/// The fields in which two values differ.
pub fn differences(before: &impl serde::Serialize, after: &impl serde::Serialize) -> Vec<String> {
    let changes = changed_fields(&json!(before), &json!(after));
    let mut fields: Vec<_> = changes.iter().filter_map(|it| it.path.first().cloned()).collect();
    fields.dedup();
    fields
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
    fn objects_are_listed_by_kind() {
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
