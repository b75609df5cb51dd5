//! The kind `permission`.

use super::{grants, prelude::*};
use crate::{
    domain::{
        bundles::Extra,
        manifest::Catalog,
        people::subject::Subject,
        rbac::{self, Reach, Rights, Risk, Rule},
        values::span::Span,
    },
    error::FieldError,
};

const MOST_RULES: usize = 50;
const MOST_RIGHTS: usize = 2000;

/// RBAC rules that no offered role has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PermissionAsk {
    pub subject: Subject,
    pub rules: Vec<Rule>,
    /// Only for the ServiceAccount of an operator that is granted in this namespace.
    #[serde(default)]
    pub cluster_wide: bool,
    /// From approval. Without it the grant has no end.
    pub expires_in: Option<Span>,
}

impl Policy for PermissionAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Members,
            locks: Locks::Tenant,
            recipient: Some(&self.subject),
            main_field: "rules",
        }
    }
}

impl NamespacePolicy for PermissionAsk {
    fn needs(&self) -> Needs<'_> {
        Needs::ACTIVE
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        let about_paths = (!self.cluster_wide).then_some("nonResourceURLs hold only cluster-wide");
        check_rules(&self.rules, (MOST_RULES, MOST_RIGHTS), about_paths)?;
        self.check_reach(spec)?;
        let extra = self.extra();
        let role = extra.role(&spec.name);
        let mut grant = grants::new(at, spec, &self.subject, role, self.expires_in);
        grant.extra = Some(extra);

        let mut warnings = self.risks(spec);
        warnings.extend(grants::add(at, spec, &grant)?);
        let oversight = if self.leads_out() {
            let why = "These rules reach beyond the namespace, so an admin must approve.";
            Some(Oversight::SecondAdmin(why.into()))
        } else {
            grants::oversight(spec, &grant.role)
        };
        let lasting = grants::lasting(self.expires_in);
        let who = self.subject.sentence_case();
        Ok(Plan {
            summary: format!("{who} gets extra rules {}{lasting}", self.place(spec)),
            signed: Signed::Grant(grant.into()),
            warnings,
            side_effects: Vec::new(),
            oversight,
        })
    }

    fn footprint(&self, approved: &Spec) -> Footprint {
        grants::footprint(approved, &self.subject, &self.extra().role(&approved.name))
    }
}

impl PermissionAsk {
    /// The rules in their shortest form, so that the same rights are always the same role.
    fn extra(&self) -> Extra {
        Extra { rules: Rights::of(&self.rules).rules(), cluster_wide: self.cluster_wide }
    }

    fn place(&self, spec: &Spec) -> String {
        if self.cluster_wide { "cluster-wide".into() } else { format!("in {}", spec.name) }
    }

    fn check_reach(&self, spec: &Spec) -> Result<()> {
        let is_operator = spec.operators.values().any(|it| it.offer.runs_as(&self.subject));
        if self.cluster_wide && !is_operator {
            let why = format!(
                "Only the ServiceAccount of an operator that is granted in {} gets rules \
                 cluster-wide.",
                spec.name
            );
            return Err(Error::invalid("cluster_wide", why));
        }
        Ok(())
    }

    /// Whether the rules reach past the namespace, so that no workflow may leave them to the tenant
    /// alone.
    pub(in crate::domain::requests) fn leads_out(&self) -> bool {
        let rights = Rights::of(&self.rules);
        self.cluster_wide || rights.resources.iter().flat_map(Risk::of).any(Risk::leads_out)
    }

    fn risks(&self, spec: &Spec) -> Vec<String> {
        let place = self.place(spec);
        let reach = if self.cluster_wide { Reach::Everywhere } else { Reach::OtherNamespace };
        let rights = Rights::of(&self.rules);
        let live = rights.clone().live(!self.cluster_wide, &Catalog::default());

        let who = self.subject.sentence_case();
        let mut risks = Vec::new();
        for finding in rbac::risks(&live, reach, &who, &place) {
            risks.push(format!("Risk, {}: {}", finding.severity, finding.message));
        }
        // A review passes over this as an operator's ordinary work.
        let reads_secrets =
            live.resources.iter().flat_map(Risk::of).any(|it| it == Risk::ReadSecrets);
        if reads_secrets && !self.cluster_wide {
            risks.push(format!("Risk, medium: {who} can read Secrets {place}."));
        }
        let dead: Rights = rights.resources.difference(&live.resources).cloned().collect();
        if !dead.is_empty() {
            risks.push(format!("These do nothing {place}: {}.", dead.in_words()));
        }
        risks
    }
}

/// `about_paths` is why a rule may name no nonResourceURLs, where it may not.
pub(super) fn check_rules(
    rules: &[Rule],
    (most_rules, most_rights): (usize, usize),
    about_paths: Option<&'static str>,
) -> Result<()> {
    let rights = rules.iter().map(Rule::size).fold(0, usize::saturating_add);
    if !(1..=most_rules).contains(&rules.len()) || rights > most_rights {
        let limits =
            format!("Give from 1 to {most_rules} rules, with at most {most_rights} rights in all.");
        return Err(Error::invalid("rules", limits));
    }
    let mut errors = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        if let Some(fault) = rule.fault().or(about_paths.filter(|_| !rule.urls.is_empty())) {
            let message = format!("This rule cannot be used: {fault}.");
            errors.push(FieldError::new(format!("rules.{index}"), message));
        }
    }
    Error::unless_empty(errors)
}
