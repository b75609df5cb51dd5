//! The answers that a request can get, and who may give which.

use chrono::Utc;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    access::Caller,
    domain::{people::subject::overlap, requests::State},
    error::{Error, Result},
    store::requests::Request,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approve,
    Reject,
    RequestChanges,
    Withdraw,
}

pub fn must_be_pending(request: &Request) -> Result<()> {
    let state = request.state;
    if state != State::Pending {
        return Err(Error::conflict(format!("This request is no longer pending: it is {state}.")));
    }
    if request.expires_at <= Utc::now() {
        return Err(Error::conflict("This request has expired."));
    }
    Ok(())
}

/// Whether the caller may give this verdict now, whatever the digest.
pub fn permits(caller: &Caller, request: &Request, verdict: Verdict) -> Result<()> {
    must_be_pending(request)?;
    match verdict {
        Verdict::Approve => request.review.may_approve(&caller.user).map(drop),
        Verdict::Reject | Verdict::RequestChanges => request.review.may_refuse(&caller.user),
        Verdict::Withdraw => may_withdraw(caller, request),
    }
}

fn may_withdraw(caller: &Caller, request: &Request) -> Result<()> {
    let tenant = request.draft.target()?.existing_tenant();
    let is_owner = tenant.is_some_and(|tenant| caller.user.owns.contains(tenant));
    if is_owner || request.author == *caller.name() {
        return Ok(());
    }
    Err(Error::forbidden("Only its author or an owner of the tenant can withdraw a request."))
}

pub fn may_comment(caller: &Caller, request: &Request) -> bool {
    request.author == *caller.name()
        || caller.acts_for(&request.draft.tenant)
        || overlap(caller.scope().hats(), &request.review.named())
}
