//! Turns grants into bindings, and extra rules into roles.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Grant, Spec, render::object, tenant_role};
use crate::domain::{
    manifest::RBAC_GROUP,
    people::subject::{Subject, SubjectKind},
    values::names::slug,
};

/// Every object that one grant puts in the bundle.
pub fn granting(spec: &Spec, grant: &Grant) -> Vec<Value> {
    let frozen = spec.life.frozen();
    let Some(role) = grant.role_when(frozen).filter(|_| !spec.life.let_go) else {
        return Vec::new();
    };
    let bind = |role: &str| binding(spec, &grant.subject, &grant.bound_as, role);
    if let Some(extra) = &grant.extra {
        let (mut bound, kind) =
            (bind(&role), if extra.cluster_wide { "ClusterRole" } else { "Role" });
        bound["roleRef"]["kind"] = kind.into();
        bound["kind"] = format!("{kind}Binding").into();
        let mut objects = vec![rbac(spec, kind, &role, json!({"rules": extra.rules})), bound];
        for metadata in objects
            .iter_mut()
            .filter(|_| extra.cluster_wide)
            .filter_map(|it| it["metadata"].as_object_mut())
        {
            metadata.remove("namespace");
        }
        return objects;
    }
    let level = if role.as_str() == "view" { "view" } else { "edit" };
    let operators =
        spec.operators.iter().filter(|(_, it)| it.offer.has_kinds && role.is_built_in() && !frozen);
    operators.map(|(name, _)| bind(&tenant_role(name, level))).chain([bind(&role)]).collect()
}

/// They stay while the namespace is frozen: what an operator runs there is to go on running.
pub fn operator_bindings(spec: &Spec) -> impl Iterator<Item = Value> {
    let bindings = spec.operators.values().flat_map(|granted| &granted.offer.bindings);
    bindings.map(|it| binding(spec, &it.subject(), &it.account, &it.role))
}

fn rbac(spec: &Spec, kind: &str, name: &str, body: Value) -> Value {
    object(spec, &format!("{RBAC_GROUP}/v1"), kind, name, body)
}

/// One binding for each subject and role. Its name follows from both, so a duplicate grant is the
/// same object, a `roleRef` never has to change, and taking access away is always a deletion.
fn binding(spec: &Spec, subject: &Subject, bound_as: &str, role: &str) -> Value {
    let home = subject.namespace.as_ref().unwrap_or(&spec.name);
    let bound = match subject.kind {
        SubjectKind::ServiceAccount => {
            json!({"kind": subject.kind, "name": bound_as, "namespace": home})
        }
        _ => json!({"apiGroup": RBAC_GROUP, "kind": subject.kind, "name": bound_as}),
    };
    let hash = hex::encode(Sha256::digest(format!("{role}\n{}\n{bound_as}\n{home}", subject.kind)));
    let words = format!("leasehold {} {}", role.trim_start_matches("leasehold:"), subject.name);
    let readable: String = slug(&words).chars().take(50).collect();
    let name = format!("{}-{}", readable.trim_end_matches('-'), &hash[..12]);
    let body = json!({"roleRef": {"apiGroup": RBAC_GROUP, "kind": "ClusterRole", "name": role}, "subjects": [bound]});
    rbac(spec, "RoleBinding", &name, body)
}
