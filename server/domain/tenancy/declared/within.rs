//! What a file declares inside a namespace: standing access, operators' grants and connections.
//!
//! Each is known by what it gives, so its `metadata.name` is only for the reader.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Kind;
use crate::domain::{
    bundles::{Grant, Origin, Spec},
    listed,
    network::Ports,
    people::subject::Subject,
    requests::{AccessAsk, Ask, ConnectionAsk, OperatorAsk, RequestId},
    values::names::{ClusterName, NamespaceName, OperatorName, RoleName},
};

pub enum Within {
    Access(Access),
    OperatorGrant(OperatorGrant),
    Connection(Connection),
}

/// A role with no end.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = DeclaredAccess)]
pub struct Access {
    pub cluster: ClusterName,
    pub namespace: NamespaceName,
    pub subject: Subject,
    pub role: RoleName,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = DeclaredOperatorGrant)]
pub struct OperatorGrant {
    pub cluster: ClusterName,
    pub namespace: NamespaceName,
    pub operator: OperatorName,
}

/// A connection with no end. Give `to` or `from`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = DeclaredConnection)]
pub struct Connection {
    pub cluster: ClusterName,
    pub namespace: NamespaceName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<NamespaceName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<NamespaceName>,
    pub ports: Ports,
}

impl Access {
    /// A ServiceAccount of the namespace itself is the same whether or not that is spelled out.
    fn holder(&self) -> Subject {
        let mut subject = self.subject.clone();
        subject.namespace.take_if(|home| *home == self.namespace);
        subject
    }
}

impl Connection {
    fn ask(&self) -> ConnectionAsk {
        let Self { to, from, ports, .. } = self;
        ConnectionAsk { to: to.clone(), from: from.clone(), ports: ports.clone(), expires_in: None }
    }
}

fn is_standing(grant: &Grant) -> bool {
    grant.origin == Origin::Request && grant.ends_at.is_none() && grant.extra.is_none()
}

impl Within {
    /// All that a namespace has of these. A connection counts at the end that sends.
    pub(crate) fn all_in(cluster: &ClusterName, spec: &Spec) -> Vec<Self> {
        let place = || (cluster.clone(), spec.name.clone());
        let mut all = Vec::new();
        for Grant { subject, role, .. } in spec.grants.iter().filter(|it| is_standing(it)).cloned()
        {
            let (cluster, namespace) = place();
            all.push(Self::Access(Access { cluster, namespace, subject, role }));
        }
        for operator in spec.operators.keys().cloned() {
            let (cluster, namespace) = place();
            all.push(Self::OperatorGrant(OperatorGrant { cluster, namespace, operator }));
        }
        for held in &spec.connections {
            if held.from.namespace == spec.name && held.ends_at.is_none() {
                let (cluster, namespace) = place();
                let to = Some(held.to.namespace.clone());
                let ports = held.ports.clone();
                all.push(Self::Connection(Connection {
                    cluster,
                    namespace,
                    to,
                    from: None,
                    ports,
                }));
            }
        }
        all
    }

    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Access(_) => Kind::Access,
            Self::OperatorGrant(_) => Kind::OperatorGrant,
            Self::Connection(_) => Kind::Connection,
        }
    }

    pub(crate) fn place(&self) -> (&ClusterName, &NamespaceName) {
        match self {
            Self::Access(Access { cluster, namespace, .. })
            | Self::OperatorGrant(OperatorGrant { cluster, namespace, .. })
            | Self::Connection(Connection { cluster, namespace, .. }) => (cluster, namespace),
        }
    }

    /// The other end of a connection.
    pub(crate) fn peer(&self) -> Option<&NamespaceName> {
        let Self::Connection(Connection { to, from, .. }) = self else { return None };
        to.as_ref().or(from.as_ref())
    }

    /// The same for two that give the same.
    pub(crate) fn label(&self) -> String {
        let (cluster, own) = self.place();
        match self {
            Self::Access(access) => {
                format!("{cluster}/{own}: {} for {}", access.role, access.holder().typed())
            }
            Self::OperatorGrant(grant) => format!("{cluster}/{own}: {}", grant.operator),
            Self::Connection(Connection { to, from, ports, .. }) => {
                let [from, to] = [from, to].map(|end| end.as_ref().unwrap_or(own));
                format!("{cluster}/{from} to {to}: {}", listed(ports.numbers()))
            }
        }
    }

    pub(crate) fn spec(&self) -> serde_json::Value {
        match self {
            Self::Access(access) => serde_json::json!(access),
            Self::OperatorGrant(grant) => serde_json::json!(grant),
            Self::Connection(connection) => serde_json::json!(connection),
        }
    }

    pub(crate) fn ask(&self) -> Ask {
        match self {
            Self::Access(access) => Ask::Access(AccessAsk {
                subject: access.holder(),
                role: access.role.clone(),
                expires_in: None,
            }),
            Self::OperatorGrant(grant) => {
                Ask::Operator(OperatorAsk { operator: grant.operator.clone() })
            }
            Self::Connection(connection) => Ask::Connection(connection.ask()),
        }
    }

    pub(crate) fn is_in(&self, spec: &Spec) -> bool {
        match self {
            Self::Access(access) => {
                let mut standing = spec.grants.iter().filter(|grant| is_standing(grant));
                standing.any(|grant| grant.subject == access.holder() && grant.role == access.role)
            }
            Self::OperatorGrant(grant) => spec.operators.contains_key(&grant.operator),
            Self::Connection(connection) => {
                connection.ask().held_in(spec).is_some_and(|held| held.ends_at.is_none())
            }
        }
    }

    /// Whether `spec` still has a grant, an operator or a connection that this request made.
    pub(crate) fn is_left_of(request: RequestId, spec: &Spec) -> bool {
        let grants = spec.grants.iter().map(|grant| grant.request);
        let operators = spec.operators.values().map(|grant| grant.request);
        let connections = spec.connections.iter().map(|connection| connection.request);
        grants.chain(operators).chain(connections).any(|maker| maker == Some(request))
    }
}
