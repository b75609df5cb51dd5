//! Says what each account may do, and finds what is dangerous or dead in it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{
    Code, Dead, Finding, Holder, Policy, Reach, Rights, Risk, RoleId, Rule, Source, is_dead,
};
use crate::domain::{listed, manifest::Catalog, values::severity::Severity};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Review {
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub accounts: Vec<Account>,
}

/// What one holder may do in one scope. Rules that do nothing there are left out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Account {
    #[serde(rename = "account")]
    pub holder: Holder,
    /// Empty for cluster-wide.
    pub namespaces: Vec<String>,
    pub roles: BTreeSet<RoleId>,
    pub rules: Vec<Rule>,
}

pub fn review(policy: &Policy) -> Review {
    let mut findings: Vec<_> =
        missing_roles(policy).chain(dead_rules(policy)).chain(wider_tenants(policy)).collect();
    let mut accounts = Vec::new();
    for (holder, holding) in policy.each_holding() {
        let rights =
            policy.rights(&holding.roles).live(!holding.namespaces.is_empty(), &policy.catalog);
        for (reach, place) in places(holder, &holding.namespaces) {
            findings.extend(risks(&rights, reach, &holder.to_string(), &place));
        }
        let (namespaces, roles) = (holding.namespaces.clone(), holding.roles.clone());
        accounts.push(Account { holder: holder.clone(), namespaces, roles, rules: rights.rules() });
    }
    findings.sort();
    Review { findings, accounts }
}

/// One finding for each risk in `rights`, which reads "`who` can … `place`".
pub fn risks(rights: &Rights, reach: Reach, who: &str, place: &str) -> Vec<Finding> {
    let findings = by_risk(rights).into_iter().filter_map(|(risk, rights)| {
        // A right to named objects is less grave, unless the name is what it gains.
        let named = rights.resources.iter().all(|right| right.name.is_some()) && !risk.leads_out();
        let severity =
            risk.severity(reach)?.max(if named { Severity::Medium } else { Severity::High });
        let message =
            format!("{who} can {} {place} ({}). {}", risk.deed(), rights.in_words(), risk.why());
        Some(Finding::new(Code::Risk(risk), severity, message))
    });
    findings.collect()
}

impl Rights {
    /// Those that do something in a RoleBinding, or else in a ClusterRoleBinding.
    pub fn live(mut self, in_namespace: bool, catalog: &Catalog) -> Self {
        self.resources.retain(|right| is_dead(right, in_namespace, catalog).is_none());
        self.urls.retain(|_| !in_namespace);
        self
    }
}

fn by_risk(rights: &Rights) -> BTreeMap<Risk, Rights> {
    let mut found: BTreeMap<Risk, Rights> = BTreeMap::new();
    for right in &rights.resources {
        for risk in Risk::of(right) {
            found.entry(risk).or_default().resources.insert(right.clone());
        }
    }
    found
}

fn places(holder: &Holder, namespaces: &[String]) -> Vec<(Reach, String)> {
    if namespaces.is_empty() {
        return vec![(Reach::Everywhere, "cluster-wide".into())];
    }
    let mut by_reach: BTreeMap<Reach, Vec<&str>> = BTreeMap::new();
    for namespace in namespaces {
        let reach = match namespace.as_str() {
            "kube-system" => Reach::SystemNamespace,
            own if holder.home() == Some(own) => Reach::OwnNamespace,
            _ => Reach::OtherNamespace,
        };
        by_reach.entry(reach).or_default().push(namespace);
    }
    by_reach.into_iter().map(|(reach, names)| (reach, format!("in {}", listed(names)))).collect()
}

pub fn missing_roles(policy: &Policy) -> impl Iterator<Item = Finding> {
    policy.bindings.iter().filter(|binding| !policy.roles.contains_key(&binding.role)).map(
        |binding| {
            let message = format!(
                "{binding} refers to {}, which is missing from the file, so what it allows is \
                 unknown. Add the role to the file.",
                binding.role
            );
            Finding::new(Code::MissingRole, Severity::Medium, message)
        },
    )
}

fn dead_rules(policy: &Policy) -> impl Iterator<Item = Finding> {
    let mut bound: BTreeMap<&RoleId, bool> = BTreeMap::new();
    for holding in policy.holdings.values().flatten() {
        holding
            .roles
            .iter()
            .for_each(|role| *bound.entry(role).or_default() |= !holding.namespaces.is_empty());
    }
    let own = bound
        .into_iter()
        .filter_map(|(id, in_namespace)| Some((id, policy.roles.get(id)?, in_namespace)));
    own.filter(|(_, role, _)| role.source != Source::BuiltIn).flat_map(
        |(id, role, in_namespace)| {
            let mut found: BTreeMap<Dead, Rights> = BTreeMap::new();
            for right in &role.rights.resources {
                if let Some(dead) = is_dead(right, in_namespace, &policy.catalog) {
                    found.entry(dead).or_default().resources.insert(right.clone());
                }
            }
            if in_namespace && !role.rights.urls.is_empty() {
                found.entry(Dead::ClusterScoped).or_default().urls.clone_from(&role.rights.urls);
            }
            found.into_iter().map(move |(dead, rights)| {
                let severity =
                    if dead == Dead::ClusterScoped { Severity::Medium } else { Severity::Low };
                let message = format!(
                    "{id} has rules that do nothing ({}): {}.",
                    rights.in_words(),
                    dead.why()
                );
                Finding::new(Code::DeadRule, severity, message)
            })
        },
    )
}

fn wider_tenants(policy: &Policy) -> impl Iterator<Item = Finding> {
    let added = policy
        .roles
        .iter()
        .filter(|(_, role)| role.extends_tenants && role.source != Source::BuiltIn);
    added.flat_map(|(id, role)| {
        let risks = by_risk(&role.rights.clone().live(true, &policy.catalog)).into_iter();
        risks.filter(|(risk, _)| risk.leads_out()).map(move |(risk, rights)| {
            let message = format!(
                "{id} is aggregated into a built-in role, so every tenant who holds that can {} \
                 ({}). {}",
                risk.deed(),
                rights.in_words(),
                risk.why()
            );
            Finding::new(Code::WidensTenants, Severity::High, message)
        })
    })
}
