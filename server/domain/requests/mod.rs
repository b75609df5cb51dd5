//! Proposed changes, the policy of each kind, and the workflows that decide them.

mod act;
mod ask;
mod assessment;
mod condition;
mod draft;
mod id;
mod kinds;
mod plan;
mod policy;
mod proposal;
mod review;
mod situation;
mod taking;
pub(crate) mod workflow;

pub use act::Act;
pub use ask::{Ask, Kind};
pub use assessment::Terms;
pub(crate) use assessment::{Assessment, NamespaceAssessment, Revised};
pub use condition::Condition;
pub(crate) use condition::{Reference, USUAL};
pub use draft::Draft;
pub(crate) use draft::{Place, Target};
pub use id::RequestId;
pub use kinds::*;
pub(crate) use plan::{Footprint, Oversight, Withdrawal};
pub(crate) use policy::{
    Askers, ClusterPolicy, Inspection, Locks, NamespacePolicy, Needs, OperatorChange, Precondition,
    TenantPolicy,
};
pub use proposal::{Effect, Proposal};
pub use review::{Approval, Review, State};
pub use situation::Situation;
pub(crate) use situation::{
    Findings, InstallChange, NamespaceContext, Peer, RecipientAccount, Source, TenantContext,
};
pub use workflow::{Approvers, Match, Stage, Workflow, WorkflowSpec, choose, facts};
