//! The fields that each editor can change, which are those that its ETag covers.

use super::{
    admission::Guardrail,
    clusters::Cluster,
    metering::Prices,
    notices::channel::Channel,
    people::user::User,
    requests::{Draft, Workflow},
    suggestions::Periods,
    tenancy::{limits::Limits, profile::Profile, settings::Settings, tenant::Tenant},
    values::etag::{ETag, Editable},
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
