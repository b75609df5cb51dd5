//! Whatever text is accepted comes back from the cluster as it was approved.
//!
//! `LEASEHOLD_STORIES` sets how many namespaces get random text, and `LEASEHOLD_SEED` which text.

use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::support::{
    Cluster, NEW, OLD, Site, TestApp, at, operator::TestOperator, program::leasehold, setting,
    subject,
};

/// What YAML, JSON or a terminal reads as something else than itself.
const CHARACTERS: &str = "\u{1}\u{7}\u{8}\t\n\u{b}\u{c}\r\u{1b}\u{7f}\u{80}\u{85}\u{9b}\u{a0}\u{ad}\
    \u{200b}\u{200d}\u{2028}\u{2029}\u{202e}\u{3000}\u{d7ff}\u{e000}\u{fdd0}\u{fe0f}\u{feff}\
    \u{fffd}\u{fffe}\u{ffff}\u{10000}\u{1f642}\u{1ffff}\u{e0041}\
    \u{10ffff} \"'\\/#:,-?&!|>%@`{}[]<=";
const WORDS: &str = "y No on ~ null true 0644 0o17 0x_1 1_000 1e3 .5 .inf 12:30 2026-01-01 << = \
    --- ... \\u0085 \\x01 %YAML !!str";

/// Each awkward character between two letters and alone, and each word that YAML gives a type.
fn every_awkward_text() -> Vec<String> {
    let between = CHARACTERS.chars().map(|character| format!("a{character}b"));
    let alone = CHARACTERS.chars().map(String::from);
    between.chain(alone).chain(WORDS.split_whitespace().map(String::from)).collect()
}

fn random_text(random: &mut StdRng) -> String {
    let awkward: Vec<_> = CHARACTERS.chars().collect();
    let length = random.random_range(1..8);
    let character = |_| match random.random_range(0..4) {
        0 => random.random_range('\u{1}'..=char::MAX),
        1 => random.random_range('\u{1}'..='\u{ff}'),
        _ => awkward[random.random_range(0..awkward.len())],
    };
    (0..length).map(character).collect()
}

fn texts(seed: u64) -> Vec<String> {
    let mut random = StdRng::seed_from_u64(seed);
    let mut texts = every_awkward_text();
    texts.extend((0..100).map(|_| random_text(&mut random)));
    texts
}

fn set_of(list: &Value) -> BTreeSet<&str> {
    list.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect()
}

/// The objects of a YAML text, as kubectl reads them.
async fn read_by_kubectl(cluster: &Cluster, yaml: &str) -> Vec<Value> {
    let arguments = ["label", "--local", "-f", "-", "read=yes", "-o", "json"];
    let printed = cluster.admin().run_with(&arguments, yaml).await.ok();
    serde_json::Deserializer::from_str(&printed).into_iter().map(Result::unwrap).collect()
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap()
}

async fn a_namespace_holds_what_was_approved(site: &Site, cluster: &Cluster, texts: &[String]) {
    let description = texts[texts.len() - 100..].concat().chars().take(500).collect::<String>();
    let annotations = json!({"description": description, "contact": CHARACTERS});
    let name = site.namespace_with(json!({"annotations": annotations})).await;
    let rule = json!({
        "apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"], "resourceNames": texts,
    });
    // A subject's name has no control characters, and no space at its ends.
    let printable = description.chars().filter(|character| !character.is_control()).take(200);
    let group = format!("a\u{ffff}\u{2028}{}b", String::from_iter(printable));
    let ask = json!({"subject": {"kind": "Group", "name": group}, "rules": [rule]});
    site.change("permission", &name, ask).await;

    let mut live = cluster.admin().get(&format!("-n {name} roles,rolebindings")).await;
    let mut live: Vec<Value> = serde_json::from_value(live["items"].take()).unwrap();
    live.push(cluster.admin().get(&format!("namespace {name}")).await);
    let bundle = site.alice.get(&format!("{}/bundle", at(&name))).await.text;
    for objects in [live, read_by_kubectl(cluster, &bundle).await] {
        let names = set_of(&of_kind(&objects, "Role")["rules"][0]["resourceNames"]);
        assert_eq!(names, texts.iter().map(String::as_str).collect());
        assert!(objects.iter().any(|object| object["subjects"][0]["name"] == group), "{group:?}");
        let held = &of_kind(&objects, "Namespace")["metadata"]["annotations"];
        for key in ["description", "contact"] {
            assert_eq!(held[key], annotations[key]);
        }
    }
}

