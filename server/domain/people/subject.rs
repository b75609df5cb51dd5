//! Who a membership or a grant is for, and the hats by which a person is matched against them.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;
use utoipa::ToSchema;

use crate::domain::values::names::{self, NamespaceName, TenantName};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
)]
#[strum(ascii_case_insensitive)]
pub enum SubjectKind {
    User,
    Group,
    ServiceAccount,
}

/// A user, a group or a ServiceAccount. As input it may also be a string: `alice`, `group:devs`,
/// `serviceaccount:NAME` or `serviceaccount:NAMESPACE:NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
pub struct Subject {
    pub kind: SubjectKind,
    pub name: String,
    /// For a ServiceAccount of another namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<NamespaceName>,
}

impl Subject {
    pub fn user(name: &str) -> Self {
        Self { kind: SubjectKind::User, name: name.into(), namespace: None }
    }

    pub fn hat(&self) -> Hat {
        match self.kind {
            SubjectKind::User => Hat::user(&self.name),
            SubjectKind::Group => Hat::group(&self.name),
            SubjectKind::ServiceAccount => Hat(format!("serviceaccount:{}", self.name)),
        }
    }

    /// The string form, as it is typed.
    pub fn typed(&self) -> String {
        match (self.kind, &self.namespace) {
            (SubjectKind::User, _) => self.name.clone(),
            (_, Some(namespace)) => format!("serviceaccount:{namespace}:{}", self.name),
            (_, None) => self.hat().0,
        }
    }

    fn from_typed(text: &str) -> Result<Self, String> {
        let Some((prefix, rest)) = text.trim().split_once(':') else {
            return Self::checked("User", text, None);
        };
        match (prefix.parse(), rest.split_once(':')) {
            (Ok(SubjectKind::ServiceAccount), Some((namespace, name))) => {
                Self::checked(prefix, name, Some(namespace))
            }
            (Ok(_), _) => Self::checked(prefix, rest, None),
            (Err(_), _) => Self::checked("User", text, None),
        }
    }

    fn checked(kind: &str, name: &str, namespace: Option<&str>) -> Result<Self, String> {
        let kind = kind
            .trim()
            .parse()
            .map_err(|_| "The kind must be User, Group or ServiceAccount.".to_owned())?;
        let name = name.trim();
        let namespace = namespace.map(str::trim).filter(|namespace| !namespace.is_empty());
        match kind {
            SubjectKind::ServiceAccount => names::dns_subdomain(name)?,
            _ if namespace.is_some() => return Err("Only a ServiceAccount has a namespace.".into()),
            SubjectKind::User if name.contains(char::is_whitespace) => {
                return Err("A user's name has no spaces. Name one user.".into());
            }
            _ => names::identity(name)?,
        }
        Ok(Self { kind, name: name.into(), namespace: namespace.map(str::parse).transpose()? })
    }

    /// As the first words of a sentence or a title. A name keeps its case.
    pub(crate) fn sentence_case(&self) -> String {
        match self.kind {
            SubjectKind::Group => format!("Group {}", self.name),
            SubjectKind::User | SubjectKind::ServiceAccount => self.to_string(),
        }
    }
}

impl<'de> Deserialize<'de> for Subject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let part = |key: &str| value.get(key).and_then(Value::as_str);
        let subject = match value.as_str() {
            Some(text) => Self::from_typed(text),
            None => Self::checked(
                part("kind").unwrap_or(""),
                part("name").unwrap_or(""),
                part("namespace"),
            ),
        };
        subject.map_err(de::Error::custom)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, &self.namespace) {
            (SubjectKind::User, _) => f.write_str(&self.name),
            (SubjectKind::Group, _) => write!(f, "group {}", self.name),
            (SubjectKind::ServiceAccount, None) => write!(f, "ServiceAccount {}", self.name),
            (SubjectKind::ServiceAccount, Some(namespace)) => {
                write!(f, "ServiceAccount {namespace}/{}", self.name)
            }
        }
    }
}

/// One capacity in which a person acts: as themselves, in a group, as an admin, or as a tenant's
/// owner.
///
/// Rules and SQL both ask whether two lists of hats overlap, so the inbox and the approve button
/// cannot disagree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, sqlx::Type)]
#[sqlx(transparent)]
pub struct Hat(String);

impl Hat {
    pub fn user(name: &str) -> Self {
        Self(format!("user:{name}"))
    }

    pub fn group(name: &str) -> Self {
        Self(format!("group:{name}"))
    }

    pub fn admin() -> Self {
        Self("admin".into())
    }

    pub fn owner(tenant: &TenantName) -> Self {
        Self(format!("owner:{tenant}"))
    }

    /// The name in it, if it is a hat of this sort: `user`, `group` or `owner`.
    pub fn name_as(&self, sort: &str) -> Option<&str> {
        self.0.strip_prefix(sort)?.strip_prefix(':')
    }
}

pub fn overlap(first: &[Hat], second: &[Hat]) -> bool {
    first.iter().any(|hat| second.contains(hat))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_subject_is_an_object_or_a_string() {
        let read = |value: Value| {
            Subject::deserialize(value)
                .map(|subject| subject.to_string())
                .map_err(|e| e.to_string())
        };
        assert_eq!(read(json!(" alice ")).unwrap(), "alice");
        assert_eq!(read(json!("group:Site Reliability")).unwrap(), "group Site Reliability");
        assert_eq!(
            read(json!({"kind": "serviceaccount", "name": "ci"})).unwrap(),
            "ServiceAccount ci"
        );
        assert_eq!(read(json!("serviceaccount:argocd:ci")).unwrap(), "ServiceAccount argocd/ci");
        assert_eq!(read(json!("group:oidc:devs")).unwrap(), "group oidc:devs");
        assert!(
            read(json!({"kind": "Group", "name": "system:authenticated"}))
                .unwrap_err()
                .contains("reserved")
        );
        assert!(
            read(json!({"kind": "ServiceAccount", "name": "CI bot"}))
                .unwrap_err()
                .contains("lowercase")
        );
        assert!(
            read(json!({"kind": "Robot", "name": "a"}))
                .unwrap_err()
                .contains("User, Group or ServiceAccount")
        );
    }
}
