//! Writes each act on a request to its timeline, the audit trail and the outbox, all in the
//! caller's transaction.

use serde_json::json;

use crate::{
    domain::{
        notices::notice::{Notice, Topic},
        people::subject::Hat,
        requests::{Act, State, Target},
        values::names::UserName,
    },
    error::Result,
    store::{self, Db, audit, requests::Request, timeline::Happening},
};

/// Stores the request, and logs the act.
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
    let Request { id, draft, terms, state, .. } = request;
    let mut entry = json!({"summary": terms.summary, "digest": terms.digest, "state": state});
    if matches!(act, Act::Submitted | Act::Edited) {
        entry["request"] = draft.to_json();
    }
    if let Some(comment) = comment {
        entry["comment"] = comment.into();
    }
    let tenant = match draft.target()? {
        // The audit trail files an install under the tenant that REST shows for it.
        Target::Cluster(..) => Some(&draft.tenant),
        target @ (Target::Namespace(..) | Target::Tenant(..)) => target.existing_tenant(),
    };
    let action = format!("request.{act}");
    let record =
        audit::record(actor, &action, format!("request {id}")).tenant(tenant).after(&entry);
    let notice = notice(request, actor, act, comment);
    store::timeline::log(db, *id, Happening { actor, act, comment, record, notice }).await
}

/// Who is told of an act, and what the request "is" or "has" afterwards.
struct News {
    topic: Topic,
    predicate: &'static str,
    audience: Vec<Hat>,
}

fn news(request: &Request, act: Act) -> Option<News> {
    let review = &request.review;
    let pending = request.state == State::Pending;
    // Those who are asked are asked once for each stage, not again with every approval within it.
    let stage_begins = review.stage().is_some_and(|stage| review.given(stage).count() == 0);
    let to_author_and = |others: Vec<Hat>, topic, predicate| {
        let audience = [vec![Hat::user(&request.author)], others].concat();
        Some(News { topic, predicate, audience })
    };
    let to_author = |topic, predicate| to_author_and(Vec::new(), topic, predicate);
    match act {
        Act::Submitted | Act::Edited | Act::Lapsed | Act::Approved if pending && stage_begins => {
            let audience = review.waiting();
            Some(News { topic: Topic::RequestWaiting, predicate: "waits for approval", audience })
        }
        Act::Approved if !pending => to_author(Topic::RequestApproved, "is approved"),
        Act::Submitted | Act::Edited | Act::Lapsed | Act::Approved => None,
        Act::Commented => to_author_and(review.waiting(), Topic::RequestCommented, "has a comment"),
        Act::ChangesRequested => to_author(Topic::RequestChangesRequested, "needs changes"),
        Act::Rejected => to_author(Topic::RequestRejected, "is rejected"),
        Act::Withdrawn => to_author(Topic::RequestWithdrawn, "is withdrawn"),
        Act::Expired => to_author(Topic::RequestExpired, "has expired"),
        Act::Applied => to_author(Topic::RequestApplied, "is applied"),
        Act::Failed => {
            to_author_and(vec![Hat::admin()], Topic::RequestFailed, "could not be applied")
        }
    }
}

fn notice(request: &Request, actor: &UserName, act: Act, comment: Option<&str>) -> Option<Notice> {
    let Request { id, draft, review, terms, .. } = request;
    let News { topic, predicate, audience } = news(request, act)?;
    let mut text = format!("{} asked: {}", request.author, draft.reason);
    if let Some(comment) = comment {
        text.push_str(&format!("\n\n{actor}: {comment}"));
    }
    let except =
        if topic == Topic::RequestWaiting { review.barred() } else { vec![Hat::user(actor)] };
    Some(Notice {
        topic,
        tenant: draft.tenant.clone(),
        title: format!("Request {id} {predicate}: {}", terms.summary),
        text,
        path: format!("/requests/{id}"),
        data: json!({
            "request": id,
            "kind": draft.kind(),
            "state": request.state,
            "cluster": draft.cluster,
            "namespace": draft.namespace,
        }),
        audience,
        except,
    })
}
