//! The fields that each editor can change, which are those that its ETag covers and its revisions
//! hold.

use serde::{Deserialize, Serialize};

use super::{
    admission::{Guardrail, GuardrailParams},
    clusters::Cluster,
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
