//! Public operators' manifests, narrowed and then questioned on a real API server.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use kube::{
    Api, Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use leasehold::domain::manifest::{items, text};
use serde_json::{Value, json};

use crate::support::{
    Cluster, NEW, assert_has, eventually,
    manifests::{list, objects, sample, sample_names},
    program::leasehold,
};

const VERBS: [&str; 7] = ["get", "list", "watch", "create", "update", "patch", "delete"];
const SUBRESOURCES: [&str; 4] =
    ["pods/exec", "pods/log", "deployments/scale", "serviceaccounts/token"];
const RBAC: &str = "rbac.authorization.k8s.io";
/// Group, resource and verb of what no narrowed operator may do, in a namespace and then across the
/// cluster.
const LEADING_OUT: [[&str; 3]; 6] = [
    ["", "namespaces", "patch"],
    ["", "resourcequotas", "delete"],
    ["", "limitranges", "update"],
    ["", "serviceaccounts", "impersonate"],
    [RBAC, "roles", "escalate"],
    [RBAC, "clusterroles", "bind"],
];
const CLUSTER_WIDE: [[&str; 3]; 6] = [
    ["", "secrets", "list"],
    ["", "nodes/proxy", "get"],
    ["", "persistentvolumes", "update"],
    [RBAC, "clusterrolebindings", "create"],
    ["apiextensions.k8s.io", "customresourcedefinitions", "update"],
    ["admissionregistration.k8s.io", "validatingwebhookconfigurations", "update"],
];
/// By their own sources, these cannot be pointed at a namespace, or bring a part that cannot.
const UNLIMITED: [&str; 4] = ["argo-cd", "knative-serving", "milvus-old", "tidb-operator"];

type Question = [String; 3];

/// Those of `questions` to which the API server says yes for this account.
async fn allowed(
    client: &Client,
    account: &str,
    namespace: &str,
    questions: &BTreeSet<Question>,
) -> BTreeSet<Question> {
    let answers = stream::iter(questions).map(async |question| {
        let [group, resource, verb] = question;
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let attributes = json!({"group": group, "resource": resource, "subresource": subresource, "verb": verb, "namespace": namespace});
        let review = json!({"metadata": {}, "spec": {"user": account, "resourceAttributes": attributes}});
        let review: SubjectAccessReview = serde_json::from_value(review).unwrap();
        let answer = Api::all(client.clone()).create(&Default::default(), &review).await.unwrap();
        answer.status.unwrap().allowed.then(|| question.clone())
    });
    answers.buffer_unordered(16).filter_map(std::future::ready).collect().await
}

/// The namespaced resources that the cluster or the manifest defines and a rule names, with some
/// that none does.
fn questions(original: &[Value], served: &str) -> BTreeSet<Question> {
    let crds = original
        .iter()
        .filter(|it| it["kind"] == "CustomResourceDefinition" && it["spec"]["scope"] != "Cluster");
    let defined = served.lines().chain(crds.map(|crd| text(&crd["metadata"]["name"])));
    let rules: Vec<&Value> = original.iter().flat_map(|object| items(&object["rules"])).collect();
    let named: BTreeSet<&str> = rules
        .iter()
        .flat_map(|rule| items(&rule["resources"]))
        .map(text)
        .chain(SUBRESOURCES)
        .collect();
    let mut questions = BTreeSet::new();
    for (resource, group) in defined.map(|name| name.split_once('.').unwrap_or((name, ""))) {
        let itself = (named.contains("*") || named.contains(resource)).then_some(resource);
        let below = named
            .iter()
            .copied()
            .filter(|it| it.split_once('/').is_some_and(|(parent, _)| parent == resource));
        for resource in itself
            .into_iter()
            .chain(below)
            .filter(|it| !matches!(*it, "resourcequotas" | "limitranges"))
        {
            questions.extend(VERBS.map(|verb| [group, resource, verb].map(str::to_owned)));
        }
    }
    questions
}

