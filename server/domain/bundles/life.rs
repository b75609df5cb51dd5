//! A namespace's end: its date, its freezing and its release.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Grant, Spec};
use crate::domain::{DateTime, admission::Exception, values::span::Span};

/// How long before its end a namespace's owners are reminded.
const REMINDERS: [TimeDelta; 3] = [TimeDelta::days(14), TimeDelta::days(3), TimeDelta::days(1)];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Life {
    pub ends_at: Option<DateTime>,
    /// Its end has passed, and it is frozen.
    pub ended: bool,
    /// Set by an approved release. Until then it is frozen, and can be restored.
    pub deletes_at: Option<DateTime>,
    /// No release can be requested.
    pub protected: bool,
    /// Released without being deleted.
    pub let_go: bool,
}

impl Life {
    pub fn frozen(&self) -> bool {
        self.ended || self.deletes_at.is_some()
    }

    /// Moves the end by `span` from the later of today and the present end, or removes it. This
    /// thaws the namespace.
    pub fn extend(&mut self, span: Option<Span>, now: DateTime) {
        let start = self.ends_at.map_or(now, |end| end.max(now));
        self.ends_at = span.map(|span| span.after(start));
        self.ended = false;
        self.deletes_at = None;
    }

    fn open_end(&self) -> Option<DateTime> {
        self.ends_at.filter(|_| !self.frozen())
    }

    fn reminders(&self) -> Vec<DateTime> {
        let Some(end) = self.open_end() else { return Vec::new() };
        REMINDERS.iter().map(|notice| end - *notice).collect()
    }
}

/// What the passing of time did to a namespace.
#[derive(Debug, Default)]
pub struct Due {
    pub grants: Vec<Grant>,
    pub exceptions: Vec<Exception>,
    pub remind: bool,
    pub ended: bool,
    pub delete: bool,
}

impl Spec {
    /// When `pass` next has something to do, for a namespace last looked at at `now`.
    pub fn next_due(&self, now: DateTime) -> Option<DateTime> {
        let grants = self.grants.iter().filter_map(|grant| grant.ends_at);
        let reminders = self.life.reminders().into_iter().filter(|at| *at > now);
        let exceptions = self.guarding.exceptions.iter().map(|exception| exception.ends_at);
        grants
            .chain(exceptions)
            .chain(reminders)
            .chain(self.life.open_end())
            .chain(self.life.deletes_at)
            .min()
    }

    /// Ends what ran out between `since` and `now`.
    pub fn pass(&mut self, since: DateTime, now: DateTime) -> Due {
        let passed = |time: Option<DateTime>| time.is_some_and(|time| time <= now);
        let ended = passed(self.life.open_end());
        self.life.ended |= ended;
        Due {
            grants: self.revoke(|grant| passed(grant.ends_at)),
            exceptions: self.guarding.end(|exception| exception.ends_at <= now),
            remind: self.life.reminders().iter().any(|at| (since..=now).contains(at)),
            ended,
            delete: passed(self.life.deletes_at),
        }
    }
}
