//! What a dry run takes as stored, because the real run would have stored it by then.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::{
    admission::Guardrail,
    clusters::Cluster,
    quota::resources::Resources,
    requests::WorkflowSpec,
    tenancy::{declared::Kind, profile::Profile, tenant::Tenant},
    values::names::{
        ClusterName, GuardrailName, NamespaceName, ProfileName, TenantName, WorkflowName,
    },
};
use crate::store::references::Way;

#[derive(Default)]
pub struct Assumed {
    pub guardrails: BTreeMap<GuardrailName, Guardrail>,
    pub profiles: BTreeMap<ProfileName, Profile>,
    pub tenants: BTreeMap<TenantName, Tenant>,
    pub clusters: BTreeMap<ClusterName, Cluster>,
    pub workflows: BTreeMap<WorkflowName, WorkflowSpec>,
    /// What a tenant is charged after the requests that need no approver.
    pub charged: BTreeMap<TenantName, Resources>,
    /// By kind and name: what pruning has deleted.
    pub deleted: BTreeSet<(Kind, String)>,
}

impl Assumed {
    pub const NOTHING: &Self = &Self {
        guardrails: BTreeMap::new(),
        profiles: BTreeMap::new(),
        tenants: BTreeMap::new(),
        clusters: BTreeMap::new(),
        workflows: BTreeMap::new(),
        charged: BTreeMap::new(),
        deleted: BTreeSet::new(),
    };

    pub fn is_deleted(&self, kind: Kind, name: &str) -> bool {
        self.deleted.contains(&(kind, name.into()))
    }

    /// The ways in which these profiles name a namespace, each with its profile.
    pub fn references_to(&self, name: &NamespaceName) -> Vec<(Way, String)> {
        let mut references = Vec::new();
        for Profile { name: profile, spec, .. } in self.profiles.values() {
            let copies = spec.copies.iter().any(|source| source.namespace == *name);
            let grants = spec.grants.iter().any(|it| it.subject.namespace.as_ref() == Some(name));
            let reaches = spec.egress.iter().any(|egress| egress.namespaces.contains(name));
            for (way, holds) in [(Way::Copy, copies), (Way::Grant, grants), (Way::Egress, reaches)]
            {
                references.extend(holds.then(|| (way, profile.to_string())));
            }
        }
        references
    }
}
