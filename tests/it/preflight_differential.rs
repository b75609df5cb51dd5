//! Preflight gives the verdicts that real API servers give, on seeded random objects.

use leasehold::domain::{
    admission::{
        Identity,
        preflight::{self, World},
    },
    manifest::Manifest,
};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::support::{
    NEW, OLD, Site, at,
    guardrails::{DryRuns, WORKLOADS, as_kind, service},
    workloads,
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
    let mut container = json!({"name": name, "image": "registry.example.com/app:1", "securityContext": context});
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
    let mut object =
        workloads::deployment(namespace, "made", *[0, 1, 1, 2, 3, 10, 11].choose(random).unwrap(), json!({}));
    let template = &mut object["spec"]["template"];
    let containers: Vec<_> =
        ["a", "b"][..random.random_range(1..=2)].iter().map(|name| container(random, name)).collect();
    template["spec"] = json!({"containers": containers, "securityContext": {"runAsNonRoot": true}});
    if version == OLD {
        template["metadata"]["annotations"] = json!({"seccomp.security.alpha.kubernetes.io/pod": "runtime/default"});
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
        let rules = Manifest::read(site.alice.get(&format!("{}/rules", at(&name))).await.text.as_bytes()).unwrap();
        for _ in 0..OBJECTS / 2 {
            let (object, mut world) = (generated(&mut random, &name, version), World::new(&rules, &name).unwrap());
            (world.user, world.complete, world.pod_security) = (Identity::new("alice", []), true, version == NEW);
            let ours = preflight::run(&Manifest::from_values([object.clone()]).unwrap(), &name, world)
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
    assert!((OBJECTS / 4..OBJECTS * 3 / 4).contains(&admitted), "{admitted} admitted: the objects are too alike");
}

#[tokio::test]
async fn on_the_newest_version() {
    verdicts_agree(NEW).await;
}

#[tokio::test]
async fn on_the_oldest_version() {
    verdicts_agree(OLD).await;
}
