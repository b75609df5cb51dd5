//! Something that people and other systems are told about.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{names::TenantName, subject::Hat};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, sqlx::Type, strum::Display, strum::VariantArray,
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
