//! Every object that Leasehold owns for a namespace, as numbered revisions.

mod access;
mod backlog;
mod changes;
mod compare;
mod describe;
mod drift;
mod grants;
pub(crate) mod kinds;
mod life;
mod limits;
mod mark;
mod operators;
mod provided;
mod render;
mod runtime;
mod spec;

use std::collections::BTreeMap;

pub use access::{granting, operator_bindings};
pub(crate) use backlog::{Backlog, binding_keys};
pub use changes::{Action, Change, ChangeSet};
pub(crate) use compare::changed_fields;
pub use compare::{FieldChange, covers};
pub(crate) use describe::role_in_words;
pub use describe::{allows, describe};
pub use drift::Drift;
pub use grants::{Extra, Grant, Origin};
pub(crate) use kinds::{BundleKey, BundleKind, Stage};
pub use life::{Due, Ephemeral, Life};
pub(crate) use mark::stamp_of;
pub use mark::{Era, Mark, is_from_a_bundle, revision_of};
pub use operators::{Offer, OperatorBinding, OperatorGrant, tenant_role};
pub(crate) use provided::{DEPLOYER, PROVIDED_SELECTOR, PROVIDER, Provided};
pub(crate) use render::managed;
pub use render::render;
pub(crate) use runtime::{watch_list_patch, with_runtime_values};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use spec::{Control, Spec};

use crate::domain::{
    DateTime,
    formats::yaml,
    listed,
    requests::RequestId,
    values::{labels, names::UserName},
};

/// The name of a namespace's ResourceQuota and of its LimitRange.
pub const NAME: &str = "leasehold";

/// Objects by `Kind/name`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bundle(BTreeMap<String, Value>);

pub fn kind_of(object: &Value) -> &str {
    object["kind"].as_str().unwrap_or_default()
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// The namespace that an object is in, or is. Empty for others at cluster scope.
pub fn namespace_of(object: &Value) -> &str {
    if kind_of(object) == "Namespace" {
        name_of(object)
    } else {
        object["metadata"]["namespace"].as_str().unwrap_or_default()
    }
}

pub fn key_of(object: &Value) -> String {
    format!("{}/{}", kind_of(object), name_of(object))
}

impl Bundle {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Null only in an empty bundle.
    pub fn namespace(&self) -> &Value {
        self.0.values().find(|object| kind_of(object) == "Namespace").unwrap_or(&Value::Null)
    }

    /// In the order of applying.
    pub fn objects(&self) -> Vec<&Value> {
        let mut objects: Vec<_> = self.0.values().collect();
        objects.sort_by_key(|object| Stage::of(object));
        objects
    }

    /// This bundle with the difference between two specs. What they share stays as it was stored,
    /// even where today's Leasehold would render it otherwise.
    pub fn revised(&self, before: &Spec, after: &Spec) -> Self {
        ChangeSet::between(&render(before), &render(after)).applied_to(self)
    }
}

impl FromIterator<Value> for Bundle {
    fn from_iter<I: IntoIterator<Item = Value>>(objects: I) -> Self {
        Self(objects.into_iter().map(|object| (key_of(&object), object)).collect())
    }
}

/// Which revision last changed an object, and on whose word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub revision: i32,
    pub request: Option<RequestId>,
    pub approvers: Vec<UserName>,
}

/// A namespace as it should be. Never changed once it is stored.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Revision {
    pub number: i32,
    #[sqlx(json)]
    pub spec: Spec,
    #[sqlx(json)]
    pub bundle: Bundle,
    /// By the bundle's keys. Outside the digest.
    #[sqlx(json)]
    pub provenance: BTreeMap<String, Provenance>,
    pub cause: String,
    pub request: Option<RequestId>,
    pub actor: UserName,
    pub created_at: DateTime,
}

/// Why a revision is made.
pub struct Occasion<'a> {
    pub cause: String,
    pub request: Option<RequestId>,
    pub approvers: Vec<UserName>,
    pub actor: &'a UserName,
    pub at: DateTime,
}

impl<'a> Occasion<'a> {
    /// A change that needs no request, such as a revocation.
    pub fn direct(cause: impl Into<String>, actor: &'a UserName, at: DateTime) -> Self {
        Self { cause: cause.into(), request: None, approvers: Vec::new(), actor, at }
    }
}

impl Revision {
    pub fn following(
        previous: Option<&Self>,
        spec: Spec,
        bundle: Bundle,
        occasion: Occasion<'_>,
    ) -> Self {
        let Occasion { cause, request, approvers, actor, at } = occasion;
        let number = previous.map_or(1, |previous| previous.number + 1);
        let fresh = Provenance { revision: number, request, approvers };
        let mut provenance = BTreeMap::new();
        for (key, object) in &bundle.0 {
            let unchanged = previous.filter(|previous| previous.bundle.get(key) == Some(object));
            let inherited = unchanged.and_then(|previous| previous.provenance.get(key));
            provenance.insert(key.clone(), inherited.unwrap_or(&fresh).clone());
        }
        Self {
            number,
            spec,
            bundle,
            provenance,
            cause,
            request,
            actor: actor.clone(),
            created_at: at,
        }
    }

    /// The objects as they are sent to the cluster: in order, with their provenance.
    pub fn stamped(&self) -> Vec<Value> {
        let stamp = |object: &Value| {
            let mut object = object.clone();
            if let Some(provenance) = self.provenance.get(&key_of(&object)) {
                let annotations = &mut object["metadata"]["annotations"];
                annotations[labels::REVISION] = provenance.revision.to_string().into();
                if let Some(request) = provenance.request {
                    annotations[labels::REQUEST] = request.to_string().into();
                    annotations[labels::APPROVERS] = listed(&provenance.approvers).into();
                }
            }
            object
        };
        self.bundle.objects().into_iter().map(stamp).collect()
    }

    pub fn to_yaml(&self) -> String {
        yaml::write_all(&self.stamped())
    }
}

#[cfg(test)]
pub(crate) mod tests;
