//! Who must approve which requests.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Condition, Draft, Kind};
use crate::{
    domain::{
        clusters::Cluster,
        listed,
        people::{
            subject::{Hat, overlap},
            user::User,
        },
        quota::resources::Resources,
        values::{
            labels::Labels,
            names::{GroupName, Line, TenantName, UserName, WorkflowName},
            span::Span,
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
        faults.extend(
            self.when
                .as_ref()
                .and_then(|when| when.check().err())
                .map(|why| FieldError::new("when", why)),
        );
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
        let candidates =
            |stage| (0..people.len()).filter(|person| eligible(stage, &people[*person])).collect();
        let candidates: Vec<Vec<usize>> = self.stages.iter().map(candidates).collect();
        let mut seated = vec![None; people.len()];
        let unfilled = (0..self.stages.len()).find(|stage| {
            (0..seats[*stage])
                .any(|_| !seat(*stage, &candidates, &mut seated, &mut vec![false; people.len()]))
        })?;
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

    fn selects(&self, draft: &Draft, cluster: Option<&Cluster>) -> bool {
        let Match { kinds, tenants, cluster_labels } = &self.matches;
        let labelled = |(key, value)| {
            cluster.is_some_and(|cluster| cluster.settings.labels.get::<String>(key) == Some(value))
        };
        (kinds.is_empty() || kinds.contains(&draft.kind()))
            && (tenants.is_empty() || tenants.contains(&draft.tenant))
            && cluster_labels.iter().all(labelled)
    }
}

/// Finds a person for one more seat of `stage`, moving others between stages where that helps.
fn seat(
    stage: usize,
    candidates: &[Vec<usize>],
    seated: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    candidates[stage].iter().any(|&person| {
        let found = !std::mem::replace(&mut tried[person], true)
            && seated[person]
                .is_none_or(|other| other != stage && seat(other, candidates, seated, tried));
        if found {
            seated[person] = Some(stage);
        }
        found
    })
}

/// The variables of a condition. `quota` is the namespace's whole quota if the request is approved.
pub fn facts(
    draft: &Draft,
    quota: Option<Resources>,
    author: &User,
    cluster: Option<&Cluster>,
) -> Value {
    let mut request = draft.to_json();
    let span = request["expires_in"].as_str().and_then(|text| text.parse::<Span>().ok());
    request["expires_in_seconds"] = json!(span.map(Span::seconds));
    request["resulting_quota"] = json!(quota);
    if let Some(fields) = request.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    let cluster = cluster.map_or(
        json!({}),
        |cluster| json!({"name": cluster.name, "labels": cluster.settings.labels}),
    );
    let author = json!({"name": author.name, "groups": author.groups, "admin": author.admin, "owner": author.owns.contains(&draft.tenant)});
    json!({"request": request, "author": author, "cluster": cluster})
}

/// The workflow for a request, or none for the fallback, and a warning where a condition could not
/// be evaluated.
///
/// A failed condition never makes approval easier: it cannot select a workflow without stages, and
/// it never lets a request slip past a workflow with stages to a laxer one below.
pub fn choose<'a>(
    workflows: &'a [Workflow],
    draft: &Draft,
    cluster: Option<&Cluster>,
    facts: &Value,
) -> (Option<&'a Workflow>, Option<String>) {
    let mut ranked: Vec<_> =
        workflows.iter().filter(|workflow| workflow.spec.selects(draft, cluster)).collect();
    ranked.sort_by_key(|workflow| (std::cmp::Reverse(workflow.spec.priority), &workflow.name));
    for workflow in ranked {
        match workflow.spec.when.as_ref().map_or(Ok(true), |when| when.holds(facts)) {
            Ok(true) => return (Some(workflow), None),
            Ok(false) => {}
            Err(_) if workflow.spec.stages.is_empty() => {}
            Err(why) => {
                let warning = format!(
                    "The condition of workflow {} failed ({why}), so an admin must approve too.",
                    workflow.name
                );
                return (Some(workflow), Some(warning));
            }
        }
    }
    (None, None)
}
