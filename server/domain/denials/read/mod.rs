//! Finds the denials in any text: a log in any format, escaped, wrapped or coloured.

mod clean;
mod pattern;
mod scan;
mod unfold;
mod wordings;

use std::collections::{HashMap, HashSet, hash_map::Entry};

use serde::Serialize;
use utoipa::ToSchema;

use super::{Cause, Outcome};
use crate::domain::{clipped, listed};

/// The largest text, and the most causes that are told of one.
pub const MOST_BYTES: usize = 64 << 20;
pub const MOST_CAUSES: usize = 1000;

/// A refusal, and how often a text tells of it.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = FoundDenial)]
pub struct Found {
    #[serde(flatten)]
    pub cause: Cause,
    pub count: i64,
    /// The refusal alone, without what the log has around it.
    pub message: String,
    pub explanation: String,
    pub advice: String,
    #[serde(skip)]
    pub outcome: Outcome,
    /// The resource and the name of what was refused.
    #[serde(skip)]
    pub object: Option<(String, String)>,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Explained {
    /// In the order of their first mention.
    pub denials: Vec<Found>,
    /// What was admitted with a warning.
    pub warnings: Vec<Found>,
    /// How many mentions are left out, of causes past the first 1,000.
    pub left_out: usize,
}

/// Each cause in a text, and how many mentions are left out.
pub fn causes(text: &str) -> (Vec<Found>, usize) {
    let (mut all, mut places, mut left_out) = (Vec::<Found>::new(), HashMap::<_, usize>::new(), 0);
    scan::each(&clean::clean(text), |found| {
        match places.entry((found.outcome, found.cause.fingerprint(), size(&found.cause))) {
            Entry::Occupied(place) => all[*place.get()].count += 1,
            Entry::Vacant(_) if all.len() == MOST_CAUSES => left_out += 1,
            Entry::Vacant(place) => {
                place.insert(all.len());
                all.push(found);
            }
        }
    });
    (all, left_out)
}

/// No workload tells two refusals by one rule apart here, so what they asked for does. Empty where
/// that is cut off.
fn size(cause: &Cause) -> String {
    match cause {
        Cause::Quota { requested, .. } => {
            listed(requested.iter().map(|(key, amount)| format!("{key}={amount}")))
        }
        Cause::QuotaUnspecified { resources, .. } => listed(resources),
        Cause::Escalation { rules: rules @ 1.., .. } => rules.to_string(),
        Cause::Webhook { reason, guardrail: None, .. } => steady_words(reason).join(" "),
        _ => String::new(),
    }
}

/// Without names and numbers.
fn steady_words(reason: &str) -> Vec<&str> {
    let words = reason.split_whitespace().map(|word| word.trim_end_matches(['.', ',', ':']));
    words.filter(|word| word.chars().all(char::is_alphabetic)).collect()
}

/// Whether one is the other cut off, or the same about another object.
fn are_alike(first: &str, second: &str) -> bool {
    let [first, second] =
        [first, second].map(|reason| HashSet::<_>::from_iter(steady_words(reason)));
    first.intersection(&second).count() * 3 >= first.len().min(second.len()) * 2
}

pub fn explain(text: &str) -> Explained {
    let ((causes, left_out), mut all) = (causes(text), Vec::<Found>::new());
    for found in causes {
        if !all.iter_mut().any(|earlier| earlier.absorb(&found)) {
            all.push(found);
        }
    }
    let told = |found: Found| Found {
        explanation: found.cause.explanation(),
        advice: found.cause.advice(),
        ..found
    };
    let (denials, warnings) =
        all.into_iter().map(told).partition(|found| found.outcome == Outcome::Refused);
    Explained { denials, warnings, left_out }
}

impl Found {
    /// Takes in a mention that is cut off, or that has further faults against the same limit range
    /// or level.
    fn absorb(&mut self, other: &Self) -> bool {
        if (self.outcome, self.cause.kind()) != (other.outcome, other.cause.kind()) {
            return false;
        }
        let same_rule = self.cause.rule() == other.cause.rule();
        match (&mut self.cause, &other.cause) {
            _ if !same_rule => return false,
            (Cause::LimitRange { faults: parts }, Cause::LimitRange { faults: more })
            | (Cause::PodSecurity { checks: parts, .. }, Cause::PodSecurity { checks: more, .. }) =>
            {
                parts.extend(more.iter().cloned());
                parts.sort();
                parts.dedup();
            }
            (own, theirs) if own.fingerprint() != theirs.fingerprint() => return false,
            (own, theirs) if size(own).is_empty() => {
                (*own, self.message) = (theirs.clone(), other.message.clone())
            }
            (_, theirs) if size(theirs).is_empty() => {}
            (Cause::Webhook { reason, .. }, Cause::Webhook { reason: other, .. })
                if are_alike(reason, other) => {}
            _ => return false,
        }
        self.count += other.count;
        true
    }
}

/// The refusal in a single message of a cluster's own.
pub fn first(message: &str) -> Option<Found> {
    let mut first = None;
    scan::each(&clean::clean(&clipped(message, 4 * super::LONGEST_MESSAGE)), |found| {
        first.get_or_insert(found);
    });
    first
}
