//! The objects and copies that a profile puts into a namespace.
//!
//! A bundle holds a copy without its content, which only the cluster has.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Bundle, Control, Spec, key_of, kind_of, name_of};
use crate::domain::{
    manifest::text,
    operators::catalogue::ObjectId,
    tenancy::{objects::Placeholders, privileges::CopySource},
    values::{labels, names::NamespaceName},
};

/// Whom Leasehold acts as for these objects, since its own role does not name their kinds.
pub(crate) const PROVIDER: &str = "system:leasehold:provider";
/// The ServiceAccount by which a preview's maker deploys to it.
pub(crate) const DEPLOYER: &str = "leasehold-deployer";
pub(crate) const PROVIDED_SELECTOR: &str = "leasehold.dev/provided=true";

/// Names one such object within its namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Provided {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    /// For a copy: the namespace of its source.
    pub source: Option<NamespaceName>,
}

impl Provided {
    pub const DEFAULT_ACCOUNT: &str = "ServiceAccount/default";

    /// None for the objects that Leasehold renders by itself.
    pub fn of(object: &Value) -> Option<Self> {
        let annotations = &object["metadata"]["annotations"];
        if annotations[labels::PROVIDED] != key_of(object) {
            return None;
        }
        Some(Self {
            api_version: text(&object["apiVersion"]).into(),
            kind: kind_of(object).into(),
            name: name_of(object).into(),
            source: annotations[labels::COPY_OF].as_str().and_then(|name| name.parse().ok()),
        })
    }

    pub fn id_in(&self, namespace: &str) -> ObjectId {
        ObjectId {
            kind: self.kind.clone(),
            namespace: namespace.into(),
            name: self.name.clone(),
            api_version: self.api_version.clone(),
        }
    }

    pub fn key(&self) -> String {
        Self::key_of(&self.id_in(""))
    }

    /// `Kind/name`, or `Kind.group/name`, since two groups may have a kind of the same name.
    pub fn key_of(id: &ObjectId) -> String {
        match id.group() {
            "" => format!("{}/{}", id.kind, id.name),
            group => format!("{}.{group}/{}", id.kind, id.name),
        }
    }

    pub fn copy_source(&self) -> Option<CopySource> {
        let namespace = self.source.clone()?;
        Some(CopySource { kind: self.kind.parse().ok()?, namespace, name: self.name.parse().ok()? })
    }

    /// What the provider needs a right to: a whole kind, or for a copy only that name.
    pub fn right(&self) -> Self {
        let name = if self.source.is_some() { self.name.clone() } else { String::new() };
        Self { name, ..self.clone() }
    }

    /// Every namespace has this one already, so it is added to, and never deleted.
    pub fn is_default_account(&self) -> bool {
        self.key() == Self::DEFAULT_ACCOUNT
    }

    /// It holds data, so it stays when it leaves the profile.
    pub fn is_volume_claim(&self) -> bool {
        self.api_version == "v1" && self.kind == "PersistentVolumeClaim"
    }
}

impl Bundle {
    /// By their keys.
    pub(crate) fn provided(&self) -> BTreeMap<String, Provided> {
        self.0.values().filter_map(Provided::of).map(|it| (it.key(), it)).collect()
    }
}

impl Spec {
    /// The sources that it has copies of. One that is let go keeps none of the platform's secrets.
    pub(crate) fn copies(&self) -> &[CopySource] {
        let has_copies = self.has(Control::Guardrails) && !self.life.let_go;
        if has_copies { &self.profile.spec.copies } else { &[] }
    }

    fn profile_objects(&self) -> &[Value] {
        if self.has(Control::Guardrails) { &self.profile.spec.objects } else { &[] }
    }

    pub(crate) fn provides(&self) -> bool {
        !self.copies().is_empty()
            || !self.profile_objects().is_empty()
            || self.life.ephemeral.is_some()
    }
}

pub(super) fn objects(spec: &Spec) -> Vec<Value> {
    let placeholders = Placeholders {
        namespace: &spec.name,
        tenant: &spec.tenant,
        cluster: spec.cluster.as_deref().unwrap_or_default(),
    };
    let empty = |kind: &str, name: &str| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": spec.name}});
    let mut objects: Vec<_> =
        spec.profile_objects().iter().map(|written| placeholders.fill(written)).collect();
    for source in spec.copies() {
        let mut copy = empty(&source.kind.to_string(), &source.name);
        copy["metadata"]["annotations"][labels::COPY_OF] = json!(source.namespace);
        objects.push(copy);
    }
    if spec.life.ephemeral.is_some() {
        objects.push(empty("ServiceAccount", DEPLOYER));
    }
    objects.into_iter().map(marked).collect()
}

fn marked(mut object: Value) -> Value {
    let key = key_of(&object);
    let metadata = &mut object["metadata"];
    metadata["labels"][labels::MANAGED_BY] = labels::MANAGER.into();
    metadata["labels"][labels::PROVIDED] = "true".into();
    metadata["annotations"][labels::PROVIDED] = key.into();
    object
}
