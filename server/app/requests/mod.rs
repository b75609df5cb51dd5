//! Requests, from the first preview to the decision. What differs between kinds is in
//! `domain::requests`; nothing here names one.

mod assumed;
mod authorise;
mod batch;
mod close;
mod current;
mod decide;
mod enact;
mod ending;
mod evaluate;
mod evaluation;
mod filters;
mod findings;
mod inbox;
mod inspect;
mod journal;
mod locks;
mod matches;
mod preview;
mod queue;
mod read;
mod recheck;
mod rework;
mod routing;
mod submit;
mod verdict;
mod view;

pub(super) use assumed::Assumed;
pub use batch::Submission;
pub(crate) use batch::WarnedSubmission;
pub(super) use batch::{submit_all, try_all};
pub(super) use close::{expire, forget, void, void_for, void_for_leavers, void_later};
pub use decide::{BulkDecision, Comment, Decided, Decision, comment, decide, decide_all};
pub(crate) use ending::EndingState;
pub(super) use filters::{about, installs};
pub(super) use journal::log;
pub(crate) use matches::{Matched, Matches, Selection, matches};
pub(super) use preview::preview_assuming;
pub use preview::{Preview, Routing, preview, trial};
pub(crate) use read::{RequestReport, list_as_stored, report};
pub use read::{get, list};
pub(super) use rework::refresh;
pub(crate) use rework::run as rework_in_background;
pub(super) use submit::{Background, open_release, submit_from};
pub use submit::{edit, submit};
pub use verdict::Verdict;
pub use view::{RequestDetail, RequestView, StageView};

pub use crate::store::{
    requests::{RequestFilter, WaitingFor},
    timeline::TimelineEntry,
};
