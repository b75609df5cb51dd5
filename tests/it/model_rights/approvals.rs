//! The model's rules of approval: which workflow a request gets, and whose approvals count.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::steps::{Ask, Draft, Name, Role, Subject};

/// What a person is at one moment.
#[derive(Clone, Debug)]
pub struct Person {
    pub name: Name,
    pub groups: BTreeSet<Name>,
    pub admin: bool,
    pub owns: BTreeSet<Name>,
}

impl Person {
    pub fn is(&self, subject: Subject) -> bool {
        match subject {
            Subject::User(name) => self.name == name,
            Subject::Group(group) => self.groups.contains(group),
            Subject::Operator => false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Approvers {
    User(Name),
    Group(Name),
    Owners,
    Admins,
}

#[derive(Clone, Debug)]
pub struct Workflow {
    pub priority: u32,
    /// Empty matches every kind.
    pub kinds: Vec<Name>,
    pub tenant: Option<Name>,
    /// Has a condition that holds only for the role `view`.
    pub only_view: bool,
    /// Who approves in each stage, and how many of them.
    pub stages: Vec<(Approvers, usize)>,
    pub allow_self_approval: bool,
}

impl Workflow {
    fn matches(&self, draft: &Draft) -> bool {
        let asks_for_view = matches!(draft.ask, Ask::Grant { role: Role::View, .. });
        (self.kinds.is_empty() || self.kinds.contains(&draft.ask.kind()))
            && (self.tenant.is_none() || self.tenant == draft.tenant)
            && (!self.only_view || asks_for_view)
    }

    pub fn to_json(&self) -> Value {
        let mut stages = Vec::new();
        for (number, (approvers, required)) in self.stages.iter().enumerate() {
            let approvers = match approvers {
                Approvers::User(name) => json!({"users": [name]}),
                Approvers::Group(name) => json!({"groups": [name]}),
                Approvers::Owners => json!({"tenant_owners": true}),
                Approvers::Admins => json!({"admins": true}),
            };
            let name = format!("Stage {number}");
            stages.push(json!({"name": name, "approvers": approvers, "required": required}));
        }
        json!({
            "priority": self.priority,
            "match": {"kinds": self.kinds, "tenants": self.tenant.as_slice()},
            "when": self.only_view.then_some("has(request.role) && request.role == 'view'"),
            "stages": stages,
            "allow_self_approval": self.allow_self_approval,
        })
    }
}

#[derive(Debug)]
pub struct Approval {
    /// As they were when they gave it.
    pub giver: Person,
    pub digest: String,
}

/// A pending request, with the rules of the moment when it was made or last edited.
#[derive(Debug)]
pub struct Request {
    pub author: Name,
    pub draft: Draft,
    pub workflow: Option<Name>,
    /// One for each approval that is needed.
    pub seats: Vec<Approvers>,
    allow_self_approval: bool,
    pub approvals: Vec<Approval>,
}

impl Request {
    pub fn routed(author: Name, draft: Draft, workflows: &BTreeMap<Name, Workflow>) -> Self {
        let matching = workflows.iter().filter(|(_, workflow)| workflow.matches(&draft));
        // Of equals, `min_by_key` takes the first, which is the first by name.
        let chosen = matching.min_by_key(|(_, workflow)| std::cmp::Reverse(workflow.priority));
        let mut request = Self {
            author,
            draft,
            workflow: None,
            seats: vec![Approvers::Admins],
            allow_self_approval: false,
            approvals: Vec::new(),
        };
        if let Some((name, workflow)) = chosen {
            request.workflow = Some(name);
            request.allow_self_approval = workflow.allow_self_approval;
            request.seats.clear();
            for (approvers, required) in &workflow.stages {
                request.seats.extend(vec![*approvers; *required]);
            }
        }
        request
    }

    pub fn admits(&self, seat: Approvers, person: &Person) -> bool {
        match seat {
            Approvers::User(name) => person.is(Subject::User(name)),
            Approvers::Group(name) => person.is(Subject::Group(name)),
            Approvers::Owners => self.draft.tenant.is_some_and(|name| person.owns.contains(name)),
            Approvers::Admins => person.admin,
        }
    }

    pub fn bars(&self, person: &Person) -> bool {
        let receives = matches!(self.draft.ask, Ask::Grant { subject, .. } if person.is(subject));
        !self.allow_self_approval && (person.name == self.author || receives)
    }

    /// Whether each of `seats` can be given to another person, who approved `digest` and was an
    /// approver of that seat both then and `today`.
    pub fn fills(&self, seats: &[Approvers], digest: &str, today: &[Person]) -> bool {
        let Some((seat, other_seats)) = seats.split_first() else { return true };
        let counts = |person: &Person| {
            let gave_it = |approval: &Approval| {
                approval.giver.name == person.name
                    && approval.digest == digest
                    && self.admits(*seat, &approval.giver)
                    && !self.bars(&approval.giver)
            };
            self.admits(*seat, person) && self.approvals.iter().any(gave_it)
        };
        today.iter().filter(|person| counts(person)).any(|seated| {
            let mut others = today.to_vec();
            others.retain(|person| person.name != seated.name);
            self.fills(other_seats, digest, &others)
        })
    }
}
