//! A guardrail as admins write it and as it is stored.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{API_VERSION, BINDING, KUBERNETES_MINOR, POLICY, Policy, install};
use crate::{
    domain::{
        formats::{input, yaml},
        manifest::{Manifest, Object},
        values::names::{GuardrailName, Line},
    },
    error::{Error, FieldError, Result},
};

const LARGEST: usize = 64 << 10;
/// A policy's variable of this name is set to the minor version of each cluster.
pub(super) const MINOR_VARIABLE: &str = "kubernetesMinor";

/// One revision of a guardrail. The latest is in force wherever a profile turns it on.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema, sqlx::FromRow)]
pub struct Guardrail {
    pub name: GuardrailName,
    pub revision: i32,
    #[sqlx(json)]
    #[serde(flatten)]
    pub spec: GuardrailSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GuardrailSpec {
    pub description: Option<Line>,
    /// A ValidatingAdmissionPolicy or its `spec`, as an object or as YAML text.
    pub policy: Value,
    /// What its expressions read as `params`.
    pub params: Value,
    /// It passes over Leasehold, cluster admins and the cluster's own controllers.
    pub exempt_platform: bool,
}

fn document(field: &str, text: &str) -> Result<Value> {
    let mut documents = yaml::read(text).map_err(|why| Error::invalid(field, why))?;
    match documents.len() {
        0 | 1 => Ok(documents.pop().unwrap_or_default()),
        _ => Err(Error::invalid(field, "Give one document.")),
    }
}

impl GuardrailSpec {
    /// Reads this type's own fields, or else a manifest of a policy and its params. What is left
    /// out is `earlier`'s.
    pub fn read(body: &str, earlier: Option<&Self>) -> Result<Self> {
        if body.len() > LARGEST * 2 {
            return Err(Error::TooLarge(LARGEST * 2));
        }
        let given = match document("policy", body) {
            Ok(Value::Object(fields))
                if !fields.contains_key("kind") && !fields.contains_key("spec") =>
            {
                fields
            }
            Ok(Value::Object(bare)) if !bare.contains_key("metadata") => {
                [("policy".into(), bare.into())].into_iter().collect()
            }
            _ => [("policy".into(), body.into())].into_iter().collect(),
        };
        let mut fields = json!(earlier.cloned().unwrap_or_default());
        fields.as_object_mut().expect("it is a struct").extend(given);
        input::read::<Self>(fields)?.normal()
    }

    /// With the policy as a whole object without metadata, and the params as a value.
    pub fn normal(mut self) -> Result<Self> {
        if self.policy.to_string().len() + self.params.to_string().len() > LARGEST {
            return Err(Error::invalid(
                "policy",
                format!("A policy and its params are at most {} KiB.", LARGEST >> 10),
            ));
        }
        if let Value::String(text) = &self.params {
            self.params = document("params", text)?;
        }
        if let Value::String(text) = self.policy.clone() {
            self.policy = match document("policy", &text) {
                Ok(bare) if bare["metadata"].is_null() && bare["items"].is_null() => bare,
                _ => self.take_manifest(&text)?,
            };
        }
        if !self.policy.is_object() || self.policy.get("kind").is_some_and(|kind| kind != POLICY) {
            return Err(Error::invalid("policy", format!("Give a {POLICY}.")));
        }
        let spec = self.policy.get("spec").unwrap_or(&self.policy);
        self.policy = json!({"apiVersion": API_VERSION, "kind": POLICY, "spec": spec});
        input::read(json!(self))
    }

    /// A binding in the file is passed over: profiles take its place.
    fn take_manifest(&mut self, text: &str) -> Result<Value> {
        let manifest = Manifest::read_sent(text.as_bytes())
            .map_err(|why| Error::invalid("policy", why.to_string()))?;
        let objects = manifest.objects.into_iter().filter(|object| object.kind() != BINDING);
        let (policies, params): (Vec<_>, Vec<_>) =
            objects.partition(|object| object.kind() == POLICY);
        match (&policies[..], &params[..]) {
            ([policy], [] | [_]) => {
                self.params = params
                    .first()
                    .map_or(self.params.take(), |params: &Object| params.value().clone());
                Ok(policy.value().clone())
            }
            _ => Err(Error::invalid(
                "policy",
                format!("Give one {POLICY}, and at most one object of params."),
            )),
        }
    }

    /// Compiles it as it was written, once it is known to compile as it will be installed.
    pub fn compile(&self) -> Result<Policy> {
        let policy = Policy::compile(&self.policy["spec"]).map_err(|error| match error {
            Error::Invalid(faults) => Error::Invalid(under_spec(faults)),
            other => other,
        })?;
        if policy.reads("params") && self.params.is_null() && policy.param_kind.is_none() {
            return Err(Error::invalid("params", "The policy reads params, so give some."));
        }
        let installed = Policy::compile(&install::policy_spec(self, &install::Exempt::default()));
        installed.map_err(|error| {
            Error::invalid("params", format!("They become part of the policy. {}", error.plain()))
        })?;
        Ok(policy)
    }

    /// What an API server would refuse in `policy`, which is this compiled.
    pub(crate) fn refused_by_kubernetes(&self, policy: &Policy) -> Vec<FieldError> {
        under_spec(policy.refused_by(KUBERNETES_MINOR, !self.params.is_null()))
    }

    /// For a cluster that runs Kubernetes 1.`minor`.
    pub(crate) fn at_minor(&self, minor: u32) -> Self {
        let mut spec = self.clone();
        let variables = spec.policy.pointer_mut("/spec/variables").and_then(Value::as_array_mut);
        for variable in variables.into_iter().flatten().filter(|it| it["name"] == MINOR_VARIABLE) {
            variable["expression"] = minor.to_string().into();
        }
        spec
    }
}

impl Guardrail {
    /// As it is installed. An older cluster gets the checks of [`KUBERNETES_MINOR`], which are no
    /// laxer than its own.
    pub(crate) fn installed_on(&self, minor: u32) -> Self {
        Self {
            spec: self.spec.at_minor(minor.max(KUBERNETES_MINOR)),
            name: self.name.clone(),
            ..*self
        }
    }
}

fn under_spec(faults: Vec<FieldError>) -> Vec<FieldError> {
    let under =
        |fault: FieldError| FieldError::new(format!("policy.spec.{}", fault.field), fault.message);
    faults.into_iter().map(under).collect()
}
