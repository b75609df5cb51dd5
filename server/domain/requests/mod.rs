//! Proposed changes, and the workflows that decide them.

mod act;
mod ask;
mod condition;
mod install_change;
mod permission;
mod proposal;
mod review;
mod situation;
pub(crate) mod workflow;

pub use act::Act;
pub use ask::*;
pub use condition::Condition;
pub(crate) use install_change::InstallChange;
pub use proposal::{Effect, Proposal, Terms};
pub use review::{Approval, Review, State};
use serde::{Deserialize, Serialize};
pub use situation::Situation;
use utoipa::ToSchema;
pub use workflow::{Approvers, Match, Stage, Workflow, WorkflowSpec, choose, facts};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, sqlx::Type,
)]
#[sqlx(transparent)]
pub struct RequestId(pub i64);

impl std::fmt::Display for RequestId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
