//! Extra RBAC rules that a request asks for: their limits, and their risk.

use super::PermissionAsk;
use crate::{
    domain::{
        bundles::{Extra, Spec},
        manifest::Catalog,
        rbac::{self, Reach, Rights, Risk, Rule},
    },
    error::{Error, FieldError, Result},
};

const MOST_RULES: usize = 50;
const MOST_RIGHTS: usize = 2000;

impl PermissionAsk {
    /// The rules in their shortest form, so that the same rights are always the same role.
    pub(super) fn checked(&self, spec: &Spec) -> Result<Extra> {
        let size = self.rules.iter().map(Rule::size).fold(0, usize::saturating_add);
        if !(1..=MOST_RULES).contains(&self.rules.len()) || size > MOST_RIGHTS {
            return Err(Error::invalid(
                "rules",
                format!(
                    "Give from 1 to {MOST_RULES} rules, with at most {MOST_RIGHTS} rights in all."
                ),
            ));
        }
        let fault = |(index, rule): (usize, &Rule)| {
            let fault = rule.fault().or((!rule.urls.is_empty() && !self.cluster_wide)
                .then_some("nonResourceURLs hold only cluster-wide"))?;
            Some(FieldError::new(
                format!("rules.{index}"),
                format!("This rule cannot be used: {fault}."),
            ))
        };
        Error::unless_empty(self.rules.iter().enumerate().filter_map(fault).collect())?;
        if self.cluster_wide
            && !spec.operators.values().any(|granted| granted.offer.runs_as(&self.subject))
        {
            let why = format!(
                "Only the ServiceAccount of an operator that is granted in {} gets rules \
                 cluster-wide.",
                spec.name
            );
            return Err(Error::invalid("cluster_wide", why));
        }
        Ok(Extra { rules: Rights::of(&self.rules).rules(), cluster_wide: self.cluster_wide })
    }

    /// Whether the rules reach past the namespace, so that no workflow may leave them to the tenant
    /// alone.
    pub(super) fn leads_out(&self) -> bool {
        self.cluster_wide
            || Rights::of(&self.rules).resources.iter().flat_map(Risk::of).any(Risk::leads_out)
    }

    pub(super) fn risks(&self, spec: &Spec) -> Vec<String> {
        let (rights, catalog) = (Rights::of(&self.rules), Catalog::default());
        let (reach, place) = match self.cluster_wide {
            true => (Reach::Everywhere, "cluster-wide".into()),
            false => (Reach::OtherNamespace, format!("in {}", spec.name)),
        };
        let live = rights.clone().live(!self.cluster_wide, &catalog);
        let findings = rbac::risks(&live, reach, &self.subject.to_string(), &place).into_iter();
        let mut risks: Vec<_> = findings
            .map(|finding| format!("Risk, {}: {}", finding.severity, finding.message))
            .collect();
        if !self.cluster_wide
            && live.resources.iter().flat_map(Risk::of).any(|risk| risk == Risk::ReadSecrets)
        {
            risks.push(format!("Risk, medium: {} can read Secrets {place}.", self.subject));
        }
        let dead: Rights = rights.resources.difference(&live.resources).cloned().collect();
        risks.extend(
            (!dead.is_empty()).then(|| format!("These do nothing {place}: {}.", dead.in_words())),
        );
        risks
    }
}
