//! The fields that each editor can change, which are those that its ETag covers and its revisions
//! hold.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    admission::{Guardrail, GuardrailParams},
    clusters::{Cluster, ClusterSettings},
    metering::Prices,
    notices::{channel::Channel, notice::Topic},
    people::{subject::Subject, user::User},
    quota::resources::{self, Resources},
    requests::{Draft, Workflow},
    suggestions::Periods,
    tenancy::{limits::Limits, profile::Profile, settings::Settings, tenant::Tenant},
    values::{
        etag::{ETag, Editable},
        labels::Labels,
        names::{Email, GroupName, TenantName, UserName},
    },
};

macro_rules! editable_as_a_whole {
    ($($type:ty),*) => {
        $(impl Editable for $type {
            fn etag(&self) -> ETag {
                ETag::of(self)
            }
        })*
    };
}

editable_as_a_whole!(Channel, Guardrail, Limits, Periods, Prices, Profile, Settings, Workflow);

impl Editable for Cluster {
    fn etag(&self) -> ETag {
        ETag::of(&self.settings)
    }
}

impl Editable for Draft {
    fn etag(&self) -> ETag {
        ETag::of(&self.to_json())
    }
}

impl Editable for Tenant {
    fn etag(&self) -> ETag {
        ETag::of(&self.as_object())
    }
}

impl Editable for User {
    fn etag(&self) -> ETag {
        ETag::of(&(&self.email, &self.groups, self.admin, self.auditor, self.disabled))
    }
}

/// Without its password.
#[derive(Serialize, Deserialize)]
pub struct AccountFields {
    email: Option<Email>,
    groups: Vec<GroupName>,
    admin: bool,
    auditor: bool,
    disabled: bool,
}

/// Without its credential.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct ClusterFields(ClusterSettings);

impl TryFrom<Value> for ClusterFields {
    type Error = serde_json::Error;

    /// Settings from before `scopes` asked for groups too, as their migration has it.
    fn try_from(mut recorded: Value) -> Result<Self, Self::Error> {
        if recorded["sign_in"]["method"] == "oidc" && recorded["sign_in"].get("scopes").is_none() {
            recorded["sign_in"]["scopes"] = "email profile groups".into();
        }
        serde_json::from_value(recorded).map(Self)
    }
}

/// Without its URL and its secret.
#[derive(Serialize, Deserialize)]
pub struct ChannelFields {
    topics: Vec<Topic>,
    tenants: Vec<TenantName>,
}

#[derive(Serialize, Deserialize)]
pub struct TenantFields {
    pub owners: Vec<UserName>,
    pub members: Vec<Subject>,
    #[serde(deserialize_with = "resources::budget")]
    pub budget: Resources,
    #[serde(default)]
    pub guardrail_params: GuardrailParams,
    #[serde(default)]
    pub labels: Labels,
}

impl From<Tenant> for TenantFields {
    fn from(tenant: Tenant) -> Self {
        let Tenant { name: _, disabled: _, owners, members, budget, guardrail_params, labels } =
            tenant;
        Self { owners, members, budget, guardrail_params, labels }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_cluster_that_was_saved_before_scopes_keeps_asking_for_groups() {
        let scopes_of = |sign_in: Value| {
            let fields: ClusterFields =
                serde_json::from_value(json!({"sign_in": sign_in})).unwrap();
            json!(fields)["sign_in"]["scopes"].take()
        };
        assert_eq!(scopes_of(json!({"method": "oidc"})), "email profile groups");
        assert_eq!(scopes_of(json!({"method": "oidc", "scopes": null})), Value::Null);
        assert_eq!(scopes_of(json!({"method": "own"})), Value::Null);
    }
}
