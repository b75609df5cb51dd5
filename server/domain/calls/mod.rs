//! What is remembered of the calls that a cluster allowed: who called where, which rights accounts
//! used, and for what time that is known.

mod coverage;

use std::hash::BuildHasher;

pub use coverage::{Coverage, Observed};
use foldhash::{HashMap, quality::RandomState};
use serde::{Deserialize, Serialize};

use crate::domain::{
    DateTime,
    manifest::RBAC_GROUP,
    rbac::{Right, Rights, Rule, UNSEEN_GRANT},
};

const WRITES: [&str; 5] = ["create", "update", "patch", "delete", "deletecollection"];
/// The starts of the names of Kubernetes' own components, whose calls are nobody's use.
const COMPONENTS: [&str; 4] =
    ["system:kube-", "system:node:", "system:apiserver", "system:serviceaccount:kube-system:"];
/// In bytes. No real name is longer.
const LONGEST_NAME: usize = 400;
/// Of a role that an account writes.
const MOST_HANDED_ON: usize = 5000;

/// A call that the authoriser allowed.
pub struct Call<'a> {
    pub caller: &'a str,
    /// Empty at cluster scope.
    pub namespace: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub verb: &'a str,
    pub at: DateTime,
    pub succeeded: bool,
    pub is_dry_run: bool,
    /// Leasehold made it for its own ends, whoever it called as.
    pub is_leaseholds: bool,
    /// As JSON, where the log has it.
    pub body: Option<&'a str>,
}

/// When someone last called in a namespace.
#[derive(Debug, Serialize)]
pub struct Visit {
    pub caller: String,
    pub namespace: String,
    pub last_call: DateTime,
    pub last_write: Option<DateTime>,
}

/// A right that someone has used, or handed on in a role.
#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct Use {
    pub caller: String,
    pub api_group: String,
    /// With its subresource.
    pub resource: String,
    pub verb: String,
    pub first_call: DateTime,
    pub last_call: DateTime,
}

/// The maps' keys are hashes, so that a call that is like an earlier one allocates nothing.
#[derive(Default)]
pub struct Calls {
    visits: HashMap<u64, Visit>,
    uses: HashMap<u64, Use>,
    /// Callers choose what is hashed. A random seed keeps them from hiding one call behind another.
    hasher: RandomState,
    pub coverage: Coverage,
}

pub fn is_component(caller: &str) -> bool {
    COMPONENTS.iter().any(|start| caller.starts_with(start))
}

fn can_be_stored(parts: &[&str]) -> bool {
    parts.iter().all(|part| part.len() <= LONGEST_NAME && !part.contains('\0'))
}

impl Calls {
    pub fn note(&mut self, call: &Call) {
        // A log of refusals alone shows nothing of what was allowed.
        if call.succeeded {
            self.coverage.writes.add(call.at, call.at);
            if matches!(call.verb, "get" | "list") {
                self.coverage.reads.add(call.at, call.at);
            }
        }
        if call.is_leaseholds {
            return;
        }
        let writes = WRITES.contains(&call.verb) && !call.is_dry_run;
        if !call.namespace.is_empty() && !is_component(call.caller) {
            let changes = writes && call.succeeded && !call.resource.ends_with("reviews");
            self.visit(call.caller, call.namespace, call.at, changes);
        }
        let right = [call.group, call.resource, call.subresource, call.verb];
        self.used(call.caller, right, call.at);
        if writes && call.group == RBAC_GROUP && !call.verb.starts_with("delete") {
            for Right { group, resource, verb, .. } in handed_on(call).resources {
                self.used(call.caller, [&group, &resource, "", &verb], call.at);
            }
        }
    }

    pub fn visit(&mut self, caller: &str, namespace: &str, at: DateTime, writes: bool) {
        let key = self.hasher.hash_one([caller, namespace]);
        let last_write = writes.then_some(at);
        if let Some(visit) = self.visits.get_mut(&key) {
            visit.last_call = visit.last_call.max(at);
            visit.last_write = visit.last_write.max(last_write);
        } else if can_be_stored(&[caller, namespace]) {
            let (caller, namespace) = (caller.into(), namespace.into());
            self.visits.insert(key, Visit { caller, namespace, last_call: at, last_write });
        }
    }

    fn used(
        &mut self,
        caller: &str,
        [group, resource, subresource, verb]: [&str; 4],
        at: DateTime,
    ) {
        let parts = [caller, group, resource, subresource, verb];
        let key = self.hasher.hash_one(parts);
        if let Some(known) = self.uses.get_mut(&key) {
            known.first_call = known.first_call.min(at);
            known.last_call = known.last_call.max(at);
        } else if can_be_stored(&parts) {
            let new = Use {
                caller: caller.into(),
                api_group: group.into(),
                resource: format!("{resource}/{subresource}").trim_end_matches('/').into(),
                verb: verb.into(),
                first_call: at,
                last_call: at,
            };
            self.uses.insert(key, new);
        }
    }

    pub fn visits(&self) -> impl Iterator<Item = &Visit> {
        self.visits.values()
    }

    pub fn uses(&self) -> impl Iterator<Item = &Use> {
        self.uses.values()
    }

    /// How many different things it remembers.
    pub fn len(&self) -> usize {
        self.visits.len() + self.uses.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0 && self.coverage == Coverage::default()
    }
}

impl Use {
    pub fn right(&self) -> Right {
        Right::new(&self.api_group, &self.resource, &self.verb)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    rules: Option<Vec<Rule>>,
    role_ref: Option<RoleReference>,
}

#[derive(Deserialize)]
struct RoleReference {
    kind: String,
}

/// Whoever writes a role or a binding must hold all that it grants, though no call ever shows those.
fn handed_on(call: &Call) -> Rights {
    let written = call.body.and_then(|body| serde_json::from_str(body).ok());
    let size = |rules: &[Rule]| rules.iter().map(Rule::size).fold(0, usize::saturating_add);
    match written {
        Some(Written { rules: Some(rules), .. }) if size(&rules) <= MOST_HANDED_ON => {
            Rights::of(&rules)
        }
        // The Role was written too, or else the patch left the rules as they were.
        Some(Written { role_ref: Some(role), .. }) if role.kind == "Role" => Rights::default(),
        Some(Written { rules: None, role_ref: None }) => Rights::default(),
        Some(_) | None => {
            [Right::new(RBAC_GROUP, call.resource, UNSEEN_GRANT)].into_iter().collect()
        }
    }
}
