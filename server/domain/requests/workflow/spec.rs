//! What a workflow matches, and whom its stages ask.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::seating::Seating;
use crate::{
    domain::{
        clusters::Cluster,
        listed,
        people::{
            subject::{Hat, overlap},
            user::User,
        },
        requests::{Draft, Kind, condition::Condition},
        values::{
            labels::Labels,
            names::{GroupName, Line, TenantName, UserName, WorkflowName},
        },
    },
    error::{Error, FieldError, Result},
};

const MOST_STAGES: usize = 10;
const MOST_NAMED: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema, sqlx::FromRow)]
pub struct Workflow {
    pub name: WorkflowName,
    #[sqlx(json)]
    #[serde(flatten)]
    pub spec: WorkflowSpec,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowSpec {
    /// The highest that matches wins. Between equals, the first by name.
    #[serde(default)]
    pub priority: i32,
    #[serde(default, rename = "match")]
    pub matches: Match,
    pub when: Option<Condition>,
    /// In order. An empty list approves at once.
    pub stages: Vec<Stage>,
    /// Lets the author and a grant's recipient count, for a site with one admin.
    #[serde(default)]
    pub allow_self_approval: bool,
}

/// What is left empty matches everything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Match {
    pub kinds: Vec<Kind>,
    pub tenants: Vec<TenantName>,
    #[schema(value_type = HashMap<String, String>)]
    pub cluster_labels: Labels,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub name: Line,
    pub approvers: Approvers,
    #[serde(default = "one")]
    pub required: usize,
}

fn one() -> usize {
    1
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Approvers {
    pub users: Vec<UserName>,
    pub groups: Vec<GroupName>,
    pub tenant_owners: bool,
    pub admins: bool,
}

impl Match {
    pub(crate) fn selects(&self, draft: &Draft, cluster: Option<&Cluster>) -> bool {
        let Self { kinds, tenants, cluster_labels } = self;
        let labelled = |(key, value)| {
            cluster.is_some_and(|cluster| cluster.settings.labels.get::<String>(key) == Some(value))
        };
        (kinds.is_empty() || kinds.contains(&draft.kind()))
            && (tenants.is_empty() || tenants.contains(&draft.tenant))
            && cluster_labels.iter().all(labelled)
    }
}

impl Approvers {
    pub fn hats(&self, tenant: &TenantName) -> Vec<Hat> {
        let named = self
            .users
            .iter()
            .map(|user| Hat::user(user))
            .chain(self.groups.iter().map(|group| Hat::group(group)));
        named
            .chain(self.tenant_owners.then(|| Hat::owner(tenant)))
            .chain(self.admins.then(Hat::admin))
            .collect()
    }

    pub fn in_words(&self) -> String {
        let named = self
            .users
            .iter()
            .map(ToString::to_string)
            .chain(self.groups.iter().map(|group| format!("group {group}")));
        listed(
            named
                .chain(self.tenant_owners.then(|| "the tenant's owners".into()))
                .chain(self.admins.then(|| "admins".into())),
        )
    }
}

impl WorkflowSpec {
    /// What a request gets when no workflow matches: one admin who is not its author.
    pub fn fallback() -> Self {
        let approvers = Approvers { admins: true, ..Approvers::default() };
        let stages = vec![Stage { name: "Admin".parse().expect("a line"), approvers, required: 1 }];
        Self {
            priority: 0,
            matches: Match::default(),
            when: None,
            stages,
            allow_self_approval: false,
        }
    }

    pub fn check(&self) -> Result<()> {
        if self.stages.len() > MOST_STAGES {
            return Err(Error::invalid("stages", format!("Use at most {MOST_STAGES} stages.")));
        }
        let mut faults = Vec::new();
        if let Some(Err(why)) = self.when.as_ref().map(Condition::check) {
            faults.push(FieldError::new("when", why));
        }
        for (index, Stage { approvers, required, .. }) in self.stages.iter().enumerate() {
            let mut fault = |field: &str, why: String| {
                faults.push(FieldError::new(format!("stages.{index}.{field}"), why))
            };
            if *approvers == Approvers::default()
                || approvers.users.len() + approvers.groups.len() > MOST_NAMED
            {
                fault(
                    "approvers",
                    format!(
                        "Name from 1 to {MOST_NAMED} approvers: users, groups, owners or admins."
                    ),
                );
            }
            if !(1..=MOST_NAMED).contains(required) {
                fault("required", format!("Use a number from 1 to {MOST_NAMED}."));
            }
        }
        Error::unless_empty(faults)
    }

    /// Flags the first stage that `people` cannot satisfy, given that each counts once across all
    /// stages.
    ///
    /// `seats` is how many approvals each stage still needs, and `eligible` who may give them.
    pub fn shortage(
        &self,
        seats: &[usize],
        eligible: impl Fn(&Stage, &User) -> bool,
        people: &[User],
    ) -> Option<String> {
        let candidates_for =
            |stage| (0..people.len()).filter(|person| eligible(stage, &people[*person])).collect();
        let candidates = self.stages.iter().map(candidates_for).collect();
        let mut seating = Seating::new(candidates, people.len());
        let unfilled = (0..self.stages.len())
            .find(|stage| !(0..seats[*stage]).all(|_| seating.fill_seat(*stage)))?;
        let Stage { name, required, approvers } = &self.stages[unfilled];
        Some(format!(
            "Nobody could satisfy the stage “{name}”: it needs {required} from {}, and too few of \
             them can count.",
            approvers.in_words()
        ))
    }

    /// The stage that nobody could satisfy for a tenant that this workflow matches, if there is
    /// one.
    pub fn unsatisfiable(&self, people: &[User]) -> Option<String> {
        let seats: Vec<_> = self.stages.iter().map(|stage| stage.required).collect();
        let for_tenant = |tenant: &TenantName, people: &[User]| {
            let eligible = |stage: &Stage, user: &User| {
                user.can_approve() && overlap(&stage.approvers.hats(tenant), &user.hats())
            };
            self.shortage(&seats, eligible, people)
        };
        let matched = |tenant: &&TenantName| {
            self.matches.tenants.is_empty() || self.matches.tenants.contains(tenant)
        };
        let tenants: BTreeSet<_> =
            people.iter().flat_map(|user| &user.owns).filter(matched).collect();
        let nobody_owns = "no-tenant-of-theirs".parse().expect("a name");
        if tenants.is_empty() || self.stages.iter().all(|stage| !stage.approvers.tenant_owners) {
            return for_tenant(&nobody_owns, people);
        }
        let hats: Vec<_> =
            self.stages.iter().flat_map(|stage| stage.approvers.hats(&nobody_owns)).collect();
        let named: Vec<_> = people.iter().map(|user| overlap(&hats, &user.hats())).collect();
        tenants.into_iter().find_map(|tenant| {
            let concerned = people
                .iter()
                .zip(&named)
                .filter(|(user, named)| **named || user.owns.contains(tenant));
            let concerned: Vec<_> = concerned.map(|(user, _)| user.clone()).collect();
            for_tenant(tenant, &concerned).map(|why| format!("For the tenant {tenant}: {why}"))
        })
    }
}
