//! A point in time as it is typed into a filter: a whole day, or a moment.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::DateTime;

/// A date such as `2026-03-01`, or an RFC 3339 time. Without a zone it is UTC.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", untagged)]
pub enum Instant {
    Day(NaiveDate),
    Moment(DateTime),
}

impl Instant {
    pub fn start(self) -> DateTime {
        match self {
            Self::Day(day) => day.and_time(NaiveTime::MIN).and_utc(),
            Self::Moment(time) => time,
        }
    }

    pub fn end(self) -> DateTime {
        match self {
            Self::Day(_) => self.start() + TimeDelta::days(1) - TimeDelta::microseconds(1),
            Self::Moment(time) => time,
        }
    }
}

impl TryFrom<String> for Instant {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim();
        let minute =
            || NaiveDateTime::parse_from_str(text, "%Y-%m-%dT%H:%M").map(|time| time.and_utc());
        let read = text
            .parse()
            .map(Self::Day)
            .or_else(|_| text.parse().or_else(|_| minute()).map(Self::Moment));
        let known = read.ok().filter(|_| text.starts_with(|c: char| c.is_ascii_digit()));
        known.ok_or("Use a date such as 2026-03-01, or a time such as 2026-03-01T12:00:00Z.")
    }
}
