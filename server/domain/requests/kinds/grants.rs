//! What the kinds `access` and `permission` share: both add one grant to a namespace.

use super::{prelude::*, warnings};
use crate::domain::{
    bundles::{Grant, Origin},
    moment,
    people::subject::{Subject, SubjectKind},
    requests::RecipientAccount,
    values::{names::RoleName, span::Span},
};

/// Such as " for 8 hours", or nothing.
pub(super) fn lasting(span: Option<Span>) -> String {
    span.map(|span| format!(" for {}", span.in_words())).unwrap_or_default()
}

/// A ServiceAccount of the namespace itself is the same subject whether or not that is spelled out.
fn within(spec: &Spec, subject: &Subject) -> Subject {
    let mut subject = subject.clone();
    subject.namespace.take_if(|home| *home == spec.name);
    subject
}

pub(super) fn new(
    at: &NamespaceContext<'_>,
    spec: &Spec,
    subject: &Subject,
    role: RoleName,
    lasts: Option<Span>,
) -> Grant {
    let mut grant = Grant::new(within(spec, subject), role, Origin::Request, &at.cluster.settings);
    grant.ends_at = lasts.map(|span| span.after(at.now));
    grant
}

/// Adds the grant to `spec`, and returns what its approver should weigh.
pub(super) fn add(
    at: &NamespaceContext<'_>,
    spec: &mut Spec,
    grant: &Grant,
) -> Result<Vec<String>> {
    let subject = &grant.subject;
    // A fix that adds nothing is withdrawn instead.
    if at.source != Source::Denial {
        refuse_an_end_that_never_comes(spec, grant)?;
    }
    let mut warnings = Vec::new();
    if grant.ends_at.is_none() {
        warnings.push("This grant has no end.".into());
    }
    warnings.extend(outlasting(spec, grant));
    if subject.kind == SubjectKind::ServiceAccount {
        let home = subject.namespace.as_ref().unwrap_or(&spec.name);
        warnings.push(format!("Whoever can create pods in {home} gets this role too."));
    }
    match at.findings.recipient {
        RecipientAccount::InOrder => {}
        // A cluster's user needs no account here.
        RecipientAccount::Unknown => {
            warnings.push(format!("Leasehold has no account named {subject}. Check the spelling."));
        }
        RecipientAccount::Disabled => {
            return Err(Error::invalid("subject", format!("The account {subject} is disabled.")));
        }
    }
    spec.grant(grant.clone());
    Ok(warnings)
}

fn refuse_an_end_that_never_comes(spec: &Spec, grant: &Grant) -> Result<()> {
    let Some(held) = requested(spec, &grant.subject, &grant.role) else { return Ok(()) };
    if grant.ends_at.is_none() || held.ends_at.is_some() {
        return Ok(());
    }
    let through = held.request.map(|id| format!(", through request {id}")).unwrap_or_default();
    Err(Error::invalid(
        "expires_in",
        format!(
            "{} already has this in {} with no end{through}, so it would never end. An owner can \
             revoke that grant first.",
            grant.subject.sentence_case(),
            spec.name
        ),
    ))
}

/// Says so where the subject keeps the same rights after a timed grant has ended.
fn outlasting(spec: &Spec, grant: &Grant) -> Option<String> {
    let end = grant.ends_at?;
    let held = spec.grants.iter().find(|held| {
        let lasts_longer = held.ends_at.is_none_or(|held_until| held_until > end);
        held.subject == grant.subject && includes(&held.role, &grant.role) && lasts_longer
    })?;
    let until = match held.ends_at {
        Some(held_until) => format!("until {}", moment(&held_until)),
        None => "with no end".into(),
    };
    let what =
        if held.extra.is_some() { "these rules" } else { &format!("the role {}", held.role) };
    Some(format!(
        "{} already has {what} here {until}, and keeps that when this ends.",
        held.subject.sentence_case()
    ))
}

/// Kubernetes' `admin` includes `edit`, which includes `view`.
fn includes(held: &RoleName, asked: &RoleName) -> bool {
    let ladder = [RoleName::view(), RoleName::edit(), RoleName::admin()];
    let step = |role: &RoleName| ladder.iter().position(|known| known == role);
    match (step(held), step(asked)) {
        (Some(held), Some(asked)) => held >= asked,
        (None, _) | (_, None) => held == asked,
    }
}

/// Until `access` is on, nobody has decided that the tenant may write to an adopted namespace.
pub(super) fn oversight(spec: &Spec, role: &RoleName) -> Option<Oversight> {
    if spec.has(Control::Access) || *role == RoleName::view() {
        return None;
    }
    warnings::opens_unprotected(spec)
}

fn requested<'a>(spec: &'a Spec, subject: &Subject, role: &RoleName) -> Option<&'a Grant> {
    let mut requested = spec.grants.iter().filter(|grant| grant.origin == Origin::Request);
    requested.find(|grant| grant.subject == *subject && grant.role == *role)
}

/// A request that repeats a grant shares the fate of the one that was kept.
pub(super) fn footprint(approved: &Spec, subject: &Subject, role: &RoleName) -> Footprint {
    let kept = requested(approved, &within(approved, subject), role);
    kept.and_then(|grant| grant.request).map_or(Footprint::Namespace, Footprint::Grant)
}
