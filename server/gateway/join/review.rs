//! Tells a program that asks first, as k9s does, that a list which would be joined will work.

use futures::{StreamExt, TryStreamExt, future::ready, stream};
use http::{header, request::Parts};
use serde_json::{Value, json};

use super::list::AT_ONCE;
use crate::{
    cluster::upstream::Body,
    domain::{manifest::text, operators::sidecar::MOST_NAMESPACES, values::names::NamespaceName},
    gateway::{
        agent::{Agent, JSON, parse},
        call::{Call, Target},
        forward::forward,
        reply::{Refusal, Reply, json_reply, whole},
    },
};

/// `kubectl auth can-i` is how people ask what RBAC itself says, so its answer stays.
pub fn applies_to(call: &Call, head: &Parts) -> bool {
    let is_review = call.target.as_ref().is_some_and(|target| {
        target.group == "authorization.k8s.io" && target.resource == "selfsubjectaccessreviews"
    });
    let program = head.headers.get(header::USER_AGENT);
    is_review
        && !call.is_stream()
        && !program.is_some_and(|it| it.as_bytes().starts_with(b"kubectl"))
}

pub async fn answer(
    agent: &Agent,
    namespaces: &[NamespaceName],
    call: &Call,
    mut head: Parts,
    body: Body,
) -> Result<Reply, Refusal> {
    head.headers.insert(header::ACCEPT, JSON);
    head.headers.remove(header::ACCEPT_ENCODING);
    let (reply, _) = forward(agent, call, head, body).await?;
    let code = reply.status();
    if !code.is_success() {
        return Ok(reply);
    }
    let mut review: Value = parse(reply.into_body()).await?;
    if review["status"]["allowed"] != true
        && let Some(target) = cluster_wide_read(&review["spec"]["resourceAttributes"])
        && would_be_joined(agent, namespaces, &target).await?
    {
        review["status"] =
            json!({"allowed": true, "reason": "only in the caller's own namespaces"});
    }
    let mut reply = json_reply(whole(review.to_string()));
    *reply.status_mut() = code;
    Ok(reply)
}

fn cluster_wide_read(asked: &Value) -> Option<Target> {
    let verb = ["list", "watch"].into_iter().find(|verb| asked["verb"] == *verb)?;
    let [group, version, resource] =
        ["group", "version", "resource"].map(|it| text(&asked[it]).into());
    let is_narrower =
        ["namespace", "name", "subresource"].iter().any(|it| !text(&asked[it]).is_empty());
    (!is_narrower).then(|| Target { verb, group, version, resource, ..Target::default() })
}

async fn would_be_joined(
    agent: &Agent,
    namespaces: &[NamespaceName],
    target: &Target,
) -> Result<bool, Refusal> {
    if namespaces.len() > MOST_NAMESPACES {
        return Ok(false);
    }
    if target.is_namespaces() {
        return Ok(true);
    }
    // They go into a path.
    let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    let has_version = target.version.starts_with('v') && is_plain(&target.version);
    let has_group = is_plain(&target.group) && !target.group.starts_with('.');
    if has_version && has_group && !agent.backend.discovery.is_namespaced(agent, target).await? {
        return Ok(false);
    }
    let may_in = |namespace: NamespaceName| async move {
        agent.may(&Target { namespace: namespace.to_string(), ..target.clone() }).await
    };
    stream::iter(namespaces.to_vec()).map(may_in).buffer_unordered(AT_ONCE).try_any(ready).await
}
