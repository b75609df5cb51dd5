//! A declared channel, and a declared installation of an operator.

use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::{
    notices::{
        channel::{ChannelKind, ChannelUrl, SigningSecret},
        notice::Topic,
    },
    values::names::{ChannelName, ClusterName, OperatorName, TenantName},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = DeclaredChannel)]
pub struct Channel {
    pub name: ChannelName,
    pub kind: ChannelKind,
    /// Needed only to create it. Left out, it stays.
    #[schema(value_type = Option<String>)]
    pub url: Option<ChannelUrl>,
    /// The same, for a webhook.
    #[schema(value_type = Option<String>)]
    pub secret: Option<SigningSecret>,
    /// Empty means every topic.
    #[serde(default)]
    pub topics: Vec<Topic>,
    /// Empty means every tenant.
    #[serde(default)]
    pub tenants: Vec<TenantName>,
}

/// An operator of the catalogue, installed on one cluster.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = DeclaredOperator)]
pub struct Operator {
    pub name: OperatorName,
    pub cluster: ClusterName,
    /// Left out, it is the one that is installed, or else the latest.
    pub version: Option<i32>,
    #[serde(default)]
    pub rbac_only: bool,
}
