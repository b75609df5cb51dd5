//! What the keeper asks of the namespace or operator whose objects it keeps.

use serde_json::Value;

use crate::{
    cluster::{Collection, Fault},
    domain::operators::catalogue::ObjectId,
};

/// Whose a live object is.
#[derive(Debug, PartialEq, Eq)]
pub enum Claim {
    Ours,
    /// An approver agreed to take it over. It is not deleted until it has been written.
    ToTakeOver,
    /// Someone else's, which serves as it is.
    Shared,
    /// Someone else's, and in the way. The text says so to the user.
    Foreign(String),
}

pub trait Owner {
    /// Leasehold rendered the objects itself, so the API server stores them as they are sent.
    /// Otherwise it rewrites them with its defaults, and only a dry run can tell what has drifted.
    const RENDERED: bool;

    /// The key under which an object's UID and its drift are recorded.
    fn key(&self, id: &ObjectId) -> String;

    /// Where an object is read and written, and as whom. None if the cluster lacks its kind.
    async fn collection(&self, id: &ObjectId) -> Result<Option<Collection>, Fault>;

    /// What an object is put back to: `wanted`, with any values that are others' to set.
    fn repaired(wanted: &Value, _live: &Value) -> Value {
        wanted.clone()
    }

    /// `recorded` says that `live` has the UID that was recorded for it.
    fn claim(&self, id: &ObjectId, live: &Value, recorded: bool) -> Claim;

    /// Fails if the pass is out of date. It is asked between reading an object and writing it,
    /// and the write is conditional on what was read.
    async fn fence(&self, live: Option<&Value>) -> Result<(), Fault>;
}
