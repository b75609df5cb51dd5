//! What `apply` says of each object.

use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::domain::{
    bundles::{FieldChange, changed_fields},
    clipped,
    requests::RequestId,
    tenancy::declared::Kind,
};

/// How many changes a row spells out in its `detail`, and how long each value may be there.
const MOST_IN_WORDS: usize = 8;
const LONGEST_VALUE: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = DeclaredOutcome)]
pub enum Outcome {
    Unchanged,
    Created,
    Changed,
    /// A request was opened for it.
    Requested,
    /// For a request that was already open, or for something else that must happen first.
    Waiting,
    Refused,
    /// It had left the files, and was deleted, revoked or withdrawn.
    Pruned,
}

/// What happened to one object, or would happen.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = DeclaredObject)]
pub struct ObjectOutcome {
    pub kind: Kind,
    /// What is on one cluster starts with its name, as in `cluster/name`.
    pub name: String,
    pub outcome: Outcome,
    pub request: Option<RequestId>,
    /// What differs, or why it is refused. It ends with the warnings.
    pub detail: String,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = DeclaredRow)]
pub(crate) struct Row {
    #[serde(flatten)]
    pub object: ObjectOutcome,
    /// Each field that changes, with its old and its new value.
    pub changes: Vec<FieldChange>,
    pub warnings: Vec<String>,
}

impl Row {
    pub fn without_warnings(&self) -> &str {
        self.object.detail.split("Warning: ").next().unwrap_or_default()
    }
}

/// A row before it has its object's name.
pub(super) struct Step {
    pub outcome: Outcome,
    pub request: Option<RequestId>,
    pub detail: String,
    pub changes: Vec<FieldChange>,
    pub warnings: Vec<String>,
}

impl Outcome {
    pub(super) fn because(self, detail: impl Into<String>) -> Step {
        let detail = detail.into();
        Step { outcome: self, request: None, detail, changes: Vec::new(), warnings: Vec::new() }
    }
}

impl Step {
    /// For something that is set directly. `before` is none where it is new.
    pub fn between<T: Serialize>(before: Option<&T>, wanted: &T) -> Self {
        let Some(before) = before else { return Outcome::Created.because("") };
        let mut step = Outcome::Unchanged.because("");
        step.add_changes(changed_fields(&json!(before), &json!(wanted)));
        if !step.changes.is_empty() {
            step.outcome = Outcome::Changed;
        }
        step
    }

    pub fn add_changes(&mut self, changes: Vec<FieldChange>) {
        let mut words: Vec<_> = changes.iter().take(MOST_IN_WORDS).map(in_words).collect();
        if changes.len() > MOST_IN_WORDS {
            words.push(format!("and {} more", changes.len() - MOST_IN_WORDS));
        }
        self.add_sentence(&words.join("; "));
        self.changes.extend(changes);
    }

    pub fn add_sentence(&mut self, sentence: &str) {
        if !self.detail.is_empty() && !sentence.is_empty() {
            self.detail = format!("{}. ", self.detail.trim_end_matches('.'));
        }
        self.detail.push_str(sentence);
    }

    pub fn row(mut self, kind: Kind, name: String) -> Row {
        let warnings = std::mem::take(&mut self.warnings);
        for warning in &warnings {
            self.add_sentence(&format!("Warning: {warning}"));
        }
        let Self { outcome, request, detail, changes, .. } = self;
        Row { object: ObjectOutcome { kind, name, outcome, request, detail }, changes, warnings }
    }
}

fn in_words(FieldChange { path, old, new }: &FieldChange) -> String {
    let [old, new] = [old, new].map(|value| clipped(&plain(value), LONGEST_VALUE));
    format!("{}: {old} → {new}", path.join("."))
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "none".into(),
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::Array(items) => format!("[{}]", crate::domain::listed(items.iter().map(plain))),
        other => other.to_string(),
    }
}
