//! Files what the cluster refuses in the inbox, and tells the caller where its remedy is.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, StatusCode, header, response::Parts};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Gateway, pass::Checked};
use crate::{
    app::gateway,
    cluster::upstream::Body,
    domain::values::names::NamespaceName,
    gateway::{
        agent::{ANSWER_WITHIN, in_time},
        call::Call,
        protobuf,
        reply::{Refusal, Reply, read_whole, whole},
    },
};

/// The refusal then goes out without its link, and is filed later.
const FILE_WITHIN: Duration = Duration::from_secs(2);
/// A Namespace's annotations are at most 256 KiB.
const LONGEST_NAMESPACE: usize = 512 << 10;
/// A refusal may quote much of an object.
const LONGEST_REFUSAL: usize = 8 << 20;

/// A call that creates a Namespace, with its name if that is a valid one.
pub struct NewNamespace(Option<NamespaceName>);

pub async fn peek_at_new_namespace(
    call: &Call,
    body: Body,
) -> Result<(Body, Option<NewNamespace>), Refusal> {
    let Some(target) = call.target.as_ref().filter(|target| target.is_namespaces()) else {
        return Ok((body, None));
    };
    // Helm 4 creates one by server-side apply.
    if target.verb == "patch" && call.query.get("fieldManager") == "helm" {
        return Ok((body, Some(NewNamespace(target.name.parse().ok()))));
    }
    if target.verb != "create" || !target.name.is_empty() {
        return Ok((body, None));
    }
    let too_long = |_| Refusal::bad_request("The Namespace is cut short, or larger than 512 KiB.");
    let bytes =
        in_time(ANSWER_WITHIN, read_whole(body, LONGEST_NAMESPACE)).await.map_err(too_long)?;
    let name = protobuf::name_of(&bytes).or_else(|| text_at(&bytes, "/metadata/name"));
    Ok((whole(bytes), Some(NewNamespace(name.and_then(|name| name.parse().ok())))))
}

/// `reply` is an error of the caller's.
pub async fn explain(
    gateway: &Gateway,
    checked: &Arc<Checked>,
    call: &Call,
    new_namespace: Option<NewNamespace>,
    reply: Reply,
) -> Result<Reply, Refusal> {
    let is_from_a_pod = call.target.as_ref().is_some_and(|target| target.subresource == "proxy");
    match (reply.status(), new_namespace) {
        (StatusCode::UNAUTHORIZED, _) if !is_from_a_pod => {
            gateway.backends.forget(&checked.standing.cluster);
            let why = "The cluster does not accept Leasehold's own credential. Tell an admin.";
            Err(Refusal::unavailable(why))
        }
        (StatusCode::FORBIDDEN, Some(new)) => Err(new.refusal(gateway, checked)),
        (StatusCode::FORBIDDEN | StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY, _)
            if !is_from_a_pod =>
        {
            let (mut head, body) = reply.into_parts();
            let status = in_time(ANSWER_WITHIN, read_whole(body, LONGEST_REFUSAL)).await?;
            let event = audit_event(checked, call, &head, &status);
            if let Some(link) = file(gateway, checked, event).await
                && let Ok(warning) = HeaderValue::try_from(format!(
                    "299 - \"Leasehold explains this, and how to mend it: {link}\""
                ))
            {
                head.headers.append(header::WARNING, warning);
            }
            Ok(Reply::from_parts(head, whole(status)))
        }
        _ => Ok(reply),
    }
}

impl NewNamespace {
    fn refusal(self, gateway: &Gateway, checked: &Checked) -> Refusal {
        let standing = &checked.standing;
        // Helm's --create-namespace goes on only after this answer.
        if let Some(name) = self.0.as_ref().filter(|name| standing.namespaces.contains(name)) {
            return Refusal::new(
                StatusCode::CONFLICT,
                format!("namespaces \"{name}\" already exists"),
            );
        }
        let name = self.0.as_deref().unwrap_or("NAME");
        let why = format!(
            "namespaces are requested here. Run: leasehold request namespace {name} --cluster {} \
             -m \"What it is for\", or open {}",
            standing.cluster,
            gateway.app.link("/requests/new")
        );
        Refusal::new(StatusCode::FORBIDDEN, why)
    }
}

fn text_at(json: &[u8], pointer: &str) -> Option<String> {
    Some(serde_json::from_slice::<Value>(json).ok()?.pointer(pointer)?.as_str()?.into())
}

/// None for a refusal that is about no resource, or gives no reason.
fn audit_event(checked: &Checked, call: &Call, head: &Parts, status: &Bytes) -> Option<Value> {
    let target = call.target.as_ref()?;
    let message = protobuf::message_of(status).or_else(|| text_at(status, "/message"))?;
    let given_id = head.headers.get("audit-id").and_then(|id| id.to_str().ok());
    Some(json!({
        "auditID": given_id.map_or_else(|| uuid::Uuid::new_v4().to_string(), String::from),
        "requestURI": format!("{}?{}", call.path, call.query.only(&["dryRun"])),
        "verb": target.verb,
        "user": {"username": checked.standing.identity.user},
        "objectRef": {
            "apiGroup": target.group, "resource": target.resource, "name": target.name,
            "subresource": target.subresource, "namespace": target.namespace,
        },
        "responseStatus": {"code": head.status.as_u16(), "message": message},
    }))
}

/// Returns the denial's address. Past a caller's share, a refusal is not filed.
async fn file(gateway: &Gateway, checked: &Arc<Checked>, event: Option<Value>) -> Option<String> {
    let event = event?;
    let place = gateway.limits.refusal(&checked.party).await.ok()?;
    let (app, checked) = (gateway.app.clone(), checked.clone());
    let filing = tokio::spawn(async move {
        let _place = place;
        let filed =
            app.attend(gateway::file_refusal(&app, &checked.standing, &event)).await.flatten();
        filed
            .inspect_err(|error| tracing::warn!(error = error.for_log(), "a refusal was not filed"))
    });
    timeout(FILE_WITHIN, filing).await.ok()?.ok()?.ok()?
}