/// The original is applied first, so the API server itself says which rights there are to keep.
#[tokio::test]
#[ignore = "reads LEASEHOLD_SAMPLES"]
async fn each_keeps_its_rights_where_granted_and_has_none_next_door() {
    let cluster = Cluster::start(NEW).await;
    let admin = cluster.admin();
    let kubeconfig = Kubeconfig::read_from(cluster.plane.admin_kubeconfig()).unwrap();
    let client = Client::try_from(
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap(),
    )
    .unwrap();
    let served = admin.run("api-resources --namespaced -o name").await.ok();
    let forbidden = |rows: [[&str; 3]; 6]| rows.map(|row| row.map(str::to_owned)).into();
    for name in sample_names() {
        let text = sample(&name);
        let ran = leasehold(&["narrow", "-", "--namespace", "granted"], &text).await;
        let unlimited = UNLIMITED.contains(&name.split('.').next().unwrap());
        assert_eq!(
            (ran.status, ran.stderr.contains("watch_not_scoped")),
            (Some(unlimited.into()), unlimited),
            "{name}"
        );
        assert!(
            leasehold(&["narrow", "-", "--namespace", "granted"], &ran.stdout).await.stdout
                == ran.stdout,
            "{name}"
        );

        let (original, narrowed) = (objects(&text), objects(&ran.stdout));
        let rbac = |all: &[Value]| {
            list(all.iter().filter(|it| self::text(&it["apiVersion"]).starts_with(RBAC)).cloned())
        };
        let accounts: Vec<_> = narrowed
            .iter()
            .filter(|it| it["kind"] == "ServiceAccount")
            .map(|it| &it["metadata"])
            .collect();
        let home = self::text(&accounts[0]["namespace"]);
        let spaces = [home, "granted"].map(
            |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
        );
        admin.apply(&list(spaces)).await.ok();
        let loose = original
            .iter()
            .any(|it| it["kind"] == "ServiceAccount" && it["metadata"]["namespace"].is_null());
        let place = format!("--namespace={}", if loose { home } else { "" });
        admin.run_with(&["apply", "-f-", &place], &rbac(&original)).await.ok();
        eventually("aggregated roles are filled", async || {
            let roles = admin.get("clusterroles").await;
            let empty = items(&roles["items"])
                .iter()
                .find(|it| it["aggregationRule"].is_object() && it["rules"].is_null());
            empty.map_or(Ok(()), |role| Err(role.to_string()))
        })
        .await;

        let questions = questions(&original, &served);
        let mut had = Vec::new();
        for account in &accounts {
            let user = format!("system:serviceaccount:{home}:{}", self::text(&account["name"]));
            // Strimzi ships for one namespace, so its rights to keep are those that it has there.
            let place = if name.starts_with("strimzi") { home } else { "next-door" };
            let mut rights = allowed(&client, &user, place, &questions).await;
            rights.retain(|[_, resource, _]| place != home || resource != "leases");
            had.push((user, rights));
        }
        assert!(had.iter().any(|(_, rights)| rights.len() > 20), "{name}");

        admin.apply(&rbac(&narrowed)).await.ok();
        for retired in ran.stderr.lines().filter_map(|line| line.split_once(" is left out.")) {
            admin.run(&format!("delete {}", retired.0)).await.ok();
        }
        for (user, rights) in &had {
            assert_eq!(&allowed(&client, user, "granted", rights).await, rights, "{user}");
            assert_eq!(
                allowed(&client, user, "next-door", rights).await,
                BTreeSet::new(),
                "{user}"
            );
            assert_eq!(
                allowed(&client, user, "granted", &forbidden(LEADING_OUT)).await,
                BTreeSet::new(),
                "{user}"
            );
            assert_eq!(
                allowed(&client, user, "", &forbidden(CLUSTER_WIDE)).await,
                BTreeSet::new(),
                "{user}"
            );
        }
        println!(
            "{name}: {} rights kept",
            had.iter().map(|(_, rights)| rights.len()).sum::<usize>()
        );
        admin.run_with(&["delete", "-f-", "--wait=false"], &rbac(&narrowed)).await.ok();
    }
}

#[tokio::test]
#[ignore = "reads LEASEHOLD_SAMPLES"]
async fn narrowed_milvus_lacks_only_what_was_withheld() {
    let (folder, original) = (tempfile::tempdir().unwrap(), sample("milvus.yaml.gz"));
    let narrowed = folder.path().join("narrowed.yaml");
    std::fs::write(
        &narrowed,
        leasehold(&["narrow", "-", "--namespace", "search"], &original).await.ok(),
    )
    .unwrap();
    let review = leasehold(
        &["review", narrowed.to_str().unwrap(), "--against", "-", "--output=json"],
        &original,
    )
    .await;
    let report: Value = serde_json::from_str(&review.stdout).unwrap();
    let lacking: Vec<_> =
        items(&report["missing"]).iter().flat_map(|it| items(&it["resources"])).map(text).collect();
    assert_eq!(
        lacking,
        ["persistentvolumes", "podsecuritypolicies", "clusterrolebindings", "clusterroles"]
    );
    assert!(
        items(&report["findings"]).iter().all(|finding| finding["severity"] != "high"),
        "{report}"
    );
    assert_has(
        std::fs::read_to_string(narrowed).unwrap(),
        "--watch-namespace=search,milvus-operator",
    );
}
