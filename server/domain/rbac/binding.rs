//! A binding: who gets which role, and where.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::allowance::LONGEST_NAME;
use crate::domain::manifest::{ManifestError, Object, items, text};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Cluster,
    Namespace(String),
}

/// A Role if it has a namespace, and otherwise a ClusterRole.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RoleId {
    pub namespace: Option<String>,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Account {
        namespace: String,
        name: String,
    },
    User(String),
    Group(String),
    /// Stands in where a file has roles and no bindings.
    WhoeverGets(RoleId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// Its place among the manifest's objects.
    pub index: usize,
    pub name: String,
    pub scope: Scope,
    pub role: RoleId,
    pub holders: Vec<Holder>,
}

impl Scope {
    /// For a role or a binding.
    pub fn of(object: &Object) -> Self {
        match object.kind() {
            "Role" | "RoleBinding" => {
                Self::Namespace(object.namespace().unwrap_or("default").into())
            }
            _ => Self::Cluster,
        }
    }

    pub fn namespace(&self) -> Option<&str> {
        match self {
            Self::Cluster => None,
            Self::Namespace(namespace) => Some(namespace),
        }
    }
}

impl RoleId {
    pub fn cluster(name: &str) -> Self {
        Self { namespace: None, name: name.into() }
    }

    pub fn kind(&self) -> &'static str {
        if self.namespace.is_some() { "Role" } else { "ClusterRole" }
    }
}

impl Holder {
    /// The namespace of a ServiceAccount.
    pub fn home(&self) -> Option<&str> {
        match self {
            Self::Account { namespace, .. } => Some(namespace),
            Self::WhoeverGets(role) => role.namespace.as_deref(),
            Self::Group(name) => name.strip_prefix("system:serviceaccounts:"),
            Self::User(_) => None,
        }
    }

    /// Itself, and the groups that Kubernetes puts a ServiceAccount in.
    pub fn with_groups(&self) -> Vec<Holder> {
        let Self::Account { namespace, .. } = self else { return vec![self.clone()] };
        let groups = [
            "authenticated".into(),
            "serviceaccounts".into(),
            format!("serviceaccounts:{namespace}"),
        ];
        groups
            .map(|group: String| Self::Group(format!("system:{group}")))
            .into_iter()
            .chain([self.clone()])
            .collect()
    }

    fn read(subject: &Value, scope: &Scope) -> Option<Self> {
        let account = |namespace: &str, name: &str| Self::Account {
            namespace: namespace.into(),
            name: name.into(),
        };
        let name = subject["name"].as_str().filter(|name| !name.is_empty())?;
        let as_user =
            name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
        Some(match (text(&subject["kind"]), as_user) {
            ("ServiceAccount", _) => {
                let named = subject["namespace"].as_str().filter(|namespace| !namespace.is_empty());
                account(named.or(scope.namespace()).unwrap_or("default"), name)
            }
            ("User", Some((namespace, name))) => account(namespace, name),
            ("User", None) => Self::User(name.into()),
            ("Group", _) => Self::Group(name.into()),
            _ => return None,
        })
    }
}

impl Binding {
    pub(super) fn read(index: usize, object: &Object) -> Result<Self, ManifestError> {
        let (scope, reference, subjects) =
            (Scope::of(object), &object.value()["roleRef"], &object.value()["subjects"]);
        let name = text(&reference["name"]);
        let role = match (text(&reference["kind"]), scope.namespace()) {
            _ if name.is_empty() => {
                return Err(object.invalid("names no role: it has no roleRef.name"));
            }
            _ if name.len().max(scope.namespace().map_or(0, str::len)) > LONGEST_NAME => {
                return Err(object.invalid(format!(
                    "has a role or namespace of over {LONGEST_NAME} characters"
                )));
            }
            ("ClusterRole", _) => RoleId::cluster(name),
            ("Role", Some(namespace)) => {
                RoleId { namespace: Some(namespace.into()), name: name.into() }
            }
            (_, Some(_)) => {
                return Err(object.invalid("needs Role or ClusterRole as its roleRef.kind"));
            }
            (_, None) => return Err(object.invalid("needs ClusterRole as its roleRef.kind")),
        };
        let holders: Option<Vec<_>> =
            items(subjects).iter().map(|subject| Holder::read(subject, &scope)).collect();
        let holders =
            holders.filter(|_| subjects.is_array() || subjects.is_null()).ok_or_else(|| {
                object.invalid(
                    "needs a list of subjects, each with a name and the kind ServiceAccount, User \
                     or Group",
                )
            })?;
        Ok(Self { index, name: object.name().into(), scope, role, holders })
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scope {
            Scope::Cluster => write!(f, "ClusterRoleBinding {}", self.name),
            Scope::Namespace(namespace) => write!(f, "RoleBinding {namespace}/{}", self.name),
        }
    }
}

impl fmt::Display for RoleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "Role {namespace}/{}", self.name),
            None => write!(f, "ClusterRole {}", self.name),
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account { namespace, name } => write!(f, "ServiceAccount {namespace}/{name}"),
            Self::User(name) => write!(f, "User {name}"),
            Self::Group(name) => write!(f, "Group {name}"),
            Self::WhoeverGets(role) => write!(f, "Whoever gets {role}"),
        }
    }
}

impl Serialize for Holder {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Serialize for RoleId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
