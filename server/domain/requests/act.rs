//! What can happen to a request, as its timeline and the audit trail name it.

use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, sqlx::Type, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Act {
    Submitted,
    Edited,
    Commented,
    ChangesRequested,
    Approved,
    /// Its change set moved, which voids the approvals given.
    Lapsed,
    Rejected,
    Withdrawn,
    Expired,
    Applied,
    Failed,
}

impl Act {
    /// Follows the actor's name.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Submitted => "asked for this",
            Self::Edited => "edited it",
            Self::Commented => "commented",
            Self::ChangesRequested => "asked for changes",
            Self::Approved => "approved it",
            Self::Lapsed => "voided its approvals, because its changes moved",
            Self::Rejected => "rejected it",
            Self::Withdrawn => "withdrew it",
            Self::Expired => "closed it, unanswered",
            Self::Applied => "applied it",
            Self::Failed => "could not apply it",
        }
    }
}
