//! The roles and bindings that a narrowing writes, and the label by which it knows them again.

use serde_json::{Value, json};

use crate::domain::{
    manifest::{Object, RBAC_GROUP, items},
    rbac::{Binding, Rights, RoleId},
};

const MARK: &str = "leasehold.dev/narrowed";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Mark {
    /// A RoleBinding, one for each namespace, for rights that were cluster-wide.
    Moved,
    /// A RoleBinding, one for each namespace, for rights that held only in the operator's own.
    Extended,
    /// The role and binding that allow cluster-wide reads.
    ClusterRead,
    /// A webhook configuration in which each selector ends with the granted namespaces.
    Selected,
}

impl Mark {
    pub fn of(object: &Object) -> Option<Self> {
        object.label(MARK)?.parse().ok()
    }

    /// For a RoleBinding that is repeated in each granted namespace.
    pub fn of_grant(object: &Object) -> Option<Self> {
        Self::of(object).filter(|mark| {
            object.kind() == "RoleBinding" && matches!(mark, Self::Moved | Self::Extended)
        })
    }

    pub fn put_on(self, object: &mut Object) {
        object.set_label(MARK, self.into());
    }
}

pub fn rules(rights: &Rights) -> Value {
    json!(rights.rules())
}

/// `like` gives its labels and annotations, so that Helm and Argo CD treat both alike.
pub fn cluster_role(name: &str, rights: &Rights, like: &Object) -> Object {
    let mut role = new("ClusterRole", name, None, like);
    role.fields_mut().insert("rules".into(), rules(rights));
    role
}

/// Binds the subjects of `original`, whose object is `like`, to another role or in another
/// namespace.
pub fn binding(
    name: &str,
    namespace: Option<&str>,
    role: &RoleId,
    original: &Binding,
    like: &Object,
) -> Object {
    let kind = if namespace.is_some() { "RoleBinding" } else { "ClusterRoleBinding" };
    let mut subjects = items(&like.value()["subjects"]).to_vec();
    // An account that names no namespace would otherwise become the tenant's account of that name.
    for (subject, holder) in
        subjects.iter_mut().zip(&original.holders).filter(|(it, _)| it["kind"] == "ServiceAccount")
    {
        subject["namespace"] = holder.home().into();
    }
    let mut binding = new(kind, name, namespace, like);
    let fields = binding.fields_mut();
    fields.insert(
        "roleRef".into(),
        json!({"apiGroup": RBAC_GROUP, "kind": role.kind(), "name": role.name}),
    );
    fields.insert("subjects".into(), subjects.into());
    binding
}

fn new(kind: &str, name: &str, namespace: Option<&str>, like: &Object) -> Object {
    let mut metadata = json!({"name": name});
    if let Some(namespace) = namespace {
        metadata["namespace"] = namespace.into();
    }
    for part in ["annotations", "labels"] {
        let entries = like.value()["metadata"][part].as_object().into_iter().flatten();
        for (key, value) in
            entries.filter(|(key, _)| *key != MARK && !key.ends_with("/last-applied-configuration"))
        {
            metadata[part][key] = value.clone();
        }
    }
    let object =
        json!({"apiVersion": format!("{RBAC_GROUP}/v1"), "kind": kind, "metadata": metadata});
    Object::new(object, None).expect("it has a kind and a name")
}
