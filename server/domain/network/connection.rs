//! Ports that are open from one namespace to another. The specs of both ends hold it.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{
    DateTime,
    bundles::{Origin, Spec},
    listed,
    requests::RequestId,
    values::names::{NamespaceName, TenantName, UserName},
};

const MOST_PORTS: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Connection {
    pub from: End,
    pub to: End,
    pub ports: Ports,
    /// The request that made it, by which it is revoked.
    pub request: Option<RequestId>,
    pub approvers: Vec<UserName>,
    pub ends_at: Option<DateTime>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ConnectionEnd)]
pub struct End {
    pub namespace: NamespaceName,
    pub tenant: TenantName,
}

/// From 1 to 32 TCP ports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Vec<i64>")]
#[schema(value_type = Vec<u16>)]
pub struct Ports(pub(super) BTreeSet<u16>);

impl TryFrom<Vec<i64>> for Ports {
    type Error = String;

    fn try_from(numbers: Vec<i64>) -> Result<Self, String> {
        if !(1..=MOST_PORTS).contains(&numbers.len()) {
            return Err(format!("Give from 1 to {MOST_PORTS} ports."));
        }
        let port = |number: i64| match u16::try_from(number) {
            Ok(port @ 1..) => Ok(port),
            Ok(0) | Err(_) => Err(format!("{number} is no port. Use 1 to 65535.")),
        };
        numbers.into_iter().map(port).collect::<Result<_, _>>().map(Self)
    }
}

impl Ports {
    pub(crate) fn numbers(&self) -> &BTreeSet<u16> {
        &self.0
    }
}

impl fmt::Display for Ports {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let noun = if self.0.len() == 1 { "port" } else { "ports" };
        write!(out, "{noun} {}", listed(&self.0))
    }
}

impl Connection {
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        (&self.from, &self.to, &self.ports) == (&other.from, &other.to, &other.ports)
    }

    /// The end that is not `own`.
    pub(crate) fn peer_of(&self, own: &NamespaceName) -> &End {
        if self.from.namespace == *own { &self.to } else { &self.from }
    }
}

impl fmt::Display for Connection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { from, to, ports, .. } = self;
        write!(out, "connection from {} to {} on {ports}", from.namespace, to.namespace)
    }
}

impl Spec {
    pub(crate) fn end(&self) -> End {
        End { namespace: self.name.clone(), tenant: self.tenant.clone() }
    }

    /// A connection that repeats another stays one, with the later end.
    pub(crate) fn connect(&mut self, connection: Connection) {
        let end = |connection: &Connection| connection.ends_at.unwrap_or(DateTime::MAX_UTC);
        match self.connections.iter_mut().find(|known| known.repeats(&connection)) {
            Some(known) if end(known) >= end(&connection) => {}
            Some(known) => *known = connection,
            None => self.connections.push(connection),
        }
    }

    /// Removes the connections that match, and returns them.
    pub(crate) fn disconnect(&mut self, matches: impl Fn(&Connection) -> bool) -> Vec<Connection> {
        self.connections.extract_if(.., |connection| matches(connection)).collect()
    }

    /// The other namespaces that its requests have named.
    pub(crate) fn named_namespaces(&self) -> BTreeSet<&NamespaceName> {
        let peers = self.connections.iter().map(|it| &it.peer_of(&self.name).namespace);
        let requested = self.grants.iter().filter(|grant| grant.origin == Origin::Request);
        peers.chain(requested.filter_map(|grant| grant.subject.namespace.as_ref())).collect()
    }

    /// Ends all that names another namespace, so that its next holder inherits nothing.
    pub(crate) fn forget_namespace(&mut self, name: &NamespaceName) {
        self.disconnect(|it| it.from.namespace == *name || it.to.namespace == *name);
        self.revoke(|grant| {
            grant.origin == Origin::Request && grant.subject.namespace.as_ref() == Some(name)
        });
    }
}
