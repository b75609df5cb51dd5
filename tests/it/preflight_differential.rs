//! Preflight gives the verdicts that real API servers give, on seeded random objects, and counts
//! what they count.

use leasehold::domain::{
    admission::{
        Identity,
        preflight::{self, World},
    },
    denials::{Cause, need, read},
    manifest::Manifest,
    resources::Resources,
};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::support::{
    Cluster, NEW, OLD, Site, at,
    guardrails::{DryRuns, WORKLOADS, as_kind, service},
    unique, workloads,
};

const OBJECTS: usize = 320;

/// Gives `object` each of `traits` now and then, so that most objects break few rules.
fn vary(random: &mut StdRng, object: &mut Value, chance: f64, traits: Value) {
    traits
        .as_array()
        .unwrap()
        .iter()
        .filter(|_| random.random_bool(chance))
        .for_each(|it| json_patch::merge(object, it));
}

fn container(random: &mut StdRng, name: &str) -> Value {
    let context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let mut container =
        json!({"name": name, "image": "registry.example.com/app:1", "securityContext": context});
    let traits = json!([
        {"image": "nginx"}, {"image": "registry.example.com/app"}, {"securityContext": {"privileged": true, "allowPrivilegeEscalation": null}},
        {"securityContext": {"capabilities": {"add": ["CHOWN"]}}}, {"securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}},
        {"securityContext": {"runAsUser": 0}}, {"securityContext": {"privileged": false, "capabilities": null}},
        {"ports": [{"containerPort": 80, "hostPort": 0}]}, {"ports": [{"containerPort": 80, "hostPort": 8080}]},
    ]);
    vary(random, &mut container, 0.03, traits);
    let amounts = json!([
        {"resources": {"requests": {"cpu": 0.6}}}, {"resources": {"limits": {"cpu": "1500m"}}}, {"resources": {"requests": {"memory": "600Mi"}}},
        {"resources": {"limits": {"memory": "1.5Gi"}}}, {"resources": {"limits": {"memory": "2e9"}}}, {"resources": {"limits": {"memory": "64Mi"}}},
    ]);
    vary(random, &mut container, 0.09, amounts);
    container
}

fn workload(random: &mut StdRng, namespace: &str, version: &str) -> Value {
    let mut object = workloads::deployment(
        namespace,
        "made",
        *[0, 1, 1, 2, 3, 10, 11].choose(random).unwrap(),
        json!({}),
    );
    let template = &mut object["spec"]["template"];
    let containers: Vec<_> = ["a", "b"][..random.random_range(1..=2)]
        .iter()
        .map(|name| container(random, name))
        .collect();
    template["spec"] = json!({"containers": containers, "securityContext": {"runAsNonRoot": true}});
    if version == OLD {
        template["metadata"]["annotations"] =
            json!({"seccomp.security.alpha.kubernetes.io/pod": "runtime/default"});
    } else {
        template["spec"]["securityContext"]["seccompProfile"] = json!({"type": "RuntimeDefault"});
    }
    if random.random_bool(0.3) {
        template["spec"]["initContainers"] = json!([container(random, "setup")]);
    }
    let traits = json!([
        {"hostPID": true}, {"hostNetwork": false}, {"securityContext": {"runAsNonRoot": null}}, {"serviceAccountName": "missing"},
        {"volumes": [{"name": "v", "hostPath": {"path": "/"}}]}, {"volumes": [{"name": "v"}]},
        {"volumes": [{"name": "v", "nfs": {"server": "nfs.example.com", "path": "/"}}]},
        {"nodeSelector": {"kubernetes.io/os": "windows"}}, {"tolerations": [{"operator": "Exists"}]},
        {"securityContext": {"sysctls": [{"name": "kernel.msgmax", "value": "1"}]}},
    ]);
    vary(random, &mut template["spec"], 0.03, traits);
    let kind = if random.random_bool(0.5) { "Pod" } else { WORKLOADS.choose(random).unwrap() };
    let mut object = as_kind(object, kind);
    if kind == "CronJob" && version == OLD {
        object["apiVersion"] = "batch/v1beta1".into();
    }
    object
}

fn generated(random: &mut StdRng, namespace: &str, version: &str) -> Value {
    let (mut object, traits) = match random.random_range(0..10) {
        0 => (
            service(namespace, "made", json!({})),
            json!([{"type": "NodePort"}, {"type": "LoadBalancer"}, {"externalIPs": ["192.0.2.7"]}]),
        ),
        1 => (
            workloads::claim(namespace, "made", ["1Gi", "10Gi", "10241Mi"].choose(random).unwrap()),
            json!([{"storageClassName": "standard"}, {"storageClassName": "fast"}]),
        ),
        _ => return workload(random, namespace, version),
    };
    vary(random, &mut object["spec"], 0.25, traits);
    object
}

async fn verdicts_agree(version: &str) {
    let (site, cluster) = Site::guarded(version).await;
    let on = [
        "allowed-registries",
        "replica-cap",
        "no-load-balancers",
        "storage-classes",
        "node-selectors",
        "tolerations",
        "required-labels",
        "pull-policy",
    ];
    let strict = json!({
        "pod_security": "restricted", "max_limits": {"memory": "1600Mi"}, "guardrails": on.map(|name| (name, "deny")).into_iter().collect::<Value>(),
        "pod_defaults": {"labels": {"app.kubernetes.io/name": "any"}, "node_selector": {"kubernetes.io/os": "linux"}, "pull_policy": "Always"},
    });
    let (server, mut random) = (DryRuns::on(cluster).await, StdRng::seed_from_u64(5));
    let (mut admitted, mut differences) = (0, Vec::new());
    for profile in [json!({}), strict] {
        let name = site.namespace_on(cluster, profile).await;
        let rules =
            Manifest::read(site.alice.get(&format!("{}/rules", at(&name))).await.text.as_bytes())
                .unwrap();
        for _ in 0..OBJECTS / 2 {
            let (object, mut world) =
                (generated(&mut random, &name, version), World::new(&rules, &name).unwrap());
            (world.user, world.complete, world.pod_security) =
                (Identity::new("alice", []), true, version == NEW);
            let ours =
                preflight::run(&Manifest::from_values([object.clone()]).unwrap(), &name, world)
                    .unwrap()
                    .objects
                    .remove(0);
            let real = server.of(&object, &name).await.refusal;
            admitted += usize::from(real.is_none());
            if ours.allowed != real.is_none() {
                differences.push(format!("{real:?} against {:?} for {object}", ours.denials));
            }
        }
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    assert!(
        (OBJECTS / 4..OBJECTS * 3 / 4).contains(&admitted),
        "{admitted} admitted: the objects are too alike"
    );
}

#[tokio::test]
async fn on_the_newest_version() {
    verdicts_agree(NEW).await;
}

#[tokio::test]
async fn on_the_oldest_version() {
    verdicts_agree(OLD).await;
}

/// A namespace in which each of `keys` has a quota of `amount`, and the rules that say so.
async fn with_quota(cluster: &Cluster, keys: &[&str], amount: &str) -> (String, Vec<Value>) {
    let (name, admin) = (unique("counted"), cluster.admin());
    let each = |amount: &str| keys.iter().map(|key| (*key, amount)).collect::<Value>();
    let object = |kind: &str, spec: Value| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "all", "namespace": name}, "spec": spec});
    let rules = vec![
        object("ResourceQuota", json!({"hard": each(amount)})),
        // Overhead would take a pod past this, if it counted here.
        object("LimitRange", json!({"limits": [{"type": "Pod", "max": {"cpu": "3"}}]})),
    ];
    admin.run(&format!("create namespace {name}")).await.ok();
    for rule in &rules {
        admin.create(rule.clone()).await;
    }
    admin.sees(&format!("-n {name} quota all"), json!({"status": {"used": each("0")}})).await;
    (name, rules)
}

