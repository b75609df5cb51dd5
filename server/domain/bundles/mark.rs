//! The annotation that says which revision a namespace last got, and from which history of the
//! database.

use std::fmt;

use serde_json::Value;

use super::Revision;
use crate::domain::values::labels;

/// A cluster's record, between two decisions to overrule what the cluster holds.
#[derive(Clone, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct Era {
    /// The id of the record.
    pub id: String,
    pub epoch: i64,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Mark {
    pub era: Era,
    pub revision: i32,
    /// When the revision was made, in microseconds. It tells two that a restore gave the same
    /// number.
    pub made: i64,
}

impl Era {
    pub fn mark(&self, revision: &Revision) -> Mark {
        Mark {
            era: self.clone(),
            revision: revision.number,
            made: revision.created_at.timestamp_micros(),
        }
    }

    /// The mark on a live Namespace, unless it is another installation's or has been overruled.
    pub fn read(&self, namespace: &Value) -> Option<Mark> {
        let mark = Mark::of(namespace)?;
        let is_in_force = mark.era.id == self.id && mark.era.epoch >= self.epoch;
        is_in_force.then_some(mark)
    }
}

impl Mark {
    /// The mark on a live Namespace, whoever wrote it.
    pub(crate) fn of(namespace: &Value) -> Option<Self> {
        let text = namespace["metadata"]["annotations"][labels::APPLIED].as_str()?;
        let parts: Vec<_> = text.split('/').collect();
        let [id, epoch, revision, made] = parts[..] else { return None };
        let era = Era { id: id.into(), epoch: epoch.parse().ok()? };
        Some(Self { era, revision: revision.parse().ok()?, made: made.parse().ok()? })
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}/{}/{}", self.era.id, self.era.epoch, self.revision, self.made)
    }
}

/// The revision that last changed a live object.
pub fn revision_of(live: &Value) -> Option<i32> {
    live["metadata"]["annotations"][labels::REVISION].as_str()?.parse().ok()
}

/// Whether a live object was written from some revision of some bundle.
pub fn is_from_a_bundle(live: &Value) -> bool {
    live["metadata"]["labels"][labels::MANAGED_BY] == labels::MANAGER
        && revision_of(live).is_some()
        && super::name_of(live).starts_with(super::NAME)
}

/// The id of the record that a live Namespace is stamped with.
pub(crate) fn stamp_of(namespace: &Value) -> Option<uuid::Uuid> {
    namespace["metadata"]["annotations"][labels::STAMP].as_str()?.parse().ok()
}
