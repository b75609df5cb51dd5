//! Compares the model with what the API server holds and allows, and with what is charged.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    model::Charge,
    play::Player,
    steps::{Control, GROUPS, PEOPLE, Place, Role, Subject},
};
use crate::support::eventually;

const ROLES_IN_A_NAMESPACE: [Role; 5] =
    [Role::View, Role::Edit, Role::Admin, Role::GetPodTemplates, Role::PatchNamespace];
/// The start of the name of a role that is made for a `permission`. Its namespace follows.
const EXTRA_RULES: &str = "leasehold:permission:";

/// One sentence for each thing that holds, so that a difference reads well.
type Facts = BTreeSet<String>;

pub async fn everything(player: &Player) {
    player.site.app.admin.finds("/fleet", json!({"out_of_sync": 0})).await;
    no_request_was_approved_unseen(player).await;
    eventually("the cluster holds what was approved", async || {
        compare(&objects_in_the_cluster(player).await, &objects_in_the_model(player))
    })
    .await;
    eventually("the API server allows what was approved", async || access(player).await).await;
    eventually("each tenant is charged for its namespaces", async || charges(player).await).await;
}

fn compare(found: &Facts, approved: &Facts) -> Result<(), String> {
    if found == approved {
        return Ok(());
    }
    let unapproved = found - approved;
    let missing = approved - found;
    Err(format!("\nNot approved: {unapproved:#?}\nApproved, and missing: {missing:#?}"))
}

async fn no_request_was_approved_unseen(player: &Player) {
    for state in ["approved", "applied", "failed"] {
        let path = format!("/requests?state={state}&limit=500");
        for request in player.site.app.admin.items(&path).await {
            let id = request["id"].as_i64().unwrap();
            assert!(player.model.enacted.contains_key(&id), "nobody approved {request}");
        }
    }
}

fn subjects() -> impl Iterator<Item = Subject> {
    let users = PEOPLE.into_iter().chain(["admin"]).map(Subject::User);
    users.chain(GROUPS.map(Subject::Group)).chain([Subject::Operator])
}

/// As a binding names it.
fn bound_name(player: &Player, subject: Subject) -> String {
    match subject {
        Subject::User(name) => format!("User {name}"),
        Subject::Group(name) => format!("Group {name}"),
        Subject::Operator => format!("ServiceAccount {}", player.operator.name),
    }
}

fn objects_in_the_model(player: &Player) -> Facts {
    let mut facts = Facts::new();
    for (place, namespace) in &player.model.namespaces {
        for (subject, role) in namespace.roles(&player.model.tenants[namespace.tenant]) {
            let who = bound_name(player, subject);
            let role = role.built_in().unwrap_or("extra rules");
            facts.insert(format!("{place} binds {who} to {role}"));
            facts.insert(format!("{place} binds {who}"));
        }
        if namespace.has_operator() {
            facts.insert(format!("{place} binds {}", bound_name(player, Subject::Operator)));
        }
        if let Some(cpu) = namespace.cpu() {
            facts.insert(format!("{place} has a quota of {cpu} CPUs"));
        }
        if namespace.controls.contains(&Control::PodSecurity) && !namespace.has_exception {
            facts.insert(format!("{place} refuses privileged pods"));
        }
    }
    facts
}

/// Bindings count in every namespace of the story, and the rest only in those that are managed.
async fn objects_in_the_cluster(player: &Player) -> Facts {
    let kinds = "rolebindings,clusterrolebindings,resourcequotas,namespaces --all-namespaces";
    let objects = player.root.get(kinds).await;
    let place_of = |name: &str| name.strip_prefix(&player.prefix)?.parse::<Place>().ok();
    let managed = |name| place_of(name).filter(|it| player.model.namespaces.contains_key(it));
    let mut facts = Facts::new();
    for object in objects["items"].as_array().unwrap() {
        let metadata = &object["metadata"];
        match text(&object["kind"]) {
            "Namespace" => {
                let level = &metadata["labels"]["pod-security.kubernetes.io/enforce"];
                let place = managed(text(&metadata["name"])).filter(|_| level == "baseline");
                facts.extend(place.map(|place| format!("{place} refuses privileged pods")));
            }
            "ResourceQuota" => {
                let cpu = text(&object["spec"]["hard"]["requests.cpu"]);
                let place = managed(text(&metadata["namespace"]));
                facts.extend(place.map(|place| format!("{place} has a quota of {cpu} CPUs")));
            }
            _ => {
                let role = text(&object["roleRef"]["name"]);
                let made_for = role.strip_prefix(EXTRA_RULES).and_then(|it| it.split(':').next());
                let namespace = metadata["namespace"].as_str().or(made_for);
                if let Some(place) = namespace.and_then(place_of) {
                    facts.extend(binding_facts(place, object));
                }
            }
        }
    }
    facts
}