fn requested(refusal: &str) -> Resources {
    match read::first(refusal).map(|found| found.cause) {
        Some(Cause::Quota { requested, .. }) => need::parsed(&requested),
        _ => panic!("this is not about a quota: {refusal}"),
    }
}

/// All that preflight finds an object and its parts to take, which a quota of nothing makes it say.
fn foreseen(object: &Value, namespace: &str, rules: &[Value]) -> Resources {
    let world = World::new(&Manifest::from_values(rules.to_vec()).unwrap(), namespace).unwrap();
    let report =
        preflight::run(&Manifest::from_values([object.clone()]).unwrap(), namespace, world)
            .unwrap();
    report
        .objects
        .iter()
        .flat_map(|it| &it.denials)
        .flat_map(|denial| requested(&denial.message))
        .collect()
}

fn sized(name: &str, request: &str, limit: &str) -> Value {
    let resources = json!({"requests": {"cpu": request}, "limits": {"cpu": limit}});
    json!({"name": name, "image": "example.invalid/app", "resources": resources})
}

async fn amounts_agree(version: &str) {
    let keys = [
        "pods",
        "count/pods",
        "requests.cpu",
        "limits.cpu",
        "requests.ephemeral-storage",
        "limits.ephemeral-storage",
        "requests.example.com/gpu",
        "requests.storage",
        "persistentvolumeclaims",
        "old.storageclass.storage.k8s.io/requests.storage",
        "new.storageclass.storage.k8s.io/requests.storage",
    ];
    let cluster = Cluster::shared(version).await;
    let ((name, rules), admin) = (with_quota(cluster, &keys, "0").await, cluster.admin());
    let pod = |spec: Value| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": name}, "spec": spec});
    let (mut with_device, mut claim) =
        (sized("b", "200m", "1"), workloads::claim(&name, "a", "3Gi"));
    with_device["resources"]["limits"]["example.com/gpu"] = 1.into();
    claim["spec"]["storageClassName"] = "new".into();
    let mut annotated = claim.clone();
    annotated["metadata"]["annotations"] =
        json!({"volume.beta.kubernetes.io/storage-class": "old"});
    let (app, setup) = (sized("a", "100m", "2"), sized("setup", "1", "1"));
    let mut objects = vec![
        pod(json!({"containers": [app, with_device], "initContainers": [setup]})),
        claim,
        annotated,
    ];
    if version == NEW {
        let (mut sidecar, overhead) =
            (sized("side", "50m", "1"), json!({"cpu": "250m", "ephemeral-storage": "1Gi"}));
        sidecar["restartPolicy"] = "Always".into();
        let class = json!({
            "apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name},
            "handler": "heavy", "overhead": {"podFixed": overhead},
        });
        admin.create(class).await;
        let (bare, own) =
            (json!({"name": "a", "image": "example.invalid/app"}), json!({"limits": {"cpu": "3"}}));
        objects.extend([
            pod(json!({"containers": [app], "initContainers": [sidecar, setup], "runtimeClassName": name, "overhead": overhead})),
            pod(json!({"containers": [app], "resources": own})),
            pod(json!({"containers": [bare], "resources": own})),
        ]);
    }
    for object in objects {
        admin.comes_to(&object, Some("exceeded quota")).await;
        let real = admin
            .run_with(
                &["create", "--dry-run=server", "--validate=false", "-f", "-"],
                &object.to_string(),
            )
            .await;
        assert_eq!(foreseen(&object, &name, &rules), requested(&real.stderr), "{object}");
    }
}

#[tokio::test]
async fn pods_and_claims_take_what_a_real_quota_says() {
    tokio::join!(amounts_agree(NEW), amounts_agree(OLD));
}

#[tokio::test]
async fn ephemeral_volumes_take_what_their_real_claims_do() {
    let cluster = Cluster::shared(NEW).await;
    let (name, mut rules) =
        with_quota(cluster, &["requests.storage", "persistentvolumeclaims"], "100Gi").await;
    let mut deployment = workloads::deployment(&name, "web", 2, sized("app", "1", "1"));
    let template = json!({"spec": workloads::claim(&name, "a", "3Gi")["spec"]});
    deployment["spec"]["template"]["spec"]["volumes"] =
        json!([{"name": "v", "ephemeral": {"volumeClaimTemplate": template}}]);
    rules[0]["spec"]["hard"] = json!({"requests.storage": "0", "persistentvolumeclaims": "0"});
    let used = json!({"requests.storage": "6Gi", "persistentvolumeclaims": "2"});
    assert_eq!(json!(foreseen(&deployment, &name, &rules)), used);
    cluster.admin().create(deployment).await;
    cluster.admin().sees(&format!("-n {name} quota all"), json!({"status": {"used": used}})).await;
}
