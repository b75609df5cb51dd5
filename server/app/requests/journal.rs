//! Writes each act on a request to its timeline, the audit trail and the outbox, all in the
//! caller's transaction.

use serde_json::json;

use crate::{
    domain::{
        notices::notice::{Notice, Topic},
        people::subject::Hat,
        requests::{Act, Kind, State},
        values::names::UserName,
    },
    error::Result,
    store::{self, Db, audit, requests::Request, timeline::Happening},
};

pub async fn save(
    db: &mut Db,
    request: &Request,
    actor: &UserName,
    act: Act,
    comment: Option<&str>,
) -> Result<()> {
    store::requests::save(db, request).await?;
    log(db, request, actor, act, comment).await
}

pub async fn log(
    db: &mut Db,
    request: &Request,
    actor: &UserName,
    act: Act,
    comment: Option<&str>,
) -> Result<()> {
    let Request { id, draft, terms, .. } = request;

    let mut entry =
        json!({"summary": terms.summary, "digest": terms.digest, "state": request.state});
    if matches!(act, Act::Submitted | Act::Edited) {
        entry["request"] = draft.to_json();
    }
    if let Some(comment) = comment {
        entry["comment"] = comment.into();
    }
    let tenant = Some(&draft.tenant).filter(|_| draft.kind() != Kind::Tenant);
    let action = format!("request.{act}");
    let record =
        audit::record(actor, &action, format!("request {id}")).tenant(tenant).after(&entry);
    let notice = notice(request, actor, act, comment);
    store::timeline::log(db, *id, Happening { actor, act, comment, record, notice }).await
}

fn notice(request: &Request, actor: &UserName, act: Act, comment: Option<&str>) -> Option<Notice> {
    let Request { id, draft, review, terms, .. } = request;
    let author = || vec![Hat::user(&request.author)];
    // Those who are asked are asked once for each stage, not again with every approval within it.
    let newly_waiting = request.state == State::Pending
        && review.stage().is_some_and(|stage| review.given(stage).count() == 0);
    let (topic, what, audience) = match act {
        Act::Submitted | Act::Edited | Act::Lapsed | Act::Approved if newly_waiting => {
            (Topic::RequestWaiting, "waits for approval", review.waiting())
        }
        Act::Approved if request.state != State::Pending => {
            (Topic::RequestApproved, "is approved", author())
        }
        Act::Submitted | Act::Edited | Act::Lapsed | Act::Approved => return None,
        Act::Commented => {
            (Topic::RequestCommented, "has a comment", [author(), review.waiting()].concat())
        }
        Act::ChangesRequested => (Topic::RequestChangesRequested, "needs changes", author()),
        Act::Rejected => (Topic::RequestRejected, "is rejected", author()),
        Act::Withdrawn => (Topic::RequestWithdrawn, "is withdrawn", author()),
        Act::Expired => (Topic::RequestExpired, "has expired", author()),
        Act::Applied => (Topic::RequestApplied, "is applied", author()),
        Act::Failed => {
            (Topic::RequestFailed, "could not be applied", [author(), vec![Hat::admin()]].concat())
        }
    };
    let said = comment.map(|comment| format!("\n\n{actor}: {comment}")).unwrap_or_default();
    Some(Notice {
        topic,
        tenant: draft.tenant.clone(),
        title: format!("Request {id} {what}: {}", terms.summary),
        text: format!("{} asked: {}{said}", request.author, draft.reason),
        path: format!("/requests/{id}"),
        data: json!({"request": id, "kind": draft.kind(), "state": request.state, "cluster": draft.cluster, "namespace": draft.namespace}),
        audience,
        except: if topic == Topic::RequestWaiting {
            review.barred()
        } else {
            vec![Hat::user(actor)]
        },
    })
}
