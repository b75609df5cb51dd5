//! One notice on its way to one receiver, and when it is tried again.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::notices::notice::Topic;

const MOST_ATTEMPTS: i32 = 14;
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(4 * 3600);

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    sqlx::Type,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum DeliveryState {
    /// Not tried yet.
    Pending,
    /// It failed, and will be tried again.
    Retrying,
    Delivered,
    /// It is tried again only on an admin's word.
    Failed,
}

/// Why one attempt failed.
#[derive(Debug, PartialEq)]
pub struct Failure {
    /// Shown to admins and logged, so it holds no URL and no secret.
    pub reason: String,
    /// The least that the receiver wants to be left alone. None where trying again would change
    /// nothing.
    wait: Option<Duration>,
}

impl Failure {
    pub fn passing(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), wait: Some(Duration::ZERO) }
    }

    pub fn lasting(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), wait: None }
    }

    pub fn not_before(self, wait: Duration) -> Self {
        Self { wait: Some(wait), ..self }
    }

    /// How long after attempt number `attempts` the next one comes, if one does.
    pub fn pause(&self, topic: Topic, attempts: i32) -> Option<Duration> {
        // Whoever sends a test is waiting for its answer, and wants no message hours later.
        let wait = self.wait.filter(|_| attempts < MOST_ATTEMPTS && topic != Topic::Test)?;
        let grown = FIRST_PAUSE * 3_u32.pow(attempts.unsigned_abs().saturating_sub(1));
        Some(grown.max(wait).min(LONGEST_PAUSE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_and_end_after_about_a_day() {
        let pause = |attempts| Failure::passing("").pause(Topic::GrantEnded, attempts);
        let seconds: Vec<_> = (1..).map_while(pause).map(|pause| pause.as_secs()).collect();
        assert_eq!(
            seconds,
            [5, 15, 45, 135, 405, 1215, 3645, 10935, 14400, 14400, 14400, 14400, 14400]
        );
        assert_eq!(pause(1000), None);
    }

    #[test]
    fn a_receiver_can_ask_for_a_longer_pause_up_to_the_longest() {
        let asked = |seconds| {
            Failure::passing("")
                .not_before(Duration::from_secs(seconds))
                .pause(Topic::GrantEnded, 1)
        };
        assert_eq!(
            [asked(1), asked(60), asked(u64::MAX)],
            [FIRST_PAUSE, Duration::from_secs(60), LONGEST_PAUSE].map(Some)
        );
    }

    #[test]
    fn a_test_and_a_lasting_failure_are_not_tried_again() {
        assert_eq!(Failure::passing("").pause(Topic::Test, 1), None);
        assert_eq!(Failure::lasting("").pause(Topic::GrantEnded, 1), None);
    }
}
