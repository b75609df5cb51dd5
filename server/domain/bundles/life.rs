//! A namespace's end: its date, its freezing and its release.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Grant, Spec};
use crate::domain::{
    DateTime,
    admission::Exception,
    network::Connection,
    values::{names::UserName, span::Span},
};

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
    /// Set when it is created, and never afterwards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ephemeral: Option<Ephemeral>,
}

/// The namespace is deleted at its end, with no freeze and no further approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Ephemeral {
    /// No extension goes past this.
    pub latest_end: DateTime,
    /// Who asked for it, and so may deploy to it, extend it and release it.
    pub maker: UserName,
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

    pub(crate) fn is_made_by(&self, user: &UserName) -> bool {
        self.ephemeral.as_ref().is_some_and(|ephemeral| ephemeral.maker == *user)
    }

    fn open_end(&self) -> Option<DateTime> {
        self.ends_at.filter(|_| !self.frozen())
    }

    fn reminders(&self) -> Vec<DateTime> {
        let end = self.open_end().filter(|_| self.ephemeral.is_none());
        let Some(end) = end else { return Vec::new() };
        REMINDERS.iter().map(|notice| end - *notice).collect()
    }
}

/// What the passing of time did to a namespace.
#[derive(Debug, Default)]
pub struct Due {
    pub grants: Vec<Grant>,
    pub exceptions: Vec<Exception>,
    pub connections: Vec<Connection>,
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
            .chain(self.connections.iter().filter_map(|connection| connection.ends_at))
            .chain(reminders)
            .chain(self.life.open_end())
            .chain(self.life.deletes_at)
            .min()
    }

    /// Ends what ran out between `since` and `now`.
    pub fn pass(&mut self, since: DateTime, now: DateTime) -> Due {
        let passed = |time: Option<DateTime>| time.is_some_and(|time| time <= now);
        if self.life.ephemeral.is_some() && passed(self.life.open_end()) {
            self.life.deletes_at = Some(now);
        }
        let ended = passed(self.life.open_end());
        self.life.ended |= ended;
        Due {
            grants: self.revoke(|grant| passed(grant.ends_at)),
            exceptions: self.guarding.end(|exception| exception.ends_at <= now),
            connections: self.disconnect(|connection| passed(connection.ends_at)),
            remind: self.life.reminders().iter().any(|at| (since..=now).contains(at)),
            ended,
            delete: passed(self.life.deletes_at),
        }
    }
}
