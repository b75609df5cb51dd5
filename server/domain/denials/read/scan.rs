//! Walks a cleaned text from refusal to refusal, and decides where each begins and ends.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    Found,
    pattern::{Slots, sentence},
    wordings::WORDINGS,
};
use crate::domain::{
    clipped,
    denials::{Cause, LONGEST_MESSAGE, LONGEST_REASON, Outcome, workload},
};

/// How far apart two bounds of one LimitRange message can be.
const BETWEEN_BOUNDS: usize = 70;
/// Of a reason, after its first.
const MOST_LINES: usize = 7;

/// What the API server puts before the reason.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    sentence(
        r#"(?<resource>[A-Za-z][A-Za-z0-9.-]*)(?:` `(?<name>"[\n"]*[^" ]+"+))?` is `(?:(?<forbidden>`forbidden`)|`invalid`)`:`"#,
    )
});
/// Where a structured log's next field starts.
static FIELD_END: LazyLock<Regex> =
    LazyLock::new(|| sentence(r#"", ?"?[A-Za-z_.]+"?: ?|" "?[A-Za-z_.]+"?=|"\}(?:[,}'"]|$)"#));

/// A further line of GKE Warden's or Gatekeeper's, or an item of a list of reasons.
static DETAIL: LazyLock<Regex> =
    LazyLock::new(|| sentence(r"^(?:`Violations details`|\[[a-z][a-z0-9.]*-[a-z0-9.-]+\] |[*•] )"));
/// A line that starts with a key or a program's name.
static OWN_ENTRY: LazyLock<Regex> =
    LazyLock::new(|| sentence(r"^[^ ]+[:=/]|^(?:kubectl|helm|make) "));
/// A last word with which no sentence ends.
static UNFINISHED: LazyLock<Regex> = LazyLock::new(|| {
    sentence(
        r" (?:an?|and|are|at|be|because|but|by|for|from|has|in|is|must|no|not|of|on|or|that|the|to|with)$",
    )
});

enum Mark {
    Opening { object: (String, String), forbidden: bool },
    Wording(Outcome, Cause),
}

type Marked = (Range<usize>, Mark);

/// The marks of a text in order, without those that lie within another.
fn marks(text: &str) -> impl Iterator<Item = Marked> {
    let patterns: Vec<&Regex> =
        WORDINGS.iter().map(|wording| &wording.pattern).chain([&*OPENING]).collect();
    let mut ahead: Vec<_> =
        patterns.iter().map(|pattern| pattern.find(text).map(|found| found.range())).collect();
    std::iter::from_fn(move || {
        let starts =
            ahead.iter().enumerate().filter_map(|(index, range)| Some((range.clone()?, index)));
        let (range, index) = starts.min_by_key(|(range, index)| (range.start, *index))?;
        let slots = Slots(patterns[index].captures_at(&text[..range.end], range.start)?);
        for (pattern, next) in patterns.iter().zip(&mut ahead) {
            if next.as_ref().is_some_and(|next| next.start < range.end) {
                *next = pattern.find_at(text, range.end).map(|found| found.range());
            }
        }
        let mark = match WORDINGS.get(index) {
            Some(wording) => Mark::Wording(wording.outcome, (wording.cause)(&slots)),
            None => Mark::Opening {
                object: (slots.get("resource"), slots.get("name")),
                forbidden: slots.raw("forbidden").is_some(),
            },
        };
        Some((range, mark))
    })
}

pub fn each(text: &str, mut take: impl FnMut(Found)) {
    let mut marks = marks(text).peekable();
    let only_punctuation =
        |from: usize, to: usize| text[from..to].bytes().all(|byte| b" \n:[,".contains(&byte));
    while let Some((mut range, mark)) = marks.next() {
        let (start, mut object) = (range.start, None);
        let (outcome, mut cause) = match mark {
            Mark::Wording(outcome, cause) => (outcome, cause),
            Mark::Opening { object: named, forbidden } => {
                let plausible = forbidden && workload::is_resource(&named.0, !named.1.is_empty());
                object = Some(named);
                // A refusal may wrap another, as when a controller passes one on.
                match marks.peek().filter(|(next, _)| only_punctuation(range.end, next.start)) {
                    Some((_, Mark::Opening { .. })) => continue,
                    Some((next, Mark::Wording(outcome, cause))) => {
                        let found = (*outcome, cause.clone());
                        range = next.clone();
                        marks.next();
                        found
                    }
                    None if plausible => (Outcome::Refused, Cause::Unknown { text: String::new() }),
                    None => continue,
                }
            }
        };
        let mut end = range.end;
        while let Some((next, mark)) = marks.next_if(|(next, mark)| {
            belongs(&cause, mark, &text[end..next.start], only_punctuation(end, next.start))
        }) {
            match (&mut cause, mark) {
                (
                    Cause::LimitRange { faults },
                    Mark::Wording(_, Cause::LimitRange { faults: more }),
                ) if faults.len() < 32 => {
                    faults.extend(more);
                    faults.sort();
                    faults.dedup();
                }
                (Cause::Rbac(_), Mark::Wording(_, reason @ Cause::ProviderManaged { .. })) => {
                    cause = reason
                }
                _ => {}
            }
            end = next.end;
        }
        let secret = object.as_ref().is_some_and(|(resource, _)| workload::is_secret(resource));
        if secret && cause.drop_free_text() {
            end = range.end;
        } else if runs_on(&cause) {
            let next = marks.peek().map(|(next, _)| next.start);
            end += tail(&text[end..next.unwrap_or(text.len())], next.is_some());
            if let Cause::Policy { reason, .. }
            | Cause::Webhook { reason, .. }
            | Cause::Unknown { text: reason } = &mut cause
            {
                *reason = on_one_line(
                    text[range.end..end].trim_start_matches([':', ' ', '\n']),
                    LONGEST_REASON,
                );
            }
        }
        let message = on_one_line(&text[start..end], LONGEST_MESSAGE);
        take(Found {
            cause,
            count: 1,
            message,
            explanation: String::new(),
            advice: String::new(),
            outcome,
            object,
        });
    }
}

/// Whether a mark is a part of the refusal before it, with `gap` between them.
fn belongs(cause: &Cause, mark: &Mark, gap: &str, adjacent: bool) -> bool {
    match (cause, mark) {
        (Cause::LimitRange { .. }, Mark::Wording(_, Cause::LimitRange { .. })) => {
            gap.len() <= BETWEEN_BOUNDS && gap.trim_end().ends_with(',')
        }
        // OpenShift says it twice, and a webhook that failed open is named again in the error.
        (Cause::Rbac(_), Mark::Wording(_, Cause::Rbac(_))) => adjacent && gap.contains(':'),
        (Cause::WebhookDown { .. }, Mark::Wording(_, Cause::WebhookDown { .. })) => {
            adjacent && gap.contains(':')
        }
        (Cause::OwnerReference, Mark::Wording(_, Cause::Rbac(_)))
        | (Cause::Rbac(_), Mark::Wording(_, Cause::ProviderManaged { .. })) => adjacent,
        (
            Cause::Webhook { .. } | Cause::Policy { .. },
            Mark::Wording(_, Cause::Webhook { .. } | Cause::Policy { .. }),
        ) => false,
        (Cause::Webhook { .. } | Cause::Policy { .. }, _) => {
            adjacent && gap.contains(':') && !gap.contains(',')
        }
        _ => false,
    }
}

/// Whether the message goes on past its wording.
fn runs_on(cause: &Cause) -> bool {
    matches!(
        cause,
        Cause::Policy { .. }
            | Cause::Webhook { .. }
            | Cause::WebhookDown { .. }
            | Cause::ProviderManaged { .. }
            | Cause::LimitRange { .. }
            | Cause::Unknown { .. }
            | Cause::PodSecurity { level: None, .. }
    )
}

/// How much of `rest` is the message's: its line and those that go on with it, or the lines below
/// where that one is empty, as with Kyverno. `is_followed` says that another refusal ends `rest`.
fn tail(rest: &str, is_followed: bool) -> usize {
    let is_followed = is_followed && rest.len() <= LONGEST_REASON;
    let rest = &rest[..rest.floor_char_boundary(LONGEST_REASON)];
    let starts_below = rest.trim_start_matches([':', ' ']).starts_with('\n');
    let mut lines = rest.split_inclusive('\n');
    let mut last = lines.next().unwrap_or_default();
    let mut own = last.len();
    for line in lines.take(MOST_LINES) {
        let leads_to_the_next = is_followed && !line.ends_with('\n');
        if leads_to_the_next || line.starts_with("$ ") || !(starts_below || goes_on(last, line)) {
            break;
        }
        own += line.len();
        last = line;
    }
    FIELD_END.find(rest[..own].trim_end()).map_or(own, |field| field.start())
}

/// Whether `line` is more of the reason that `last` is a line of.
fn goes_on(last: &str, line: &str) -> bool {
    let last = last.trim_end();
    let is_prose = line.starts_with(char::is_lowercase) && !OWN_ENTRY.is_match(line);
    let is_unfinished = last.ends_with(char::is_alphanumeric) && UNFINISHED.is_match(last);
    DETAIL.is_match(line) || last.ends_with([':', ',', ';']) || (is_prose && is_unfinished)
}

fn on_one_line(text: &str, limit: usize) -> String {
    clipped(text.trim(), limit).replace('\n', " ")
}
