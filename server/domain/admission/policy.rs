//! A ValidatingAdmissionPolicy, compiled, and what it says of one write.

use std::{borrow::Cow, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Attempt, FailurePolicy, matching::Match};
use crate::{
    domain::{
        cel::{Expression, Fault, Run, Variable},
        clipped,
        formats::input,
        values::labels,
    },
    error::{Error, FieldError, Result},
};

const NAMES: [&str; 7] =
    ["object", "oldObject", "request", "namespaceObject", "params", "variables", "authorizer"];
const MOST_EXPRESSIONS: usize = 200;
const LONGEST_MESSAGE: usize = 2000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    match_constraints: Match,
    param_kind: Option<ParamKind>,
    #[serde(default)]
    failure_policy: FailurePolicy,
    #[serde(default)]
    match_conditions: Vec<Named>,
    #[serde(default)]
    variables: Vec<Named>,
    #[serde(default)]
    validations: Vec<WrittenValidation>,
    #[serde(default)]
    audit_annotations: Vec<WrittenAnnotation>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ParamKind {
    pub api_version: String,
    pub kind: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    name: String,
    expression: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct WrittenValidation {
    expression: String,
    message: Option<String>,
    message_expression: Option<String>,
    #[serde(default)]
    reason: Reason,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct WrittenAnnotation {
    key: String,
    value_expression: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, serde::Serialize)]
pub enum Reason {
    Unauthorized = 401,
    Forbidden = 403,
    RequestEntityTooLarge = 413,
    #[default]
    Invalid = 422,
}

#[derive(Debug)]
struct Validation {
    expression: Arc<Expression>,
    message: String,
    message_expression: Option<Arc<Expression>>,
    reason: Reason,
}

#[derive(Debug)]
pub struct Policy {
    pub(super) constraints: Match,
    pub(super) param_kind: Option<ParamKind>,
    pub(super) failure_policy: FailurePolicy,
    conditions: Vec<Arc<Expression>>,
    pub(super) variables: Vec<Variable>,
    validations: Vec<Validation>,
    annotations: Vec<(String, Arc<Expression>)>,
    reads_namespace: bool,
}

/// What an expression is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role<'p> {
    Test,
    Variable(&'p str),
    Message,
    Annotation,
}

/// A validation that did not hold, or an expression that had no value.
#[derive(Clone, Debug)]
pub struct Failure {
    pub message: String,
    pub reason: Reason,
    pub fault: Option<Fault>,
}

#[derive(Default)]
pub struct Findings {
    pub failures: Vec<Failure>,
    pub annotations: Vec<(String, String)>,
}

impl Policy {
    /// Reads a policy's `spec`. Each fault is reported at its field.
    pub fn compile(spec: &Value) -> Result<Self> {
        let written: Written =
            input::read(if spec.is_object() { spec.clone() } else { json!({}) })?;
        let Written { match_conditions, variables, validations, audit_annotations, .. } = &written;
        let (constraints, param_kind) =
            (written.match_constraints.clone(), written.param_kind.clone());
        if match_conditions.len() + variables.len() + validations.len() + audit_annotations.len()
            > MOST_EXPRESSIONS
        {
            return Err(Error::invalid(
                "validations",
                format!("A policy has at most {MOST_EXPRESSIONS} expressions."),
            ));
        } else if validations.is_empty() && audit_annotations.is_empty() {
            return Err(Error::invalid("validations", "Give at least one validation."));
        } else if written.match_constraints.resource_rules.is_empty() {
            return Err(Error::invalid(
                "matchConstraints.resourceRules",
                "Give at least one rule.",
            ));
        }
        let mut faults = Vec::new();
        let mut compile = |field: String, source: &str, known: &[Named]| {
            let compiled = Expression::compile(source, &NAMES).and_then(|expression| {
                let unknown = |name: &&String| known.iter().all(|variable| variable.name != **name);
                match expression.reads().variables.iter().find(unknown) {
                    Some(name) => {
                        Err(format!("variables.{name} is not defined before this expression."))
                    }
                    None => Ok(expression),
                }
            });
            compiled.map_err(|message| faults.push(FieldError::new(field, message))).ok()
        };
        let mut policy = Self {
            constraints,
            param_kind,
            failure_policy: written.failure_policy,
            conditions: Vec::new(),
            variables: Vec::new(),
            validations: Vec::new(),
            annotations: Vec::new(),
            reads_namespace: false,
        };
        for (at, condition) in match_conditions.iter().enumerate() {
            policy.conditions.extend(compile(
                format!("matchConditions.{at}.expression"),
                &condition.expression,
                &[],
            ));
        }
        for (at, Named { name, expression }) in variables.iter().enumerate() {
            let compiled =
                compile(format!("variables.{at}.expression"), expression, &variables[..at]);
            policy
                .variables
                .extend(compiled.map(|expression| Variable { name: name.clone(), expression }));
        }
        for (at, written) in validations.iter().enumerate() {
            let mut part = |field, source: &str| {
                compile(format!("validations.{at}.{field}"), source, variables)
            };
            let expression = part("expression", &written.expression);
            let source = written.message_expression.as_deref().filter(|source| !source.is_empty());
            let message_expression = source.and_then(|source| part("messageExpression", source));
            let message =
                written.message.as_deref().map(str::trim).filter(|message| !message.is_empty());
            let message = message.map_or_else(
                || format!("failed expression: {}", one_line(&written.expression)),
                Into::into,
            );
            let (message, reason) = (clipped(&message, LONGEST_MESSAGE), written.reason);
            policy.validations.extend(expression.map(|expression| Validation {
                expression,
                message,
                message_expression,
                reason,
            }));
        }
        for (at, WrittenAnnotation { key, value_expression }) in
            audit_annotations.iter().enumerate()
        {
            let compiled = compile(
                format!("auditAnnotations.{at}.valueExpression"),
                value_expression,
                variables,
            );
            policy.annotations.extend(compiled.map(|expression| (key.clone(), expression)));
        }
        policy.reads_namespace = policy.reads("namespaceObject");
        Error::unless_empty(faults).map(|()| policy)
    }

    /// Each with its field, in the order in which they can read one another.
    pub(super) fn all_expressions(&self) -> Vec<(String, Role<'_>, &Arc<Expression>)> {
        let mut all = Vec::new();
        for (at, condition) in self.conditions.iter().enumerate() {
            all.push((format!("matchConditions.{at}.expression"), Role::Test, condition));
        }
        for (at, Variable { name, expression }) in self.variables.iter().enumerate() {
            all.push((format!("variables.{at}.expression"), Role::Variable(name), expression));
        }
        for (at, validation) in self.validations.iter().enumerate() {
            all.push((format!("validations.{at}.expression"), Role::Test, &validation.expression));
            if let Some(message) = &validation.message_expression {
                all.push((format!("validations.{at}.messageExpression"), Role::Message, message));
            }
        }
        for (at, (_, value)) in self.annotations.iter().enumerate() {
            all.push((format!("auditAnnotations.{at}.valueExpression"), Role::Annotation, value));
        }
        all
    }

    /// The match conditions, variables and validations, each with its field.
    pub(super) fn expressions(&self) -> impl Iterator<Item = (String, &Arc<Expression>)> {
        let decide = self
            .all_expressions()
            .into_iter()
            .filter(|it| matches!(it.1, Role::Test | Role::Variable(_)));
        decide.map(|(field, _, expression)| (field, expression))
    }

    /// Whether any expression reads this variable, such as `authorizer`.
    pub fn reads(&self, name: &str) -> bool {
        self.all_expressions().iter().any(|(_, _, found)| found.reads().names.contains(name))
    }

    pub fn covers(&self, attempt: &Attempt, namespace: &Value) -> bool {
        self.constraints.covers(attempt, namespace)
    }

    /// The groups and resources whose objects it judges when they are written or deleted.
    pub fn resources(&self) -> std::collections::BTreeSet<(&str, &str)> {
        let rules = self.constraints.resource_rules.iter();
        let writes = rules.filter(|rule| {
            rule.operations.iter().any(|it| ["*", "CREATE", "UPDATE", "DELETE"].contains(&&**it))
        });
        let pairs = writes.flat_map(|rule| {
            rule.api_groups
                .iter()
                .flat_map(|group| rule.resources.iter().map(move |name| (&**group, &**name)))
        });
        pairs.filter(|(_, resource)| !resource.contains('/')).collect()
    }

    /// Each failure in words. None where the policy does not apply to the write.
    pub fn objections(
        &self,
        attempt: &Attempt,
        namespace: &Value,
        params: &Value,
    ) -> Option<Vec<String>> {
        let findings =
            self.covers(attempt, namespace).then(|| self.judge(attempt, namespace, params))??;
        Some(findings.failures.into_iter().map(|failure| failure.message).collect())
    }

    /// None where a match condition rules the write out.
    pub fn judge(&self, attempt: &Attempt, namespace: &Value, params: &Value) -> Option<Findings> {
        let namespace =
            if self.reads_namespace { as_stored(namespace) } else { Cow::Borrowed(namespace) };
        let names = names(attempt, &namespace, params);
        let (run, mut findings) = (Run::new(&names, &self.variables), Findings::default());
        let faulted = |expression: &Expression, fault: Fault| {
            let message = format!(
                "expression '{}' resulted in error: {fault}",
                clipped(&one_line(expression.source()), 400)
            );
            let counts = self.failure_policy == FailurePolicy::Fail;
            counts.then_some(Failure { message, reason: Reason::Invalid, fault: Some(fault) })
        };
        let mut undecided = None;
        for condition in &self.conditions {
            match run.holds(condition) {
                Ok(true) => {}
                Ok(false) => return None,
                Err(fault) => undecided = undecided.or(Some(faulted(condition, fault))),
            }
        }
        if let Some(failure) = undecided {
            findings.failures.push(failure?);
            return Some(findings);
        }
        for validation in &self.validations {
            findings.failures.extend(match run.holds(&validation.expression) {
                Ok(true) => None,
                Ok(false) => Some(Failure {
                    message: validation.message(&run),
                    reason: validation.reason,
                    fault: None,
                }),
                Err(fault) => faulted(&validation.expression, fault),
            });
        }
        for (key, expression) in &self.annotations {
            match run.value(expression) {
                Ok(value) => {
                    let text = value.as_str().filter(|text| !text.is_empty());
                    findings
                        .annotations
                        .extend(text.map(|text| (key.clone(), clipped(text, LONGEST_MESSAGE))));
                }
                Err(fault) => findings.failures.extend(faulted(expression, fault)),
            }
        }
        Some(findings)
    }
}

/// A Namespace from a bundle or a file lacks what the API server gives every one.
fn as_stored(namespace: &Value) -> Cow<'_, Value> {
    if namespace.is_null() || namespace["status"]["phase"].is_string() {
        return Cow::Borrowed(namespace);
    }
    let mut stored = namespace.clone();
    let added = json!({
        "metadata": {"labels": {labels::NAME: namespace["metadata"]["name"]}},
        "spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active"},
    });
    json_patch::merge(&mut stored, &added);
    Cow::Owned(stored)
}

pub(super) fn names<'a>(
    attempt: &'a Attempt,
    namespace: &'a Value,
    params: &'a Value,
) -> [(&'static str, &'a Value); 5] {
    let Attempt { object, old, request } = attempt;
    [
        ("object", object),
        ("oldObject", old),
        ("request", request),
        ("namespaceObject", namespace),
        ("params", params),
    ]
}

fn one_line(source: &str) -> String {
    source.lines().map(str::trim).collect::<Vec<_>>().join(" ").trim().into()
}

impl Validation {
    /// A message expression that fails, or gives no single line, gives way to the fixed message.
    fn message<'a>(&'a self, run: &Run<'_, 'a>) -> String {
        let made =
            self.message_expression.as_ref().and_then(|expression| run.value(expression).ok());
        let line = made.as_ref().and_then(|made| made.as_str()).map(str::trim);
        let line = line.filter(|line| !line.is_empty() && !line.contains('\n'));
        line.map_or_else(|| self.message.clone(), |line| clipped(line, LONGEST_MESSAGE))
    }
}
