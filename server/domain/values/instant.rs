//! A point in time as it is typed into a filter: a whole day, or a moment.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::DateTime;

const WITHOUT_ZONE: [&str; 4] =
    ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S"];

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
        // Pages write a time as `2026-03-01 12:00 UTC`.
        let text = text.trim().trim_end_matches("UTC").trim_end();
        let in_utc = |format| NaiveDateTime::parse_from_str(text, format).ok();
        let without_zone = || WITHOUT_ZONE.into_iter().find_map(in_utc).map(|time| time.and_utc());
        let moment = || text.parse().ok().or_else(without_zone).map(Self::Moment);
        let read = text.parse().ok().map(Self::Day).or_else(moment);
        let known = read.filter(|_| text.starts_with(|c: char| c.is_ascii_digit()));
        known.ok_or("Use a date such as 2026-03-01, or a time such as 2026-03-01T12:00:00Z.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_as_people_type_it_and_as_pages_show_it() {
        let noon = Instant::Moment("2026-03-01T12:00:00Z".parse().unwrap());
        for typed in [
            "2026-03-01 12:00",
            "2026-03-01T12:00",
            "2026-03-01 12:00:00",
            "2026-03-01 12:00 UTC",
            "2026-03-01T13:00:00+01:00",
        ] {
            assert_eq!(Instant::try_from(typed.to_owned()), Ok(noon), "{typed}");
        }
    }
}
