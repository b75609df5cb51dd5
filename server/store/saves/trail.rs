//! Revisions that are read from the old and new values in the audit trail.

use std::collections::VecDeque;

use futures::TryStreamExt;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use sqlx::query_as;

use super::{Save, Window};
use crate::{
    domain::DateTime,
    error::Result,
    store::{Db, audit::AuditEntry},
};

/// Where the audit trail has the states of one record.
pub struct Trail<'a> {
    target: &'a str,
    /// What comes before the last entry with this action was about another record of the same name.
    created: Option<&'static str>,
    changes: &'static [&'static str],
    /// Reduces a state to its editable fields, in today's shape.
    spec_of: fn(Value) -> Option<Value>,
}

impl<'a> Trail<'a> {
    /// `Spec` has the editable fields of the record, and `changes` are the actions that set them.
    pub fn of<Spec: Serialize + DeserializeOwned>(
        target: &'a str,
        changes: &'static [&'static str],
    ) -> Self {
        let spec_of = |state| serde_json::from_value::<Spec>(state).ok().map(|spec| json!(spec));
        Self { target, created: None, changes, spec_of }
    }

    pub fn since(self, created: &'static str) -> Self {
        Self { created: Some(created), ..self }
    }

    /// Goes through the entries from the oldest on, and keeps only what `window` asks for.
    pub async fn replay(&self, db: &mut Db, window: Window) -> Result<Replay> {
        let sql = "
            with entries as (
                select id, at, actor, action, tenant, target, before, after from audit
                where last_word(target) = last_word($1) and target = $1 and (action = $2 or action = any($3))
            )
            select * from entries
            where id >= coalesce((select max(id) from entries where action = $2), 0)
            order by id";
        let select = query_as(sql).bind(self.target).bind(self.created).bind(self.changes);
        let mut entries = select.fetch(db);
        let mut replay = Replay::new(self.spec_of, window);
        while let Some(AuditEntry { actor, at, before, after, .. }) = entries.try_next().await? {
            // An old value is new here if it is a default, or if the entry before did not hold it.
            replay.reach(before);
            replay.author = Some((actor, at));
            replay.reach(after);
        }
        Ok(replay)
    }
}

/// The revisions so far. Each state that differs from the one before it is one.
pub struct Replay {
    spec_of: fn(Value) -> Option<Value>,
    window: Window,
    latest_number: i32,
    latest_spec: Option<Value>,
    /// Who brought about the next state, and when.
    author: Option<(String, DateTime)>,
    /// Newest first.
    kept: VecDeque<Save>,
}

impl Replay {
    fn new(spec_of: fn(Value) -> Option<Value>, window: Window) -> Self {
        Self {
            spec_of,
            window,
            latest_number: 0,
            latest_spec: None,
            author: None,
            kept: VecDeque::new(),
        }
    }

    /// The revisions in the window, newest first. The last of all is what is stored now.
    pub fn ending_with(mut self, stored: Value) -> Vec<Save> {
        self.reach(Some(stored));
        self.kept.into()
    }

    fn reach(&mut self, state: Option<Value>) {
        // Some entries hold something else, such as a sentence on why the record changed.
        let Some(spec) = state.and_then(self.spec_of) else { return };
        let author = self.author.take();
        if self.latest_spec.as_ref() == Some(&spec) {
            return;
        }
        self.latest_number += 1;
        let previous = self.latest_spec.replace(spec.clone());
        if i64::from(self.latest_number) >= self.window.below {
            return;
        }
        let (saved_by, saved_at) = author.unzip();
        let revision = self.latest_number;
        self.kept.push_front(Save { revision, saved_by, saved_at, spec, previous });
        self.kept.truncate(self.window.count as usize);
    }
}
