//! The kind `connection`.

use super::{grants, prelude::*};
use crate::domain::{
    network::{Connection, Ports},
    values::{names::NamespaceName, span::Span},
};

const MOST_CONNECTIONS: usize = 200;

/// Opens TCP ports between this namespace and another of its cluster. Give `to` or `from`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConnectionAsk {
    /// The namespace that this one's pods connect to.
    pub to: Option<NamespaceName>,
    /// The namespace whose pods connect to this one.
    pub from: Option<NamespaceName>,
    pub ports: Ports,
    /// From approval. Without it the connection has no end.
    pub expires_in: Option<Span>,
}

impl ConnectionAsk {
    fn peer(&self) -> Option<&NamespaceName> {
        self.to.as_ref().xor(self.from.as_ref())
    }

    fn peer_field(&self) -> &'static str {
        if self.to.is_none() && self.from.is_some() { "from" } else { "to" }
    }

    fn is_made_by(&self, connection: &Connection, own: &NamespaceName) -> bool {
        let ends = (self.from.as_ref().unwrap_or(own), self.to.as_ref().unwrap_or(own));
        ends == (&connection.from.namespace, &connection.to.namespace)
            && connection.ports == self.ports
    }

    /// The connection in `spec` that has these ends and ports.
    pub(crate) fn held_in<'a>(&self, spec: &'a Spec) -> Option<&'a Connection> {
        spec.connections.iter().find(|connection| self.is_made_by(connection, &spec.name))
    }

    fn check_peer<'a>(&self, at: &'a NamespaceContext<'_>, spec: &Spec) -> Result<&'a Spec> {
        let refuse = |why: String| Err(Error::invalid(self.peer_field(), why));
        let Some(name) = self.peer() else {
            return refuse("Name the other namespace, with either to or from.".into());
        };
        if *name == spec.name {
            return refuse("A namespace's pods reach each other already. Name another.".into());
        }
        let Some(peer) = &at.peer else {
            return refuse(format!("No tenant has a namespace {name} on {}.", at.cluster.name));
        };
        let peer = &peer.revision.spec;
        if peer.life.frozen() {
            return refuse(format!("{name} is frozen."));
        }
        let is_full = |end: &&Spec| end.connections.len() >= MOST_CONNECTIONS;
        if let Some(full) = [spec, peer].into_iter().find(is_full) {
            let name = &full.name;
            return refuse(format!(
                "{name} has {MOST_CONNECTIONS} connections, which is the most."
            ));
        }
        Ok(peer)
    }
}

impl Policy for ConnectionAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Members,
            locks: self.peer().map_or(Locks::Tenant, Locks::TenantAndPeer),
            recipient: None,
            main_field: "ports",
        }
    }
}

impl NamespacePolicy for ConnectionAsk {
    fn needs(&self) -> Needs<'_> {
        Needs { peer: self.peer(), ..Needs::ACTIVE }
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        let peer = self.check_peer(at, spec)?;
        let has_no_end = self.held_in(spec).is_some_and(|held| held.ends_at.is_none());
        if has_no_end && self.expires_in.is_some() && at.source != Source::Denial {
            let why = "This connection exists with no end, so it would never end. Revoke it first.";
            return Err(Error::invalid("expires_in", why));
        }
        let (sender, receiver) = if self.to.is_some() { (&*spec, peer) } else { (peer, &*spec) };
        let connection = Connection {
            from: sender.end(),
            to: receiver.end(),
            ports: self.ports.clone(),
            request: None,
            approvers: Vec::new(),
            ends_at: self.expires_in.map(|span| span.after(at.now)),
        };
        let summary = format!(
            "Pods of {} can connect to {} on {}{}",
            sender.name,
            receiver.name,
            self.ports,
            grants::lasting(self.expires_in)
        );
        let mut warnings = Vec::new();
        if !receiver.limits_ingress() {
            let name = &receiver.name;
            warnings.push(format!("Leasehold does not isolate {name}, so it gets no new rule."));
        }
        if self.expires_in.is_none() {
            warnings.push("This connection has no end.".into());
        }
        // Each end is revised, so neither is changed without a word from its own tenant.
        let mut owners = vec![receiver.tenant.clone()];
        if peer.tenant != receiver.tenant {
            owners.push(peer.tenant.clone());
        }
        spec.connect(connection.clone());
        Ok(Plan {
            summary,
            signed: Signed::Connection(connection.into()),
            warnings,
            side_effects: Vec::new(),
            oversight: Some(Oversight::Consent(owners)),
        })
    }

    fn footprint(&self, approved: &Spec) -> Footprint {
        let request = self.held_in(approved).and_then(|connection| connection.request);
        request.map_or(Footprint::Namespace, Footprint::Connection)
    }
}
