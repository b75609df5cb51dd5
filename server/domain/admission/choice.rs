//! Which guardrails a namespace has, as the labels that select it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{GuardrailParams, Overrides, params};
use crate::domain::{
    DateTime,
    bundles::{Control, Spec},
    network,
    tenancy::profile::{PodSecurity, ProfileSpec},
    values::{
        labels::{self, Labels},
        names::GuardrailName,
    },
};

pub const BASELINE: &str = "pod-security-baseline";
pub const RESTRICTED: &str = "pod-security-restricted";
const ON_BY_DEFAULT: [&str; 4] =
    ["no-external-ips", "no-node-ports", "own-service-accounts", "protect-managed-objects"];
pub(crate) const CONNECTIONS: &str = "approved-connections";
/// On by default in a new installation, and offered to one that is upgraded.
pub(crate) const LATER_DEFAULTS: [&str; 1] = [CONNECTIONS];
/// On wherever a profile provides something.
const PROVIDED: &str = "protect-provided-objects";
/// The value of a guardrail's label while an exception lasts. No binding selects it.
const LIFTED: &str = "lifted";

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Enforcement {
    Deny,
    Warn,
    Audit,
    Off,
}

/// A namespace's own part in its guardrails.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guarding {
    /// The id of its cluster's record.
    pub site: String,
    pub exceptions: Vec<Exception>,
    /// The installation's own defaults, as they were at its last roll-out.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub defaults: BTreeSet<GuardrailName>,
    #[serde(default, skip_serializing_if = "GuardrailParams::is_empty")]
    pub tenant_params: GuardrailParams,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Exception {
    pub guardrail: GuardrailName,
    pub ends_at: DateTime,
}

impl Guarding {
    /// An exception that repeats another stays one, with the later end.
    pub fn lift(&mut self, exception: Exception) {
        match self.exceptions.iter_mut().find(|known| known.guardrail == exception.guardrail) {
            Some(known) => known.ends_at = known.ends_at.max(exception.ends_at),
            None => self.exceptions.push(exception),
        }
    }

    /// Removes the exceptions that match, and returns them.
    pub fn end(&mut self, matches: impl Fn(&Exception) -> bool) -> Vec<Exception> {
        self.exceptions.extract_if(.., |exception| matches(exception)).collect()
    }

    fn lifts(&self, guardrail: &str) -> bool {
        self.exceptions.iter().any(|exception| exception.guardrail.as_str() == guardrail)
    }
}

impl ProfileSpec {
    /// The defaults and the Pod Security level, under what the profile sets. Those that are off are
    /// left out.
    pub fn enforced(&self) -> BTreeMap<&str, Enforcement> {
        self.enforced_over([])
    }

    /// The same in an installation with these further defaults.
    pub(crate) fn enforced_with<'a>(
        &'a self,
        defaults: &'a BTreeSet<GuardrailName>,
    ) -> BTreeMap<&'a str, Enforcement> {
        self.enforced_over(defaults.iter().map(GuardrailName::as_str))
    }

    fn enforced_over<'a>(
        &'a self,
        defaults: impl IntoIterator<Item = &'a str>,
    ) -> BTreeMap<&'a str, Enforcement> {
        let levels: &[&str] = match self.pod_security {
            PodSecurity::Privileged => &[],
            PodSecurity::Baseline => &[BASELINE],
            PodSecurity::Restricted => &[BASELINE, RESTRICTED],
        };
        let mut all: BTreeMap<_, _> =
            levels.iter().chain(&ON_BY_DEFAULT).map(|name| (*name, Enforcement::Deny)).collect();
        all.extend(defaults.into_iter().map(|name| (name, Enforcement::Deny)));
        if !self.objects.is_empty() || !self.copies.is_empty() {
            all.insert(PROVIDED, Enforcement::Deny);
        }
        all.extend(self.guardrails.iter().map(|(name, enforcement)| (name.as_str(), *enforcement)));
        all.retain(|_, enforcement| *enforcement != Enforcement::Off);
        all
    }
}

impl Spec {
    /// Its profile's guardrails, as far as its controls are on, and whether or not they are lifted.
    pub fn guardrails(&self) -> BTreeMap<&str, Enforcement> {
        let mut all = self.profile.spec.enforced_with(&self.guarding.defaults);
        let control = |name| {
            if [BASELINE, RESTRICTED].contains(&name) {
                Control::PodSecurity
            } else {
                Control::Guardrails
            }
        };
        all.retain(|name, _| self.has(control(*name)) && !self.life.let_go);
        all
    }

    /// The level that Kubernetes enforces, which must not refuse what the guardrail of that level
    /// lets through.
    pub fn pod_security(&self) -> PodSecurity {
        let relaxed = |name: &str| {
            let set = self.profile.spec.guardrails.iter().find(|(known, _)| known.as_str() == name);
            self.guarding.lifts(name)
                || matches!(set, Some((_, Enforcement::Warn | Enforcement::Audit)))
        };
        match self.profile.spec.pod_security {
            _ if relaxed(BASELINE) => PodSecurity::Privileged,
            PodSecurity::Restricted if relaxed(RESTRICTED) => PodSecurity::Baseline,
            level => level,
        }
    }

    /// The tenant's params for a guardrail, over the profile's.
    pub(crate) fn overrides(&self, guardrail: &str) -> Overrides {
        let layers = self.profile.spec.guardrail_params.iter().chain(&self.guarding.tenant_params);
        let own = layers.filter(|(name, _)| name.as_str() == guardrail);
        own.flat_map(|(_, overrides)| overrides.clone()).collect()
    }

    /// The labels and annotations through which policies and webhooks find the namespace.
    pub fn admission_marks(&self) -> (Labels, Labels) {
        let (mut marks, mut annotations) = (Labels::new(), Labels::new());
        for (name, enforcement) in self.guardrails() {
            let value =
                if self.guarding.lifts(name) { LIFTED.into() } else { enforcement.to_string() };
            marks.insert(format!("{}{name}", labels::GUARDRAIL), value);
            let overrides = self.overrides(name);
            if !overrides.is_empty() {
                let key = format!("{}{name}", labels::PARAMS);
                let (text, hash) = params::marks(&overrides);
                marks.insert(key.clone(), hash);
                annotations.insert(key, text);
            }
            if name == CONNECTIONS {
                annotations.extend(network::approved_reach(self));
            }
        }
        let defaults = &self.profile.spec.pod_defaults;
        if self.has(Control::Guardrails) && !self.life.let_go && !defaults.is_empty() {
            marks.insert(labels::POD_DEFAULTS.into(), "true".into());
            annotations
                .insert(labels::POD_DEFAULTS.into(), serde_json::json!(defaults).to_string());
        }
        if !marks.is_empty() {
            marks.insert(labels::GUARDED_BY.into(), self.guarding.site.clone());
        }
        (marks, annotations)
    }
}

/// The guardrails that a Namespace's labels turn on.
pub fn chosen(namespace: &Value) -> impl Iterator<Item = (&str, Enforcement)> {
    let all = namespace["metadata"]["labels"].as_object().into_iter().flatten();
    all.filter_map(|(key, value)| {
        Some((key.strip_prefix(labels::GUARDRAIL)?, value.as_str()?.parse().ok()?))
    })
}
