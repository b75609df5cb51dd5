//! The namespaces that a narrowing deals with: the granted ones, and the operator's own.

use std::collections::BTreeSet;

use super::{Options, Report, watch};
use crate::domain::{
    listed,
    manifest::{Manifest, ManifestError},
    rbac::{Binding, Code, Holder, Policy},
    values::severity::Severity,
};

pub struct Site {
    pub granted: BTreeSet<String>,
    /// Where the manifest has ServiceAccounts or workloads.
    pub homes: BTreeSet<String>,
    created: BTreeSet<String>,
}

/// Writes the namespace into each object, since `kubectl apply -n` refuses a file that also names
/// others.
pub fn settle(
    manifest: &mut Manifest,
    options: &Options,
    report: &mut Report,
) -> Result<(), ManifestError> {
    let chosen = options
        .operator_namespace
        .as_deref()
        .or_else(|| manifest.implied_namespace())
        .map(str::to_owned);
    let Some(namespace) = chosen else {
        return manifest
            .unplaced()
            .map_or(Ok(()), |it| Err(ManifestError::NoNamespace { object: it.to_string() }));
    };
    let placement = manifest.place(&namespace);
    if placement.objects > 0 {
        report.notes.push(format!(
            "Objects that named no namespace ({}) go to {namespace}.",
            placement.objects
        ));
    }
    if !placement.corrected.is_empty() {
        let old = listed(&placement.corrected);
        report.notes.push(format!(
            "Bindings that looked for their ServiceAccounts in {old} now look in {namespace}."
        ));
    }
    Ok(())
}

impl Site {
    pub fn new(
        manifest: &Manifest,
        policy: &Policy,
        options: &Options,
        report: &mut Report,
    ) -> Self {
        let mut homes: BTreeSet<String> = manifest.homes().map(str::to_owned).collect();
        if homes.is_empty() {
            homes = policy.holdings.keys().filter_map(Holder::home).map(str::to_owned).collect();
        }
        let created =
            manifest.of_kind("", "Namespace").map(|namespace| namespace.name().to_owned());
        let site = Self {
            granted: options.namespaces.iter().map(ToString::to_string).collect(),
            homes,
            created: created.filter(|name| !is_system(name)).collect(),
        };
        site.check(options, report);
        site
    }

    fn check(&self, options: &Options, report: &mut Report) {
        for system in self.all().filter(|namespace| is_system(namespace)) {
            let message = format!(
                "The operator keeps its rights in {system}, whose Secrets and accounts control \
                 the cluster. Install it in a namespace of its own, and grant it only tenants' \
                 namespaces."
            );
            report.find(Code::SharedNamespace, Severity::High, message);
        }
        for shared in self.homes.intersection(&self.granted).filter(|_| self.granted.len() > 1) {
            report.notes.push(format!(
                "The operator runs in {shared}, so that must not be a tenant's namespace: whoever \
                 can create pods there holds the operator's rights in every granted namespace."
            ));
        }
        if let Some(asked) =
            options.operator_namespace.as_ref().filter(|it| !self.homes.contains(it.as_str()))
            && !self.homes.is_empty()
        {
            let homes = listed(&self.homes);
            report.notes.push(format!(
                "The manifest names {homes} as the operator's namespace, not {asked}."
            ));
        }
    }

    /// Finds the granted namespaces in which the narrowed manifest binds none of its workloads.
    pub fn check_granted(
        &self,
        narrowed: &Manifest,
        report: &mut Report,
    ) -> Result<(), ManifestError> {
        let accounts = narrowed.objects.iter().filter_map(watch::account_of);
        let running: BTreeSet<Holder> = accounts.flat_map(|it| it.with_groups()).collect();
        let mut bindings = Policy::read(narrowed)?.bindings;
        bindings
            .retain(|it| running.is_empty() || it.holders.iter().any(|it| running.contains(it)));
        let bound: BTreeSet<_> = bindings.iter().filter_map(|it| it.scope.namespace()).collect();
        let bare: Vec<_> = self.granted.iter().filter(|it| !bound.contains(it.as_str())).collect();
        if !bare.is_empty() {
            let message = format!(
                "The operator gets no rights in {}. Include its RBAC in the file, and render it \
                 for the whole cluster. If it is set up for some namespaces, name the setting \
                 that lists them with --watch.",
                listed(bare)
            );
            report.find(Code::NothingGranted, Severity::High, message);
        }
        Ok(())
    }

    /// The granted namespaces and the operator's own, in order.
    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.granted.union(&self.homes).map(String::as_str)
    }

    /// What a workload in `own` watches, with `own` last.
    pub fn granted_and<'a>(&'a self, own: &'a str) -> Vec<&'a str> {
        self.granted.iter().map(String::as_str).filter(|name| *name != own).chain([own]).collect()
    }

    pub fn holds(&self, namespace: &str) -> bool {
        [&self.granted, &self.homes, &self.created]
            .iter()
            .any(|namespaces| namespaces.contains(namespace))
    }

    /// Where a binding's rights are to hold: in its accounts' own namespaces, then in the granted
    /// ones.
    pub fn places_for<'a>(&'a self, binding: &'a Binding) -> Vec<&'a str> {
        let homes = binding
            .holders
            .iter()
            .filter_map(Holder::home)
            .filter(|home| self.homes.contains(*home));
        let mut homes: BTreeSet<&str> = homes.collect();
        if homes.is_empty() {
            homes.extend(self.homes.iter().map(String::as_str).find(|home| !is_system(home)));
        }
        let granted =
            self.granted.iter().map(String::as_str).filter(|granted| !homes.contains(granted));
        homes.iter().copied().chain(granted).collect()
    }
}

fn is_system(namespace: &str) -> bool {
    namespace == "kube-system"
}