/// An operator's roles are not named, since the access reviews show what they allow.
fn binding_facts(place: Place, binding: &Value) -> Facts {
    let role = match text(&binding["roleRef"]["name"]) {
        name @ ("view" | "edit" | "admin") => Some(name),
        name if name.starts_with(EXTRA_RULES) => Some("extra rules"),
        _ => None,
    };
    let mut facts = Facts::new();
    for subject in binding["subjects"].as_array().into_iter().flatten() {
        let who = format!("{} {}", text(&subject["kind"]), text(&subject["name"]));
        facts.extend(role.map(|role| format!("{place} binds {who} to {role}")));
        facts.insert(format!("{place} binds {who}"));
    }
    facts
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

struct Question {
    subject: Subject,
    verb: &'static str,
    /// With its group, as in `deployments.apps`.
    resource: String,
    /// None asks about the whole cluster.
    place: Option<Place>,
    approved: bool,
}

fn questions(player: &Player, subject: Subject) -> Vec<Question> {
    let mut questions = Vec::new();
    let mut ask = |(verb, resource): (&'static str, &str), place, approved| {
        questions.push(Question { subject, verb, resource: resource.into(), place, approved });
    };
    let caches = format!("caches.{}", player.operator.group);
    let mut lists_nodes = false;
    for (place, namespace) in &player.model.namespaces {
        let roles = namespace.roles(&player.model.tenants[namespace.tenant]);
        let holds =
            |wanted| roles.iter().any(|(who, role)| *who == subject && role.includes(wanted));
        let serves = subject == Subject::Operator && namespace.has_operator();
        for role in ROLES_IN_A_NAMESPACE {
            // The operator's manifest asks for pods and ConfigMaps.
            let as_operator = serves && Role::Edit.includes(role);
            ask(role.telling_call(), Some(*place), holds(role) || as_operator);
        }
        let uses_operator = namespace.has_operator() && holds(Role::Edit);
        ask(("create", &caches), Some(*place), serves || uses_operator);
        let cleans_up = holds(Role::DeleteCaches);
        ask(("delete", &caches), Some(*place), serves || uses_operator || cleans_up);
        lists_nodes |= holds(Role::ListNodes);
    }
    ask(Role::ListNodes.telling_call(), None, lists_nodes);
    ask(("list", "secrets"), None, false);
    questions
}

fn access_review(player: &Player, question: &Question) -> Value {
    let mut spec = match question.subject {
        Subject::User(name) => json!({"user": name}),
        Subject::Group(name) => json!({"groups": [name]}),
        Subject::Operator => json!({"user": player.operator.account()}),
    };
    let (resource, group) = question.resource.split_once('.').unwrap_or((&question.resource, ""));
    let namespace = question.place.map(|place| player.name_of(place));
    spec["resourceAttributes"] = json!({
        "verb": question.verb, "group": group, "resource": resource, "namespace": namespace,
    });
    json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec})
}

async fn access(player: &Player) -> Result<(), String> {
    let questions: Vec<_> = subjects().flat_map(|subject| questions(player, subject)).collect();
    let reviews: Vec<_> = questions.iter().map(|it| access_review(player, it)).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": reviews});
    let command = ["create", "--validate=false", "-f", "-", "-o", "jsonpath={.status.allowed} "];
    let answers = player.root.run_with(&command, &list.to_string()).await.ok();
    let answers: Vec<bool> = answers.split_whitespace().map(|it| it.parse().unwrap()).collect();
    assert_eq!(answers.len(), questions.len());

    let mut allowed = Facts::new();
    let mut approved = Facts::new();
    for (question, answer) in questions.iter().zip(answers) {
        let Question { subject, verb, resource, place, .. } = question;
        let fact = format!("{subject:?} can {verb} {resource} in {place:?}");
        if answer {
            allowed.insert(fact.clone());
        }
        if question.approved {
            approved.insert(fact);
        }
    }
    compare(&allowed, &approved)
}

async fn charges(player: &Player) -> Result<(), String> {
    for (name, tenant) in &player.model.tenants {
        let shown = player.site.app.admin.get(&format!("/tenants/{name}")).await.ok();
        assert_eq!(shown["budget"]["requests.cpu"], tenant.cpu_budget.to_string());
        let amount = |resource| shown["charged"][resource].as_str().unwrap_or("0");
        let charged = Charge {
            cpu: amount("requests.cpu").parse().unwrap(),
            namespaces: amount("namespaces").parse().unwrap(),
        };
        let expected = player.model.charge(name);
        if charged != expected {
            return Err(format!("{name} is charged {charged:?}, and not {expected:?}"));
        }
    }
    Ok(())
}
