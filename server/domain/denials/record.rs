//! A denial as it is kept, and how a new sighting finds and changes it.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use serde::Serialize;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::{
    Cause, DenialState, LONGEST_MESSAGE, Origin, Outcome, Source, Workload, need::Need, workload,
};
use crate::domain::{DateTime, clipped};

/// How long what may pass must last to be shown, and the silence after which it has passed.
const PERSISTS: TimeDelta = TimeDelta::seconds(30);
const PASSED: TimeDelta = TimeDelta::minutes(20);

/// What a source says of one refusal.
#[derive(Clone, Debug)]
pub struct Report {
    pub outcome: Outcome,
    pub cause: Cause,
    pub message: String,
    pub namespace: Option<String>,
    /// Who called, where the source says.
    pub actor: Option<String>,
    pub origin: Origin,
    pub need: Option<Need>,
}

impl Report {
    pub fn new(
        outcome: Outcome,
        cause: Cause,
        message: &str,
        namespace: Option<String>,
        origin: Origin,
    ) -> Self {
        let (actor, namespace) = match &cause {
            Cause::Rbac(attempt) => {
                (Some(attempt.user.clone()), attempt.namespace.clone().or(namespace))
            }
            Cause::Escalation { user, .. } => (user.clone(), namespace),
            _ => (None, namespace),
        };
        Self {
            outcome,
            cause,
            message: clipped(message, LONGEST_MESSAGE),
            namespace,
            actor,
            origin,
            need: None,
        }
    }

    /// Whoever refuses a Secret may quote its values, so their words are not kept.
    pub fn about_a_secret(mut self) -> Self {
        if self.cause.drop_free_text() {
            self.message = format!(
                "{} The reason is not kept, since it may quote the Secret.",
                self.cause.explanation()
            );
        }
        self
    }

    /// Where it belongs, best first: the namespace of the call, then that of the ServiceAccount
    /// that made it.
    pub fn homes(&self) -> impl Iterator<Item = &str> {
        self.namespace.as_deref().into_iter().chain(self.service_account().map(|(home, _)| home))
    }

    /// The namespace and the name of the ServiceAccount that called, if one did.
    pub fn service_account(&self) -> Option<(&str, &str)> {
        workload::service_account(self.actor.as_ref()?)
    }
}

/// A report, and when it happened.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub report: Report,
    pub first: DateTime,
    pub last: DateTime,
    /// How often, by hours since 1970.
    pub hours: BTreeMap<i64, i64>,
}

impl Sighting {
    pub fn new(report: Report, at: DateTime, count: i64) -> Self {
        Self { report, first: at, last: at, hours: [(at.timestamp() / 3600, count)].into() }
    }

    pub fn again(&mut self, at: DateTime) {
        (self.first, self.last) = (self.first.min(at), self.last.max(at));
        *self.hours.entry(at.timestamp() / 3600).or_default() += 1;
    }
}

/// Refusals of one workload or account that share a cause. Its fields are the columns of its table.
#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct Record {
    pub id: i64,
    /// None outside the managed namespaces.
    pub namespace_id: Option<Uuid>,
    pub namespace: Option<String>,
    pub fingerprint: String,
    pub outcome: Outcome,
    #[sqlx(json)]
    pub cause: Cause,
    pub rule: String,
    pub message: String,
    pub actor: Option<String>,
    pub workload: Option<Workload>,
    pub owner: Option<Workload>,
    pub traced: bool,
    #[sqlx(json(nullable))]
    pub need: Option<Need>,
    pub by_events: i64,
    pub by_audit: i64,
    pub by_webhook: i64,
    pub by_paste: i64,
    pub first_seen: DateTime,
    pub last_seen: DateTime,
    pub state: DenialState,
    pub resolved_at: Option<DateTime>,
    pub reopened: i32,
}

impl Record {
    /// What the records of one cause in one place share.
    pub fn fingerprint(report: &Report, home: Option<(Uuid, &str)>) -> String {
        let place = home
            .map_or_else(|| report.namespace.clone().unwrap_or_default(), |(id, _)| id.to_string());
        hex::encode(
            &Sha256::digest(format!("{place} {} {}", report.outcome, report.cause.fingerprint()))
                [..16],
        )
    }

