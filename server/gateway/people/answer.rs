//! One call through the gateway, from its credential to its reply.

use std::{sync::Arc, time::Duration};

use futures::StreamExt;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header, request::Parts};
use http_body_util::BodyExt;

use super::{
    Gateway,
    pass::{Checked, FRESH_FOR, Pass},
    refusals,
    revocation::Warden,
};
use crate::{
    access::shares::Lease,
    app::gateway::{self, Shell},
    cluster::upstream::{Body, holding},
    domain::{clusters::gateway::PATH_PREFIX, operators::sidecar::MOST_NAMESPACES, rbac::READS},
    gateway::{
        agent::Agent,
        call::{Call, Target},
        forward::forward,
        join::{Join, OpenParts, Way, review},
        listener::{Connection, Proxy},
        reply::{Refusal, Reply, streamed},
    },
};

/// A caller cannot say who they are, where they call from, or what the audit log calls their call.
const DROPPED: [&str; 7] = [
    "authorization",
    "impersonate-",
    "x-remote-",
    "x-forwarded-",
    "x-real-ip",
    "forwarded",
    "audit-id",
];

/// One call of a caller who is known.
struct Visit {
    gateway: Arc<Gateway>,
    pass: Arc<Pass>,
    checked: Arc<Checked>,
    agent: Agent,
    call: Call,
}

impl Proxy for Gateway {
    async fn answer(
        self: Arc<Self>,
        connection: Arc<Connection>,
        mut head: Parts,
        body: Body,
    ) -> Result<Reply, Refusal> {
        let pass = self.pass(&head.headers, connection.peer).await?;
        let (named_cluster, path) = split_path(head.uri.path());
        let call = Call::read(&head, path)?;
        // A list must have a namespace that was granted a moment ago.
        let starts_a_list =
            call.cluster_wide_read().is_some() && call.query.get("continue").is_empty();
        let checked =
            self.check(&pass, if starts_a_list { Duration::ZERO } else { FRESH_FOR }).await?;
        let cluster = &checked.standing.cluster;
        if named_cluster.is_some_and(|named| named != cluster.as_str()) {
            let why = format!("This credential is only for the cluster {cluster}.");
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, why));
        }
        if connection.place.get().is_none() {
            let _first = connection.place.set(self.limits.connection(&checked.party).await?);
        }
        let place = if call.is_stream() {
            self.limits.stream(&checked.party).await?
        } else {
            self.limits.call(&checked.party).await?
        };

        drop_claims(&mut head.headers);
        let backend = self.backends.of(&self.app, &checked.standing).await?;
        let agent =
            Agent { backend, identity: identity(&checked, &connection, &head.headers).into() };
        let visit = Visit { gateway: self, pass, checked, agent, call };
        let (body, new_namespace) = refusals::peek_at_new_namespace(&visit.call, body).await?;
        let reply = visit.reply(head, body, place).await.unwrap_or_else(Refusal::reply);
        if reply.status() != StatusCode::FORBIDDEN {
            visit.note();
        }
        if !reply.status().is_client_error() {
            return Ok(reply);
        }
        let Visit { gateway, checked, call, .. } = &visit;
        Box::pin(refusals::explain(gateway, checked, call, new_namespace, reply)).await
    }
}

impl Visit {
    /// Counts the call as a use of the caller's access.
    fn note(&self) {
        let Some(target) = &self.call.target else { return };
        if !target.namespace.is_empty() || self.call.cluster_wide_read().is_some() {
            let writes = !READS.contains(&target.verb) && self.call.query.get("dryRun").is_empty();
            self.gateway.visits.note(&self.checked.standing, &target.namespace, writes);
        }
    }

    async fn reply(&self, head: Parts, body: Body, place: Lease) -> Result<Reply, Refusal> {
        if let Some(target) = self.call.cluster_wide_read()
            && let Some(way) = Box::pin(self.way_to_join(target)).await?
        {
            let join = Join::new(self.agent.clone(), &self.call, target, way, &head.headers);
            let reply = Box::pin(self.join(join.filing_no_denials())).await?;
            return Ok(reply.map(|body| holding(body, place)));
        }
        if review::applies_to(&self.call, &head) {
            let namespaces = &self.checked.standing.namespaces;
            return Box::pin(review::answer(&self.agent, namespaces, &self.call, head, body)).await;
        }
        if self.call.is_stream() {
            return Box::pin(self.stream(head, body, place)).await;
        }
        let (reply, _) = forward(&self.agent, &self.call, head, body).await?;
        Ok(reply.map(|body| holding(body, place)))
    }

