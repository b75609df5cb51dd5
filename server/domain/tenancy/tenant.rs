//! A team: its owners, its members and its budget.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{
    domain::{
        admission::{GuardrailParams, params},
        people::subject::{Subject, SubjectKind},
        quota::{
            quantity::Quantity,
            resources::{self, Resources},
        },
        values::{
            labels::{self, Labels},
            names::{TenantName, UserName},
        },
    },
    error::{Error, Result},
};

const MOST_PEOPLE: usize = 200;

#[derive(Clone, Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Tenant {
    pub name: TenantName,
    pub owners: Vec<UserName>,
    #[sqlx(json)]
    pub members: Vec<Subject>,
    /// What the quotas of all its namespaces may add up to. What is not named is not capped.
    #[sqlx(json)]
    #[schema(value_type = HashMap<String, Quantity>)]
    pub budget: Resources,
    /// Owners and members whose accounts are disabled, and who therefore get no binding.
    pub disabled: Vec<UserName>,
    /// By guardrail: params over those of the guardrail and of a namespace's profile.
    #[sqlx(json)]
    #[serde(default, skip_serializing_if = "GuardrailParams::is_empty")]
    #[schema(value_type = HashMap<String, Object>)]
    pub guardrail_params: GuardrailParams,
    /// Such as a cost centre. The showback can be grouped by them.
    #[sqlx(json)]
    #[schema(value_type = HashMap<String, String>)]
    pub labels: Labels,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTenant {
    pub name: TenantName,
    pub owners: Vec<UserName>,
    #[serde(default)]
    pub members: Vec<Subject>,
    #[serde(default, deserialize_with = "resources::budget")]
    #[schema(value_type = HashMap<String, Quantity>)]
    pub budget: Resources,
    /// By guardrail: params over those of the guardrail and of a namespace's profile.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Object>)]
    pub guardrail_params: GuardrailParams,
    /// Such as a cost centre. The showback can be grouped by them.
    #[serde(default)]
    #[schema(value_type = HashMap<String, String>)]
    pub labels: Labels,
}

impl Tenant {
    /// Puts the lists in order, and names nobody twice.
    pub fn new(new: NewTenant) -> Result<Self> {
        let NewTenant { name, mut owners, mut members, budget, guardrail_params, labels } = new;
        Error::unless_empty(labels::label_faults("labels", &labels))?;
        Error::unless_empty(params::size_fault(&guardrail_params).into_iter().collect())?;
        for (field, count) in [("owners", owners.len()), ("members", members.len())] {
            if count > MOST_PEOPLE {
                return Err(Error::invalid(
                    field,
                    format!("Name at most {MOST_PEOPLE}. Use groups for more."),
                ));
            }
        }
        if owners.is_empty() {
            return Err(Error::invalid("owners", "A tenant needs at least one owner."));
        }
        if members.iter().any(|member| member.kind == SubjectKind::ServiceAccount) {
            return Err(Error::invalid(
                "members",
                "Members are users and groups. Request access for a ServiceAccount.",
            ));
        }
        owners.sort();
        owners.dedup();
        members.retain(|member| owners.iter().all(|owner| Subject::user(owner) != *member));
        members.sort();
        members.dedup();
        Ok(Self { name, owners, members, budget, disabled: Vec::new(), guardrail_params, labels })
    }

    /// Owners, then members.
    pub fn people(&self) -> impl Iterator<Item = Subject> {
        self.owners.iter().map(|owner| Subject::user(owner)).chain(self.members.iter().cloned())
    }

    /// Its people whom `after` no longer has.
    pub(crate) fn leavers(&self, after: &Self) -> Vec<Subject> {
        let has_left = |person: &Subject| after.people().all(|stayer| stayer != *person);
        self.people().filter(has_left).collect()
    }

    /// The tenant in the shape of a Kubernetes object, so that changes to it are shown and signed
    /// like any other.
    pub fn as_object(&self) -> Value {
        let members: Vec<_> = self.members.iter().map(Subject::typed).collect();
        let mut spec = json!({"owners": self.owners, "members": members, "budget": self.budget});
        if !self.guardrail_params.is_empty() {
            spec["guardrail_params"] = json!(self.guardrail_params);
        }
        if !self.labels.is_empty() {
            spec["labels"] = json!(self.labels);
        }
        json!({"kind": "Tenant", "metadata": {"name": self.name}, "spec": spec})
    }
}

impl From<Tenant> for NewTenant {
    fn from(
        Tenant { name, owners, members, budget, guardrail_params, labels, .. }: Tenant,
    ) -> Self {
        Self { name, owners, members, budget, guardrail_params, labels }
    }
}