    /// A record that has counted nothing yet, and has no id.
    pub fn begin(seen: &Sighting, home: Option<(Uuid, &str)>) -> Self {
        let report = &seen.report;
        Self {
            id: 0,
            namespace_id: home.map(|(id, _)| id),
            namespace: home.map(|(_, name)| name.into()).or_else(|| report.namespace.clone()),
            fingerprint: Self::fingerprint(report, home),
            outcome: report.outcome,
            cause: report.cause.clone(),
            rule: report.cause.rule(),
            message: report.message.clone(),
            actor: None,
            workload: None,
            owner: None,
            traced: false,
            need: None,
            by_events: 0,
            by_audit: 0,
            by_webhook: 0,
            by_paste: 0,
            first_seen: seen.first,
            last_seen: seen.last,
            state: DenialState::Settling,
            resolved_at: None,
            reopened: 0,
        }
    }

    /// Which of the records with a report's fingerprint it belongs to. Some sources cannot name the
    /// workload.
    pub fn choose(alike: &[Self], report: &Report) -> Option<usize> {
        let Origin { workload, owner, .. } = &report.origin;
        let latest = || (0..alike.len()).max_by_key(|index| alike[*index].last_seen);
        let Some(workload) = workload.as_ref().filter(|_| !report.cause.is_about_caller()) else {
            return latest();
        };
        let find = |fits: &dyn Fn(&Self) -> bool| alike.iter().position(fits);
        find(&|record| owner.is_some() && record.owner == *owner)
            .or_else(|| {
                find(&|record| record.workload.as_ref().is_some_and(|known| known.is(workload)))
            })
            .or_else(|| {
                find(&|record| {
                    record.need.as_ref().is_some_and(|need| need.siblings.contains(workload))
                })
            })
            .or_else(|| find(&|record| record.workload.is_none()))
    }

    fn by_source(&self) -> [(Source, i64); 4] {
        use Source::*;
        [
            (Events, self.by_events),
            (Audit, self.by_audit),
            (Webhook, self.by_webhook),
            (Pasted, self.by_paste),
        ]
    }

    /// Sources tell of the same refusals, so the one that saw the most is believed.
    pub fn count(&self) -> i64 {
        self.by_source().into_iter().map(|(_, count)| count).max().unwrap_or_default()
    }

    pub fn sources(&self) -> Vec<Source> {
        self.by_source()
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(source, _)| source)
            .collect()
    }

    /// Whether anything but a paste has told of it.
    pub fn witnessed(&self) -> bool {
        self.by_events + self.by_audit + self.by_webhook > 0
    }

    /// Counts a sighting. Returns whether its hours go on the chart.
    pub fn take(&mut self, seen: &Sighting, source: Source) -> bool {
        let (count, witnessed, new) =
            (seen.hours.values().sum::<i64>(), self.witnessed(), self.count() == 0);
        match source {
            Source::Events => self.by_events += count,
            Source::Audit => self.by_audit += count,
            Source::Webhook => self.by_webhook += count,
            // The same log is often pasted again.
            Source::Pasted => self.by_paste = self.by_paste.max(count),
        }
        // Anyone can write a log, so it changes nothing that the cluster said.
        if source == Source::Pasted && witnessed {
            return false;
        }
        if self.state == DenialState::Settling && seen.first - self.last_seen > PASSED {
            self.first_seen = seen.first;
        }
        self.describe(&seen.report, seen.last >= self.last_seen || !witnessed);
        (self.first_seen, self.last_seen) =
            (self.first_seen.min(seen.first), self.last_seen.max(seen.last));
        match self.state {
            DenialState::Settling
                if self.cause.may_pass()
                    && source != Source::Pasted
                    && self.last_seen - self.first_seen < PERSISTS => {}
            DenialState::Settling => self.state = DenialState::Open,
            DenialState::Resolved if self.resolved_at.is_none_or(|at| seen.last > at) => {
                (self.state, self.resolved_at, self.reopened) =
                    (DenialState::Open, None, self.reopened + 1);
            }
            _ => {}
        }
        source != Source::Pasted || new
    }

    fn describe(&mut self, report: &Report, newest: bool) {
        let origin = &report.origin;
        // A report that names no workload may be about another one.
        if newest
            && (origin.workload.is_some()
                || self.workload.is_none()
                || report.cause.is_about_caller())
        {
            (self.cause, self.message) = (report.cause.clone(), report.message.clone());
        }
        self.actor = report.actor.clone().or(self.actor.take());
        if origin.workload.is_some() && (origin.traced || !self.traced) {
            (self.workload, self.traced) = (origin.workload.clone(), origin.traced);
            self.owner = origin.owner.clone().or(self.owner.take());
        }
        self.need = report.need.clone().or(self.need.take());
    }
}
