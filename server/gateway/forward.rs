//! Passes one call through, with its reply or the connection that it upgrades to.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, Request, StatusCode, header, request::Parts};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use super::{
    agent::{ANSWER_WITHIN, Agent, in_time},
    call::Call,
    join::Version,
    reply::{Refusal, Reply},
};
use crate::cluster::upstream::Body;

/// A quiet pod's log may not even have a head for long.
const STREAM_STARTS_WITHIN: Duration = Duration::from_secs(3600);
/// These are about one connection, and go no further.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Both ends of a call that the API server has upgraded.
pub struct Tunnel {
    caller: OnUpgrade,
    cluster: OnUpgrade,
}

pub async fn forward(
    agent: &Agent,
    call: &Call,
    mut head: Parts,
    body: Body,
) -> Result<(Reply, Option<Tunnel>), Refusal> {
    let caller = head.extensions.remove::<OnUpgrade>();
    let query = query_for_the_cluster(call)?;
    let uri = if query.is_empty() { call.path.clone() } else { format!("{}?{query}", call.path) };
    let request = Request::builder().method(head.method).uri(uri).body(body);
    let mut request = request.map_err(|error| Refusal::bad_request(error.to_string()))?;
    *request.headers_mut() = head.headers;
    drop_hop_by_hop(request.headers_mut(), call.is_upgrade);

    let limit = if call.is_stream() { STREAM_STARTS_WITHIN } else { ANSWER_WITHIN };
    let is_multiplexed = call.is_watch() && !call.is_upgrade;
    let mut reply = in_time(limit, agent.send(request, is_multiplexed)).await?;
    let is_upgraded = reply.status() == StatusCode::SWITCHING_PROTOCOLS;
    drop_hop_by_hop(reply.headers_mut(), is_upgraded);
    *reply.version_mut() = http::Version::HTTP_11;
    let caller = caller.filter(|_| is_upgraded);
    let tunnel = caller.map(|caller| Tunnel { caller, cluster: hyper::upgrade::on(&mut reply) });
    Ok((reply, tunnel))
}

/// The API server cannot read the version of a joined list.
fn query_for_the_cluster(call: &Call) -> Result<String, Refusal> {
    let Some(version) = Version::parse(call.query.get("resourceVersion")) else {
        return Ok(call.raw_query.clone());
    };
    if call.is_watch() && call.cluster_wide_read().is_some() {
        return Err(Refusal::expired("it is of only some namespaces"));
    }
    Ok(call.query.clone().with("resourceVersion", version.revision).to_string())
}

fn drop_hop_by_hop(headers: &mut HeaderMap, upgrades: bool) {
    let protocol = headers.get(header::UPGRADE).cloned().filter(|_| upgrades);
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
    if let Some(protocol) = protocol {
        headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(header::UPGRADE, protocol);
    }
}

impl Tunnel {
    /// Copies bytes both ways until both ends have closed, or one fails.
    pub async fn run(self) {
        let Ok((caller, cluster)) = tokio::try_join!(self.caller, self.cluster) else { return };
        let mut caller = TokioIo::new(caller);
        let mut cluster = TokioIo::new(cluster);
        let _ended = tokio::io::copy_bidirectional(&mut caller, &mut cluster).await;
    }
}
