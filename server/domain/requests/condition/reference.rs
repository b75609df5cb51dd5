//! A name in a workflow that stands for something which is stored elsewhere.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reference {
    Tenant(String),
    Cluster(String),
    /// Without a value where only the key is named.
    ClusterLabel {
        key: String,
        value: Option<String>,
    },
    Profile(String),
    Role(String),
    Operator(String),
    Guardrail(String),
    User(String),
    Group(String),
}