    async fn stream(&self, head: Parts, body: Body, place: Lease) -> Result<Reply, Refusal> {
        // A command starts at the upgrade, so a shell that will be allowed is recorded before that.
        let mut unrecorded =
            self.call.target.as_ref().filter(|_| self.call.is_upgrade && !self.call.is_watch());
        if let Some(target) = unrecorded
            && self.agent.may(target).await?
        {
            self.record_shell(target).await?;
            unrecorded = None;
        }
        let mut revoked = self.warden().revoked(self.agent.clone(), self.target());
        let (reply, tunnel) = tokio::select! {
            forwarded = forward(&self.agent, &self.call, head, body) => forwarded?,
            () = &mut revoked => return Err(Refusal::new(StatusCode::FORBIDDEN, "Your access has ended.")),
        };
        let Some(tunnel) = tunnel else {
            let until_revoked = |body: Body| streamed(body.into_data_stream().take_until(revoked));
            return Ok(reply.map(|body| holding(until_revoked(body), place)));
        };
        if let Some(target) = unrecorded {
            self.record_shell(target).await?;
        }
        tokio::spawn(async move {
            let _place = place;
            tokio::select! {
                () = tunnel.run() => {}
                () = revoked => {}
            }
        });
        Ok(reply)
    }

    /// None for a kind that is cluster-scoped, and for a caller who may read the whole cluster.
    async fn way_to_join(&self, target: &Target) -> Result<Option<Way>, Refusal> {
        let way = if target.is_namespaces() {
            Way::ByName
        } else if self.agent.backend.discovery.is_namespaced(&self.agent, target).await? {
            Way::InEach
        } else {
            return Ok(None);
        };
        Ok((!self.agent.may_list(target).await?).then_some(way))
    }

    async fn join(&self, join: Join) -> Result<Reply, Refusal> {
        let namespaces = self.checked.standing.namespaces.clone();
        let watched = if self.call.is_watch() { namespaces.len().min(MOST_NAMESPACES) } else { 0 };
        let place = self.gateway.limits.joined_watch(&self.checked.party, watched).await?;
        let open_parts = OpenParts::default();
        let changes = self.warden().namespaces(self.agent.clone(), open_parts.clone());
        let reply = join.reporting_to(open_parts).answer(namespaces, changes).await?;
        Ok(reply.map(|body| holding(body, place)))
    }

    fn warden(&self) -> Warden {
        Warden {
            gateway: self.gateway.clone(),
            pass: self.pass.clone(),
            last: self.checked.clone(),
        }
    }

    /// RBAC takes a watch's name from its selector.
    fn target(&self) -> Option<Target> {
        let mut target = self.call.target.clone()?;
        let mut terms = self.call.query.get("fieldSelector").split(',');
        if self.call.is_watch()
            && let Some(name) = terms.find_map(|term| term.strip_prefix("metadata.name="))
        {
            target.name = name.trim_start_matches('=').into();
        }
        Some(target)
    }

    /// A shell that cannot be recorded is not opened.
    async fn record_shell(&self, target: &Target) -> Result<(), Refusal> {
        let action = match target.subresource.as_str() {
            "exec" => "gateway.exec",
            "attach" => "gateway.attach",
            "portforward" => "gateway.port_forward",
            _ => "gateway.tunnel",
        };
        let Target { namespace, resource, name, .. } = target;
        let shell = Shell {
            action,
            namespace,
            resource,
            name,
            container: self.call.query.get("container"),
        };
        let app = &self.gateway.app;
        let _place = self.gateway.limits.store(&self.checked.party).await?;
        Ok(app.attend(gateway::record_shell(app, &self.checked.standing, shell)).await??)
    }
}

/// The cluster that a path names, and the rest. `kubectl get --raw` leaves the cluster out.
fn split_path(path: &str) -> (Option<&str>, &str) {
    let Some(named) = path.strip_prefix(PATH_PREFIX) else { return (None, path) };
    let (cluster, rest) = named.find('/').map_or((named, "/"), |end| named.split_at(end));
    (Some(cluster), rest)
}

fn drop_claims(headers: &mut HeaderMap) {
    let is_dropped = |name: &&HeaderName| DROPPED.iter().any(|it| name.as_str().starts_with(it));
    let dropped: Vec<_> = headers.keys().filter(is_dropped).cloned().collect();
    for name in dropped {
        headers.remove(name);
    }
}

fn identity(checked: &Checked, connection: &Connection, given: &HeaderMap) -> HeaderMap {
    let mut headers = checked.impersonation.clone();
    let address = HeaderValue::try_from(connection.peer.to_canonical().to_string());
    headers.insert("x-forwarded-for", address.expect("an address is plain text"));
    if let Some(program) = given.get(header::USER_AGENT) {
        headers.insert(header::USER_AGENT, program.clone());
    }
    headers
}
