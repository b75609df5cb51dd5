//! Something that people and other systems are told about.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::domain::{
    DateTime,
    people::subject::{Hat, overlap},
    values::names::TenantName,
};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    sqlx::Type,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Topic {
    RequestWaiting,
    RequestCommented,
    RequestChangesRequested,
    RequestApproved,
    RequestApplied,
    RequestFailed,
    RequestRejected,
    RequestWithdrawn,
    RequestExpired,
    GrantEnded,
    NamespaceEnding,
    NamespaceFrozen,
    NamespaceDeleted,
    ExceptionEnded,
    /// Access cannot be taken away, because the cluster does not reach Leasehold's webhook.
    RevocationBlocked,
    DenialSeen,
    ConnectionEnded,
    /// The source of a copy is gone or cannot be used, so its copies are no longer renewed.
    CopySourceLost,
    /// Sent on an admin's word to one receiver, whatever its topics.
    Test,
}

impl Topic {
    /// The topics that a channel can be limited to.
    pub fn offered() -> impl Iterator<Item = Self> {
        <Self as strum::VariantArray>::VARIANTS.iter().copied().filter(|topic| *topic != Self::Test)
    }
}

#[derive(Clone, Debug)]
pub struct Notice {
    pub topic: Topic,
    pub tenant: TenantName,
    pub title: String,
    /// May hold what users typed.
    pub text: String,
    /// The page to open, below the public URL.
    pub path: String,
    /// Ids and names, for programs.
    pub data: Value,
    /// Mail goes to everyone who wears one of these hats, and none of `except`.
    pub audience: Vec<Hat>,
    pub except: Vec<Hat>,
}

/// A notice as its receivers get it.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Message {
    pub at: DateTime,
    pub topic: Topic,
    pub tenant: Option<TenantName>,
    pub title: String,
    pub text: String,
    pub path: String,
    pub data: Value,
}

/// What decides who gets a notice.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Envelope {
    pub id: i64,
    pub topic: Topic,
    pub tenant: TenantName,
    pub audience: Vec<Hat>,
    pub excepted: Vec<Hat>,
}

impl Envelope {
    pub fn is_for(&self, hats: &[Hat]) -> bool {
        overlap(hats, &self.audience) && !overlap(hats, &self.excepted)
    }
}
