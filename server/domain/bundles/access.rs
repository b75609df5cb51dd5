//! Turns grants into bindings, and extra rules into roles.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{BundleKind, Extra, Grant, Spec, render::managed, tenant_role};
use crate::domain::{
    manifest::RBAC_GROUP,
    people::subject::{Subject, SubjectKind},
    values::names::{RoleName, slug},
};

/// Every object that one grant puts in the bundle.
pub fn granting(spec: &Spec, grant: &Grant) -> Vec<Value> {
    if spec.life.let_go {
        return Vec::new();
    }
    let frozen = spec.life.frozen();
    let Some(role) = grant.role_when(frozen) else { return Vec::new() };
    if let Some(extra) = &grant.extra {
        return own_role_and_binding(spec, grant, &role, extra);
    }
    let mut roles = Vec::new();
    // A built-in role knows nothing of custom resources, so each operator has one to go with it.
    if role.is_built_in() && !frozen {
        let level = if role == RoleName::view() { "view" } else { "edit" };
        for (operator, granted) in &spec.operators {
            if granted.offer.has_kinds {
                roles.push(tenant_role(operator, level));
            }
        }
    }
    roles.push(role.to_string());
    roles.iter().map(|role| role_binding(spec, &grant.subject, &grant.bound_as, role)).collect()
}

/// A role that holds a grant's extra rules, and its binding.
fn own_role_and_binding(spec: &Spec, grant: &Grant, name: &str, extra: &Extra) -> Vec<Value> {
    let (role_kind, binding_kind) = if extra.cluster_wide {
        (BundleKind::ClusterRole, BundleKind::ClusterRoleBinding)
    } else {
        (BundleKind::Role, BundleKind::RoleBinding)
    };
    let role = managed(spec, role_kind, name, json!({"rules": extra.rules}));
    let holder = Holder { subject: &grant.subject, bound_as: &grant.bound_as };
    vec![role, binding(spec, binding_kind, holder, role_kind, name)]
}

/// They stay while the namespace is frozen: what an operator runs there is to go on running.
pub fn operator_bindings(spec: &Spec) -> impl Iterator<Item = Value> {
    let offered = spec.operators.values().flat_map(|granted| &granted.offer.bindings);
    offered.map(|offered| role_binding(spec, &offered.subject(), &offered.account, &offered.role))
}

#[derive(Clone, Copy)]
struct Holder<'a> {
    subject: &'a Subject,
    /// Its name in the cluster.
    bound_as: &'a str,
}

/// Gives a ClusterRole within the namespace.
fn role_binding(spec: &Spec, subject: &Subject, bound_as: &str, role: &str) -> Value {
    let holder = Holder { subject, bound_as };
    binding(spec, BundleKind::RoleBinding, holder, BundleKind::ClusterRole, role)
}

/// One binding for each subject and role. Its name follows from both, so a duplicate grant is the
/// same object, a `roleRef` never has to change, and taking access away is always a deletion.
fn binding(
    spec: &Spec,
    kind: BundleKind,
    Holder { subject, bound_as }: Holder<'_>,
    role_kind: BundleKind,
    role: &str,
) -> Value {
    let home = subject.namespace.as_ref().unwrap_or(&spec.name);
    let bound = match subject.kind {
        SubjectKind::ServiceAccount => {
            json!({"kind": subject.kind, "name": bound_as, "namespace": home})
        }
        SubjectKind::User | SubjectKind::Group => {
            json!({"apiGroup": RBAC_GROUP, "kind": subject.kind, "name": bound_as})
        }
    };
    let hash = hex::encode(Sha256::digest(format!("{role}\n{}\n{bound_as}\n{home}", subject.kind)));
    let words = format!("leasehold {} {}", role.trim_start_matches("leasehold:"), subject.name);
    let readable: String = slug(&words).chars().take(50).collect();
    let name = format!("{}-{}", readable.trim_end_matches('-'), &hash[..12]);
    let role_ref = json!({"apiGroup": RBAC_GROUP, "kind": role_kind.row().name, "name": role});
    managed(spec, kind, &name, json!({"roleRef": role_ref, "subjects": [bound]}))
}
