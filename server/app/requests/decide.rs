//! Answers to a request: approve, reject, ask for changes, withdraw, comment.

use chrono::Utc;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    begin_locked, draft_of, enact, find, journal, must_be_pending,
    read::{self, RequestView},
    upkeep,
};
use crate::{
    access::Caller,
    app::App,
    domain::{
        people::subject::overlap,
        requests::{Act, Kind, RequestId, State},
        values::names::Note,
    },
    error::{Error, Result},
    store::{self, requests::Request},
};

const MOST_AT_ONCE: usize = 500;
const MOST_ENTRIES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approve,
    Reject,
    RequestChanges,
    Withdraw,
}

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// The digest that was reviewed. Required to approve.
    pub digest: Option<String>,
    /// Required to ask for changes.
    #[serde(default, deserialize_with = "note_if_any")]
    pub comment: Option<Note>,
}

fn note_if_any<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Note>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?.filter(|text| !text.trim().is_empty());
    text.map(Note::try_from).transpose().map_err(serde::de::Error::custom)
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Comment {
    pub comment: Note,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkDecision {
    pub verdict: Verdict,
    pub requests: Vec<Reviewed>,
    pub comment: Option<Note>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reviewed {
    pub id: RequestId,
    pub digest: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Decided {
    pub id: RequestId,
    /// Null when the decision was refused.
    pub state: Option<State>,
    pub error: Option<String>,
}

/// Whether the caller may give this verdict now, whatever the digest.
pub(super) fn permits(caller: &Caller, request: &Request, verdict: Verdict) -> Result<()> {
    let review = &request.review;
    let standing = match verdict {
        Verdict::Approve => review.may_approve(&caller.user).map(drop),
        Verdict::Reject | Verdict::RequestChanges => review.may_refuse(&caller.user),
        Verdict::Withdraw if request.author == *caller.name() => Ok(()),
        Verdict::Withdraw
            if request.draft.kind() != Kind::Tenant
                && caller.user.owns.contains(&request.draft.tenant) =>
        {
            Ok(())
        }
        Verdict::Withdraw => Err(Error::forbidden(
            "Only its author or an owner of the tenant can withdraw a request.",
        )),
    };
    must_be_pending(request).and(standing)
}

/// One transaction decides: the digest is computed again, the budget is checked, and the revision
/// is stored.
pub async fn decide(
    app: &App,
    caller: &Caller,
    id: RequestId,
    verdict: Verdict,
    decision: Decision,
) -> Result<RequestView> {
    let draft = draft_of(&mut *app.db().await?, caller.scope(), id).await?;
    let (turn, mut tx) = begin_locked(app, &draft).await?;
    let mut request = find(&mut tx, caller.scope(), id).await?;
    permits(caller, &request, verdict)?;
    let worked = match (verdict, &decision) {
        (Verdict::Approve, Decision { digest: None, .. }) => {
            return Err(Error::invalid("digest", "Give the digest that you reviewed."));
        }
        (Verdict::RequestChanges, Decision { comment: None, .. }) => {
            return Err(Error::invalid("comment", "Say what should change."));
        }
        (Verdict::Approve, _) => upkeep::rework(&mut tx, &mut request).await?,
        _ => None,
    };
    let stale =
        decision.digest.as_ref().is_some_and(|digest| digest.trim() != request.terms.digest);
    let stale = stale.then(|| {
        "This digest is stale: the request's changes are not the ones you reviewed. Review it \
         again."
            .to_owned()
    });
    if let Some(why) = request.problem.clone().filter(|_| verdict == Verdict::Approve).or(stale) {
        // What `rework` found is kept, so that the next look shows the present changes.
        tx.commit().await?;
        return Err(Error::Conflict(why));
    }
    let act = match verdict {
        Verdict::Approve => {
            // Approvals may just have lapsed, so the stage is judged again.
            let last = request.review.approve(&caller.user, Utc::now())?;
            if let Some(worked) = worked.filter(|_| last) {
                worked
                    .budget(&mut tx, &request.draft)
                    .await?
                    .1
                    .map_err(|spent| Error::Conflict(spent.plain()))?;
                enact::enact(&mut tx, &mut request, worked, caller.name()).await?;
            }
            Act::Approved
        }
        Verdict::RequestChanges => {
            request.review.ask_for_changes(&caller.user).map(|()| Act::ChangesRequested)?
        }
        Verdict::Reject => close(&mut request, State::Rejected, Act::Rejected),
        Verdict::Withdraw => close(&mut request, State::Withdrawn, Act::Withdrawn),
    };
    store::requests::save_verdict(&mut tx, &request).await?;
    journal::log(&mut tx, &request, caller.name(), act, decision.comment.as_deref()).await?;
    tx.commit().await?;
    drop(turn);
    upkeep::refresh_neighbours(app, &request).await;
    Ok(read::view(request))
}

pub(super) fn close(request: &mut Request, state: State, act: Act) -> Act {
    request.state = state;
    request.problem = None;
    act
}

/// Each decision stands or falls alone.
pub async fn decide_all(app: &App, caller: &Caller, bulk: BulkDecision) -> Result<Vec<Decided>> {
    if !(1..=MOST_AT_ONCE).contains(&bulk.requests.len()) {
        return Err(Error::invalid(
            "requests",
            format!("Choose from 1 to {MOST_AT_ONCE} requests."),
        ));
    }
    let mut outcomes = Vec::new();
    for Reviewed { id, digest } in bulk.requests {
        let decision = Decision { digest: Some(digest), comment: bulk.comment.clone() };
        outcomes.push(match decide(app, caller, id, bulk.verdict, decision).await {
            Ok(request) => Decided { id, state: Some(request.state), error: None },
            Err(error @ Error::Internal(_)) => return Err(error),
            Err(error) => Decided { id, state: None, error: Some(error.plain()) },
        });
    }
    Ok(outcomes)
}

pub(super) fn may_comment(caller: &Caller, request: &Request) -> bool {
    request.author == *caller.name()
        || caller.acts_for(&request.draft.tenant)
        || overlap(caller.scope().hats(), &request.review.named())
}

pub async fn comment(
    app: &App,
    caller: &Caller,
    id: RequestId,
    Comment { comment }: Comment,
) -> Result<()> {
    let mut tx = app.begin().await?;
    let request = find(&mut tx, caller.scope(), id).await?;
    if !may_comment(caller, &request) {
        return Err(Error::forbidden(
            "Only the tenant, admins and the request's approvers can comment.",
        ));
    }
    if store::timeline::of(&mut tx, &request).await?.len() >= MOST_ENTRIES {
        return Err(Error::conflict(format!(
            "A request takes no comments once its timeline has {MOST_ENTRIES} entries."
        )));
    }
    journal::log(&mut tx, &request, caller.name(), Act::Commented, Some(&comment)).await?;
    Ok(tx.commit().await?)
}
