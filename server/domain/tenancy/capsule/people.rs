//! A Tenant's owners and further role bindings.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Conversion;
use crate::domain::{
    listed,
    people::subject::{Subject, SubjectKind},
    values::names::{RoleName, UserName},
};

/// What Capsule gives an owner unless it is told otherwise. Owners release namespaces by request.
const OWNERS_ROLES: [&str; 2] = ["admin", "capsule-namespace-deleter"];

#[derive(Deserialize)]
struct Named {
    kind: String,
    name: String,
    namespace: Option<String>,
}

impl Conversion<'_> {
    /// A person or a group as Leasehold names them, without the cluster's prefix.
    fn subject(&self, Named { kind, name, namespace }: Named) -> Result<Subject, String> {
        let account = name.strip_prefix("system:serviceaccount:");
        let kind = kind.parse().map_err(|_| "Its kind is not User, Group or ServiceAccount.")?;
        let typed = match (kind, account, namespace) {
            (SubjectKind::User | SubjectKind::ServiceAccount, Some(account), _) => {
                format!("serviceaccount:{account}")
            }
            (SubjectKind::ServiceAccount, None, Some(home)) => {
                format!("serviceaccount:{home}:{name}")
            }
            (SubjectKind::ServiceAccount, None, None) => format!("serviceaccount:{name}"),
            (SubjectKind::Group, ..) => {
                format!("group:{}", without(&self.options.group_prefix, "group", &name)?)
            }
            (SubjectKind::User, None, _) => {
                let user: UserName = without(&self.options.user_prefix, "user", &name)?.parse()?;
                return Ok(Subject::user(&user));
            }
        };
        Subject::deserialize(json!(typed)).map_err(|why| why.to_string())
    }

    fn grant(&mut self, path: &str, subject: &Subject, role: &str) {
        let role = match role.parse::<RoleName>() {
            Ok(role) => role,
            Err(why) => {
                return self.source.note(path, format!("The role {role} is left out. {why}"));
            }
        };
        if !role.is_built_in() {
            let why = format!("Add {role} to the offered roles in the settings before you apply.");
            self.source.note(path, why);
        }
        push(&mut self.profile["grants"], json!({"subject": subject.typed(), "role": role}));
    }

    /// Only a user who has the usual roles becomes an owner, since an owner is always an admin.
    pub(super) fn owners(&mut self) -> Result<(), String> {
        for path in self.source.items("owners") {
            let kind = self.source.take(&format!("{path}.kind"));
            let name: Option<String> = self.source.take(&format!("{path}.name"));
            let Some((kind, name)) = kind.zip(name) else {
                self.source.give_up(&path, "It needs a name and a kind.");
                continue;
            };
            let subject = match self.subject(Named { kind, name: name.clone(), namespace: None }) {
                Ok(subject) => subject,
                Err(why) => {
                    self.source.give_up(&path, format!("{name} is left out. {why}"));
                    continue;
                }
            };
            let given = self.source.take::<Vec<String>>(&format!("{path}.clusterRoles"));
            self.owner(&path, &subject, given.unwrap_or(OWNERS_ROLES.map(String::from).into()));
        }
        if self.tenant["owners"].is_null() {
            let why = "No user with the role admin owns it. Name one with --owner.";
            push(&mut self.tenant["owners"], json!(self.options.owner.as_ref().ok_or(why)?));
        }
        Ok(())
    }

    fn owner(&mut self, path: &str, subject: &Subject, mut roles: Vec<String>) {
        roles.retain(|role| role != OWNERS_ROLES[1]);
        let is_admin = roles.iter().any(|role| role == "admin");
        let name = subject.typed();
        match subject.kind {
            SubjectKind::User if is_admin => {
                push(&mut self.tenant["owners"], json!(name));
                roles.retain(|role| role != "admin");
            }
            SubjectKind::Group if is_admin => {
                push(&mut self.tenant["members"], json!(name));
                let why =
                    format!("Only users own a tenant, so {name} is a member with the role admin.");
                self.source.note(path, why);
            }
            SubjectKind::User | SubjectKind::Group | SubjectKind::ServiceAccount => {
                let roles = if roles.is_empty() { "no role".into() } else { listed(&roles) };
                let why =
                    format!("{name} keeps {roles} in each namespace, and cannot request any.");
                self.source.note(path, why);
            }
        }
        roles.iter().for_each(|role| self.grant(path, subject, role));
    }

    pub(super) fn role_bindings(&mut self) {
        for path in self.source.items("additionalRoleBindings") {
            let role = self.source.take::<String>(&format!("{path}.clusterRoleName"));
            let Some(role) = role else { continue };
            for path in self.source.items(&format!("{path}.subjects")) {
                match self.source.take(&path).map(|named| self.subject(named)) {
                    Some(Ok(subject)) => self.grant(&path, &subject, &role),
                    Some(Err(why)) => self.source.note(&path, why),
                    None => {}
                }
            }
        }
    }
}

/// Leasehold puts the prefix before every name, so one that lacks it would become someone else.
fn without<'a>(prefix: &str, sort: &str, name: &'a str) -> Result<&'a str, String> {
    name.strip_prefix(prefix).ok_or_else(|| format!("Its name lacks the {sort} prefix {prefix}."))
}

fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) if items.contains(&item) => {}
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}
