//! Who must approve which requests.

pub(crate) mod directory;
mod routing;
mod seating;
mod spec;

pub use routing::{choose, facts};
pub use spec::{Approvers, Match, Stage, Workflow, WorkflowSpec};
