//! The kind `extend`.

use serde_json::{Value, json};
use utoipa::{
    PartialSchema,
    openapi::{RefOr, Schema},
};

use super::{prelude::*, preview};
use crate::domain::{DateTime, Instant, bundles::Life, formats::input, moment, values::span::Span};

/// Moves a namespace's end, and thaws it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "ExtendFields", into = "ExtendFields")]
pub struct ExtendAsk {
    /// Added to the present end, or to today if there is none or it has passed.
    pub expires_in: Option<Span>,
    /// Removes the present end. With `expires_in`, a new one is then counted from approval, which
    /// REST spells `ends_in`.
    pub forever: bool,
    /// A new end, in place of the other two.
    pub ends_at: Option<Instant>,
}

/// Moves a namespace's end, and thaws it. Give one of the four fields.
#[derive(Serialize, Deserialize, ToSchema)]
struct ExtendFields {
    /// Added to the present end, or to today if that has passed.
    expires_in: Option<Span>,
    /// Removes the end instead.
    #[serde(default)]
    forever: bool,
    /// Moves the end earlier instead, to this long after approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    ends_in: Option<Span>,
    /// Moves the end to this date instead, earlier or later.
    #[serde(skip_serializing_if = "Option::is_none")]
    ends_at: Option<Instant>,
}

impl Policy for ExtendAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Members,
            locks: Locks::Tenant,
            recipient: None,
            main_field: "expires_in",
        }
    }
}

impl NamespacePolicy for ExtendAsk {
    fn needs(&self) -> Needs<'_> {
        Needs { precondition: Precondition::ActiveOrFrozen, ..Needs::ACTIVE }
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        let name = &spec.name;
        let before = spec.life.clone();
        if before.ends_at.is_none() && before.deletes_at.is_some() {
            let why = format!("{name} has no end to move. An owner can restore it.");
            return Err(Error::conflict(why));
        }
        let date = self.ends_at.map(|date| to_come(date, at.now)).transpose()?;
        let summary = match (self.expires_in, self.forever) {
            (None, false) => format!("End {name} on {}", moment(&date.ok_or_else(give_one)?)),
            (None, true) => format!("Keep {name} with no end date"),
            (Some(span), false) if before.ends_at.is_some() => {
                format!("Keep {name} for {} more", span.in_words())
            }
            (Some(span), false) => format!("End {name} in {}", span.in_words()),
            (Some(span), true) => {
                must_be_earlier(span.after(at.now), &before)?;
                format!("End {name} in {}", span.in_words())
            }
        };
        if self.forever {
            spec.life.ends_at = None;
        }
        spec.life.extend(self.expires_in, at.now);
        spec.life.ends_at = date.or(spec.life.ends_at);
        preview::must_end_in_time(
            &spec.life,
            if date.is_some() { "ends_at" } else { "expires_in" },
        )?;

        let mut side_effects = vec![SideEffect::Described(dates(&before, &spec.life))];
        if before.ended {
            side_effects.push(SideEffect::Withdraws(Withdrawal::AutomaticRelease));
        }
        let mut signed = Signed::Changes;
        let mut oversight = None;
        if let Some(deletes_at) = before.deletes_at {
            // An approval that was given before the release is not one for calling it off.
            signed = Signed::ChangesAnd(json!(deletes_at));
            side_effects.push(SideEffect::Described(format!(
                "Its approved release is called off, so it is not deleted on {}.",
                moment(&deletes_at)
            )));
            oversight = Some(Oversight::Owner(
                "This calls off an approved release, so it takes an owner or an admin.".into(),
            ));
        } else if ends_sooner(&before, &spec.life) {
            oversight = Some(Oversight::Owner(
                "This freezes the namespace sooner, so it takes an owner or an admin.".into(),
            ));
        }
        let oversight = preview::covered(at, spec).or(oversight);
        Ok(Plan { summary, signed, warnings: Vec::new(), side_effects, oversight })
    }

    fn footprint(&self, _: &Spec) -> Footprint {
        Footprint::Namespace
    }
}

/// A date means the end of that day, in UTC.
pub(super) fn to_come(date: Instant, now: DateTime) -> Result<DateTime> {
    if date.end() <= now {
        return Err(Error::invalid("ends_at", "That date has passed."));
    }
    Ok(date.end())
}

/// So that a workflow's limit on `expires_in` cannot be passed by way of `ends_in`.
fn must_be_earlier(end: DateTime, before: &Life) -> Result<()> {
    match before.ends_at {
        Some(present) if present <= end => Err(Error::invalid(
            "ends_in",
            format!("That is not before its present end, {}. Extend it instead.", moment(&present)),
        )),
        Some(_) | None => Ok(()),
    }
}

fn ends_sooner(before: &Life, after: &Life) -> bool {
    let end = |life: &Life| life.ends_at.unwrap_or(DateTime::MAX_UTC);
    end(after) < end(before)
}

fn dates(before: &Life, after: &Life) -> String {
    match (before.ends_at.as_ref().map(moment), after.ends_at.as_ref().map(moment)) {
        (Some(old), Some(new)) => format!("Its end moves from {old} to {new}."),
        (Some(old), None) => format!("Its end, now {old}, is removed."),
        (None, Some(new)) => format!("It has no end now, and gets one on {new}."),
        (None, None) => "It has no end now, and gets none.".into(),
    }
}

fn give_one() -> Error {
    Error::invalid("expires_in", "Give either a duration or forever, or an earlier end.")
}

impl ExtendAsk {
    /// As serde would, but a refusal keeps its field.
    pub(in crate::domain::requests) fn read(fields: Value) -> Result<Self> {
        input::read::<ExtendFields>(fields)?.try_into()
    }
}

impl TryFrom<ExtendFields> for ExtendAsk {
    type Error = Error;

    fn try_from(fields: ExtendFields) -> Result<Self> {
        let ExtendFields { expires_in, forever, ends_in, ends_at } = fields;
        let given = [expires_in.is_some(), forever, ends_in.is_some(), ends_at.is_some()];
        if given.into_iter().filter(|given| *given).count() > 1 {
            return Err(give_one());
        }
        Ok(match ends_in {
            Some(span) => Self { expires_in: Some(span), forever: true, ends_at },
            None => Self { expires_in, forever, ends_at },
        })
    }
}

impl From<ExtendAsk> for ExtendFields {
    fn from(ExtendAsk { expires_in, forever, ends_at }: ExtendAsk) -> Self {
        if forever && expires_in.is_some() {
            Self { expires_in: None, forever: false, ends_in: expires_in, ends_at }
        } else {
            Self { expires_in, forever, ends_in: None, ends_at }
        }
    }
}

impl PartialSchema for ExtendAsk {
    fn schema() -> RefOr<Schema> {
        ExtendFields::schema()
    }
}

impl ToSchema for ExtendAsk {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        ExtendFields::schemas(schemas);
    }
}
