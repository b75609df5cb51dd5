//! The types of CEL.

use std::{collections::BTreeMap, fmt, sync::Arc};

const BUILT_IN: [&str; 9] = [
    "bool",
    "bytes",
    "double",
    "int",
    "null_type",
    "string",
    "uint",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
];
const OF_KUBERNETES: [&str; 11] = [
    "Authorizer",
    "CIDR",
    "Decision",
    "GroupCheck",
    "IP",
    "NamedFormat",
    "PathCheck",
    "Quantity",
    "ResourceCheck",
    "Semver",
    "URL",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// Known only when the expression runs.
    Dyn,
    /// Not yet known, as the items of `[]` are.
    Parameter(usize),
    Named(&'static str, Vec<Type>),
    Object(Object),
}

/// Two objects are of one type only if they are the same part of a schema.
#[derive(Clone, Debug)]
pub struct Object(pub Arc<BTreeMap<String, Type>>);

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Type {
    pub const BOOL: Self = Self::Named("bool", Vec::new());
    pub const BYTES: Self = Self::Named("bytes", Vec::new());
    pub const DOUBLE: Self = Self::Named("double", Vec::new());
    pub const INT: Self = Self::Named("int", Vec::new());
    pub const NULL: Self = Self::Named("null_type", Vec::new());
    pub const STRING: Self = Self::Named("string", Vec::new());
    pub const UINT: Self = Self::Named("uint", Vec::new());

    /// A type without parameters, by the last part of its name in any case.
    pub fn plain(name: &str) -> Self {
        let is_meant = |known: &&str| short(known).eq_ignore_ascii_case(short(name));
        let known = BUILT_IN.into_iter().chain(OF_KUBERNETES).find(is_meant);
        known.map_or(Self::Dyn, |name| Self::Named(name, Vec::new()))
    }

    pub fn list(item: Self) -> Self {
        Self::Named("list", vec![item])
    }

    pub fn map(key: Self, value: Self) -> Self {
        Self::Named("map", vec![key, value])
    }

    pub fn optional(inner: Self) -> Self {
        Self::Named("optional", vec![inner])
    }

    pub fn name(&self) -> Option<&'static str> {
        if let Self::Named(name, _) = self { Some(name) } else { None }
    }

    /// Its parameters, if it has this name.
    pub fn parts_if(&self, wanted: &str) -> Option<&[Self]> {
        match self {
            Self::Named(name, parts) if *name == wanted => Some(parts),
            _ => None,
        }
    }

    pub(super) fn is_of_kubernetes(&self) -> bool {
        self.name().is_some_and(|name| OF_KUBERNETES.contains(&name))
    }

    pub(super) fn is_time(&self) -> bool {
        self.name().is_some_and(|name| name.starts_with("google."))
    }

    pub(super) fn may_be_null(&self) -> bool {
        let is_object = matches!(self, Self::Object(_)) || self.is_of_kubernetes();
        is_object || self.is_time() || matches!(self.name(), Some("optional" | "null_type"))
    }

    /// What a policy's variable of this type is to the expressions that read it.
    pub fn as_variable(&self) -> Self {
        match self {
            Self::Named(name @ ("list" | "map"), parts) => {
                Self::Named(name, parts.iter().map(Self::as_variable).collect())
            }
            Self::Named(name, _) if BUILT_IN.contains(name) => self.clone(),
            _ => Self::Dyn,
        }
    }
}

fn short(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dyn | Self::Parameter(_) => f.write_str("dyn"),
            Self::Object(_) => f.write_str("object"),
            Self::Named("null_type", _) => f.write_str("null"),
            Self::Named(name, _) if self.is_time() => f.write_str(&short(name).to_lowercase()),
            Self::Named(name, parts) if parts.is_empty() => f.write_str(name),
            Self::Named(name, parts) => write!(f, "{name}({})", crate::domain::listed(parts)),
        }
    }
}
