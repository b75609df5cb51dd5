//! Policies with their bindings and params, judging a write as the API server does, but with every
//! failure kept.

use serde::Deserialize;
use serde_json::Value;

use super::{
    Attempt, BINDING, Enforcement, Failure, FailurePolicy, GROUP, POLICY, Policy,
    matching::{Match, Selector},
    naming,
    policy::Reason,
};
use crate::domain::{
    formats::input,
    manifest::{Manifest, ManifestError, Object},
};

const MOST_POLICIES: usize = 500;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Binding {
    policy_name: String,
    param_ref: Option<ParamRef>,
    #[serde(default)]
    match_resources: Match,
    validation_actions: Vec<Action>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
enum Action {
    Deny,
    Warn,
    Audit,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ParamRef {
    name: Option<String>,
    namespace: Option<String>,
    selector: Option<Selector>,
    parameter_not_found_action: Option<NotFound>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
enum NotFound {
    Allow,
    Deny,
}

#[derive(Debug)]
struct Bound {
    name: String,
    policy: Policy,
    bindings: Vec<Binding>,
    /// The objects of its `paramKind`.
    params: Vec<Object>,
}

#[derive(Debug, Default)]
pub struct Rules(Vec<Bound>);

#[derive(Clone, Debug)]
pub struct Violation {
    /// The guardrail's name, or that of a policy that is not Leasehold's.
    pub guardrail: String,
    pub enforcement: Enforcement,
    pub failure: Failure,
}

#[derive(Debug, Default)]
pub struct Judgement<'a> {
    /// The guardrails that applied.
    pub consulted: Vec<&'a str>,
    pub violations: Vec<Violation>,
    pub annotations: Vec<(String, String)>,
}

impl Rules {
    pub fn read(manifest: &Manifest) -> Result<Self, ManifestError> {
        if manifest.of_kind(GROUP, POLICY).count() > MOST_POLICIES {
            return Err(ManifestError::TooMany { limit: MOST_POLICIES, what: "policies" });
        }
        Self::compile(manifest)
    }

    /// For Leasehold's own policies, of which each tenant may have some.
    pub(crate) fn compile(manifest: &Manifest) -> Result<Self, ManifestError> {
        let unfit = |object: &Object, error: crate::error::Error| {
            object.invalid(format!("is not valid: {}", error.to_string().trim_end_matches('.')))
        };
        let mut rules = Vec::<Bound>::new();
        for object in manifest.of_kind(GROUP, POLICY) {
            let policy =
                Policy::compile(&object.value()["spec"]).map_err(|error| unfit(object, error))?;
            let is_param = |found: &&Object| {
                let wanted = policy.param_kind.as_ref();
                wanted.is_some_and(|wanted| {
                    wanted.kind == found.kind() && wanted.api_version == found.api_version()
                })
            };
            let params = manifest.objects.iter().filter(is_param).cloned().collect();
            rules.retain(|earlier| earlier.name != object.name());
            rules.push(Bound { name: object.name().into(), policy, bindings: Vec::new(), params });
        }
        for object in manifest.of_kind(GROUP, BINDING) {
            let binding: Binding = input::read(object.value()["spec"].clone())
                .map_err(|error| unfit(object, error))?;
            let bound = rules.iter_mut().find(|bound| bound.name == binding.policy_name);
            bound
                .ok_or_else(|| object.invalid("binds a policy that is not among the rules"))?
                .bindings
                .push(binding);
        }
        Ok(Self(rules))
    }

    /// Names the first expression that Kubernetes 1.`minor` would not compile.
    pub(crate) fn refused_by(&self, minor: u32) -> Option<String> {
        self.0.iter().find_map(|bound| {
            let fault = bound.policy.refused_by(minor, false).into_iter().next()?;
            Some(format!(
                "{POLICY} {} is not valid: {}: {}",
                bound.name, fault.field, fault.message
            ))
        })
    }

    /// The policies that have no effect, because nothing binds them.
    pub fn unbound(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|bound| bound.bindings.is_empty()).map(|bound| bound.name.as_str())
    }

    /// `namespace` is the Namespace that the write is in, or null at cluster scope.
    pub fn judge(&self, attempt: &Attempt, namespace: &Value) -> Judgement<'_> {
        let mut judgement = Judgement::default();
        for bound in self.0.iter().filter(|bound| bound.policy.covers(attempt, namespace)) {
            for binding in bound
                .bindings
                .iter()
                .filter(|binding| binding.match_resources.covers(attempt, namespace))
            {
                bound.judge(binding, attempt, namespace, &mut judgement);
            }
        }
        judgement
    }
}

impl Bound {
    fn judge<'a>(
        &'a self,
        binding: &Binding,
        attempt: &Attempt,
        namespace: &Value,
        judgement: &mut Judgement<'a>,
    ) {
        let guardrail = naming::guardrail_of(&self.name).unwrap_or(&self.name);
        let violation =
            |enforcement, failure| Violation { guardrail: guardrail.into(), enforcement, failure };
        let enforcement = match binding.validation_actions.iter().min() {
            Some(Action::Deny) => Enforcement::Deny,
            Some(Action::Warn) => Enforcement::Warn,
            Some(Action::Audit) | None => Enforcement::Audit,
        };
        let params = self.params(binding, attempt);
        let may_lack =
            |reference: &ParamRef| reference.parameter_not_found_action == Some(NotFound::Allow);
        let fails = self.policy.failure_policy == FailurePolicy::Fail;
        if params.is_empty() && fails && !binding.param_ref.as_ref().is_some_and(may_lack) {
            // A binding that cannot be set up denies, whatever its actions.
            let message = "failed to configure binding: no params found for policy binding".into();
            let failure = Failure { message, reason: Reason::Invalid, fault: None };
            judgement.violations.push(violation(Enforcement::Deny, failure));
        }
        for findings in
            params.into_iter().filter_map(|params| self.policy.judge(attempt, namespace, params))
        {
            judgement.consulted.push(guardrail);
            judgement.violations.extend(
                findings.failures.into_iter().map(|failure| violation(enforcement, failure)),
            );
            let annotations = findings.annotations.into_iter();
            judgement
                .annotations
                .extend(annotations.map(|(key, value)| (format!("{guardrail}.{key}"), value)));
        }
    }

    /// A policy that takes no params is judged once, with null.
    fn params(&self, binding: &Binding, attempt: &Attempt) -> Vec<&Value> {
        let Some(reference) =
            binding.param_ref.as_ref().filter(|_| self.policy.param_kind.is_some())
        else {
            return vec![&Value::Null];
        };
        let home = reference
            .namespace
            .as_deref()
            .filter(|name| !name.is_empty())
            .unwrap_or(attempt.namespace());
        let meant = |param: &&Object| {
            param.namespace().is_none_or(|namespace| namespace == home)
                && reference
                    .name
                    .as_deref()
                    .is_none_or(|name| name.is_empty() || name == param.name())
                && reference
                    .selector
                    .as_ref()
                    .is_none_or(|selector| selector.selects(param.value()))
        };
        self.params.iter().filter(meant).map(Object::value).collect()
    }
}