async fn whatever_is_accepted_comes_back(version: &str) {
    let (site, cluster) = Site::on(version).await;
    site.set_budget(json!({})).await;
    let first = setting("LEASEHOLD_SEED", 1);
    for seed in first..first + setting("LEASEHOLD_STORIES", 1) {
        println!("seed {seed}");
        a_namespace_holds_what_was_approved(&site, cluster, &texts(seed)).await;
    }
}

#[tokio::test]
async fn whatever_is_accepted_comes_back_from_a_new_cluster() {
    whatever_is_accepted_comes_back(NEW).await;
}

#[tokio::test]
async fn whatever_is_accepted_comes_back_from_an_old_cluster() {
    whatever_is_accepted_comes_back(OLD).await;
}

#[tokio::test]
async fn a_members_group_that_yaml_would_refuse_blocks_no_namespace() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("members").await;
    let group = "ops\u{ffff}";
    let members = json!({"members": [format!("group:{group}")]});
    site.alice.patch("/tenants/search", members).await.ok();
    site.change("access", &name, json!({"subject": subject("bob"), "role": "view"})).await;
    cluster.user("dana", &[group]).gains(&format!("create pods -n {name}")).await;

    let control = json!({"members": ["group:ops\u{7f}"]});
    let refusal = site.alice.patch("/tenants/search", control).await;
    refusal.refused_at(422, "members.0", "without control characters");
    let rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["get\0"]});
    let nul = json!({"subject": subject("bob"), "rules": [rule]});
    site.alice.ask("permission", &name, nul).await.refused_at(422, "rules", "NUL");
}

/// The operator's manifest, with a ConfigMap that holds the texts.
fn manifest_with(operator: &TestOperator, texts: &[String]) -> (String, Value) {
    let data: Value =
        (0..).zip(texts).map(|(key, text)| (format!("k{key}"), text.as_str())).collect();
    let mut manifest = format!(
        "{}\n---\napiVersion: v1\nkind: ConfigMap\n\
         metadata: {{name: texts, namespace: {}}}\ndata:\n",
        operator.manifest(),
        operator.home,
    );
    for (key, text) in (0..).zip(texts) {
        let escapes = text.chars().map(|character| format!("\\U{:08X}", u32::from(character)));
        manifest.push_str(&format!("  k{key}: \"{}\"\n", String::from_iter(escapes)));
    }
    (manifest, data)
}

#[tokio::test]
async fn an_operators_text_survives_narrowing_and_its_install() {
    let (site, cluster) = Site::start().await;
    let operator = TestOperator::new();
    let (manifest, data) = manifest_with(&operator, &texts(setting("LEASEHOLD_SEED", 1)));
    for format in ["yaml", "json"] {
        let narrow = ["narrow", "-", "--namespace", "team", "--output", format];
        let narrowed = leasehold(&narrow, &manifest).await.stdout;
        assert!(!narrowed.contains(['\u{1b}', '\u{7f}', '\u{9b}', '\u{202e}', '\u{e0041}']));
        let objects = read_by_kubectl(cluster, &narrowed).await;
        assert_eq!(of_kind(&objects, "ConfigMap")["data"], data, "{format}");
    }

    site.install(&operator.name, &manifest).await;
    let live = cluster.admin().get(&format!("-n {} configmap texts", operator.home)).await;
    assert_eq!(live["data"], data);
}

#[tokio::test]
async fn an_operator_whose_text_cannot_be_stored_is_refused() {
    let app = TestApp::start().await;
    let (manifest, _) = manifest_with(&TestOperator::new(), &["a\0b".into()]);
    let upload = app.admin.post("/operators", json!({"name": "nul", "manifest": manifest})).await;
    upload.refused_at(422, "manifest", "NUL");
}
