//! The names that a site knows, against which its workflows are checked.

use std::collections::BTreeSet;

use super::spec::WorkflowSpec;
use crate::{
    domain::{
        clusters::Cluster,
        people::user::User,
        requests::{ask::Kind, condition::Reference},
        values::names::{GuardrailName, OperatorName, ProfileName, RoleName, TenantName},
    },
    error::{Error, Result},
};

pub(crate) struct Directory {
    pub tenants: Vec<TenantName>,
    /// The tenants that a pending request would create.
    pub coming_tenants: Vec<TenantName>,
    pub clusters: Vec<Cluster>,
    pub profiles: Vec<ProfileName>,
    pub roles: Vec<RoleName>,
    pub operators: Vec<OperatorName>,
    pub guardrails: Vec<GuardrailName>,
    pub people: Vec<User>,
    pub has_single_sign_on: bool,
}

impl Directory {
    /// Refuses a workflow that matches a tenant which is neither there nor coming: the tenant that
    /// was meant would slip past it to the next workflow. What `stored` matches already may stay.
    pub fn check(&self, workflow: &WorkflowSpec, stored: Option<&WorkflowSpec>) -> Result<()> {
        // A request for a new tenant names one that is not there.
        if workflow.matches.kinds.contains(&Kind::Tenant) {
            return Ok(());
        }
        for tenant in &workflow.matches.tenants {
            let was_matched = stored.is_some_and(|stored| stored.matches.tenants.contains(tenant));
            let is_absent = self.lack_of(&Reference::Tenant(tenant.to_string())).is_some();
            if is_absent && !self.coming_tenants.contains(tenant) && !was_matched {
                let why =
                    format!("There is no tenant {tenant}. Mend its name, or create it first.");
                return Err(Error::invalid("match.tenants", why));
            }
        }
        Ok(())
    }

    /// All that keeps a workflow from doing what it says today.
    pub fn warnings(&self, workflow: &WorkflowSpec) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut warn_about = |place: &str, references: BTreeSet<Reference>| {
            for lack in references.iter().filter_map(|reference| self.lack_of(reference)) {
                warnings.push(format!("{place} names {lack}"));
            }
        };
        warn_about("Its match", matched_by(workflow));
        if let Some(condition) = &workflow.when {
            warn_about("Its condition", condition.references().into_iter().collect());
        }
        for stage in &workflow.stages {
            let users = stage.approvers.users.iter().map(ToString::to_string);
            let groups = stage.approvers.groups.iter().map(ToString::to_string);
            let references = users.map(Reference::User).chain(groups.map(Reference::Group));
            warn_about(&format!("The stage “{}”", stage.name), references.collect());
        }
        warnings.extend(self.labels_never_together(workflow));
        if let Some(Err(why)) = workflow.when.as_ref().map(|condition| condition.check()) {
            warnings.push(format!("Its condition must be mended. {why}"));
        }
        warnings.extend(workflow.unsatisfiable(&self.people));
        warnings
    }

    /// What is named and what is wrong with it, unless it is there.
    fn lack_of(&self, reference: &Reference) -> Option<String> {
        fn absent<T: std::ops::Deref<Target = str>>(
            sort: &str,
            name: &str,
            known: &[T],
        ) -> Option<String> {
            let is_known = known.iter().any(|known| &**known == name);
            (!is_known).then(|| format!("the {sort} {name}, which does not exist."))
        }
        match reference {
            // Installs are filed under it.
            Reference::Tenant(name) if name == TenantName::platform().as_str() => None,
            Reference::Tenant(name) => absent("tenant", name, &self.tenants),
            Reference::Profile(name) => absent("profile", name, &self.profiles),
            Reference::Operator(name) => absent("operator", name, &self.operators),
            Reference::Guardrail(name) => absent("guardrail", name, &self.guardrails),
            Reference::Cluster(name) => {
                let names: Vec<_> = self.clusters.iter().map(|it| it.name.as_str()).collect();
                absent("cluster", name, &names)
            }
            Reference::Role(name) => {
                let is_offered = self.roles.iter().any(|role| role.as_str() == name);
                (!is_offered).then(|| format!("the role {name}, which is not offered."))
            }
            Reference::ClusterLabel { key, value } => self.lack_of_label(key, value.as_ref()),
            Reference::User(name) => self.lack_of_user(name),
            Reference::Group(name) => self.lack_of_group(name),
        }
    }

    fn lack_of_label(&self, key: &String, value: Option<&String>) -> Option<String> {
        let mut values = self.clusters.iter().filter_map(|it| it.settings.labels.get(key));
        if values.any(|found| value.is_none_or(|value| value == found)) {
            return None;
        }
        let label = value.map_or(key.clone(), |value| format!("{key}={value}"));
        Some(format!("the label {label}, which no cluster has."))
    }

    fn labels_never_together(&self, workflow: &WorkflowSpec) -> Option<String> {
        let labels = &workflow.matches.cluster_labels;
        let has_all = |cluster: &Cluster| {
            labels.iter().all(|(key, value)| cluster.settings.labels.get(key) == Some(value))
        };
        let together = labels.iter().count() < 2 || self.clusters.iter().any(has_all);
        (!together).then(|| "No cluster has all the labels of its match.".to_owned())
    }

    fn lack_of_user(&self, name: &str) -> Option<String> {
        let lack = match self.people.iter().find(|person| person.name.as_str() == name) {
            Some(person) if person.disabled => "whose account is disabled.",
            Some(_) => return None,
            None if self.has_single_sign_on => {
                "who has no account yet. It goes to whoever first signs in with that name."
            }
            None => "who has no account.",
        };
        Some(format!("the user {name}, {lack}"))
    }

    fn lack_of_group(&self, name: &str) -> Option<String> {
        let is_member =
            |person: &User| !person.disabled && person.groups.iter().any(|it| it.as_str() == name);
        if self.people.iter().any(is_member) {
            return None;
        }
        let lack = if self.has_single_sign_on {
            "in which nobody has signed in lately."
        } else {
            "which has no members."
        };
        Some(format!("the group {name}, {lack}"))
    }
}

fn matched_by(workflow: &WorkflowSpec) -> BTreeSet<Reference> {
    let mut references = BTreeSet::new();
    for tenant in &workflow.matches.tenants {
        references.insert(Reference::Tenant(tenant.to_string()));
    }
    for (key, value) in workflow.matches.cluster_labels.iter() {
        references.insert(Reference::ClusterLabel { key: key.clone(), value: Some(value.clone()) });
    }
    references
}
