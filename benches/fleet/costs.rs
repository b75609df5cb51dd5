//! What each native policy and each watch of Leasehold's costs an API server, by that server's own
//! metrics. It has no target.

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, PostParams};
use leasehold::cluster::kinds;
use serde_json::{Value, json};

use crate::{
    bare::Bare,
    pods::{self, NAMESPACE},
    site::Site,
    stage::{Plane, Stage, settle},
};

const BUNDLES: usize = 40;
const PODS: usize = 150;
/// The API server takes up a changed policy within a second.
const TAKING_EFFECT: Duration = Duration::from_secs(2);

pub async fn measure(stage: &Stage) {
    let site = Site::start(stage, "costs", 1).await;
    let bare = pods::make_room(stage, &site).await;
    of_watches(stage, &site, &bare).await;
    of_policies(stage, &bare).await;
}

/// The sum of a metric's series, by the value of one label.
fn by_label(plane: &Plane, metric: &str, label: &str) -> BTreeMap<String, f64> {
    let (start, key) = (format!("{metric}{{"), format!("{label}=\""));
    let mut sums = BTreeMap::new();
    for line in plane.metrics().lines().filter(|line| line.starts_with(&start)) {
        let (_, rest) = line.split_once(&key).unwrap();
        let (value, _) = rest.split_once('"').unwrap();
        let amount: f64 = line.rsplit(' ').next().unwrap().parse().unwrap();
        *sums.entry(value.into()).or_default() += amount;
    }
    sums
}

async fn write_bundles(bare: &Bare, stem: &str) {
    for number in 0..BUNDLES {
        bare.write_in_turn(&bare.objects(&format!("{stem}-{number}"))).await;
    }
}

/// Both servers have the controllers' watches, so the difference is Leasehold's.
async fn of_watches(stage: &Stage, site: &Site, bare: &Bare) {
    let sent = |metric: &str| {
        let mut more = by_label(&stage.plane, metric, "resource");
        for (resource, amount) in by_label(&bare.plane, metric, "resource") {
            *more.entry(resource).or_default() -= amount;
        }
        more
    };
    let metrics = ["apiserver_watch_events_total", "apiserver_watch_events_sizes_sum"];
    let before = metrics.map(sent);
    site.grant(&site.ask("watched", BUNDLES, 1).await).await;
    write_bundles(bare, "watched").await;
    settle().await;
    let after = metrics.map(sent);
    for resource in after[0].keys() {
        let [events, bytes] = [0, 1].map(|metric| {
            let earlier = before[metric].get(resource).unwrap_or(&0.0);
            (after[metric][resource] - earlier) / BUNDLES as f64
        });
        if events >= 0.5 {
            println!("Watching {resource}: {events:.1} events and {bytes:.0} bytes a namespace");
        }
    }
}

/// Each policy is alone on the bare server while it is measured.
async fn of_policies(stage: &Stage, bare: &Bare) {
    let client = &stage.plane.client;
    let bindings = client.list(kinds::POLICY_BINDING, "").await.unwrap();
    time_admission(bare, "No policy", "none").await;
    for (number, policy) in client.list(kinds::POLICY, "").await.unwrap().iter().enumerate() {
        let name = policy["metadata"]["name"].as_str().unwrap();
        let own = bindings.iter().filter(|binding| binding["spec"]["policyName"] == name);
        let mut objects: Vec<_> = [policy].into_iter().chain(own).map(copy_of).collect();
        time_policy(bare, &objects, name, &format!("policy-{number}")).await;
        if name.ends_with("pod-security-baseline") {
            objects[0]["spec"]["validations"] = json!([{"expression": "true"}]);
            time_policy(bare, &objects, "The same, checking nothing", "emptied").await;
        }
    }
}

/// `objects` are a policy and its bindings.
async fn time_policy(bare: &Bare, objects: &[Value], title: &str, stem: &str) {
    let mut made = Vec::new();
    for object in objects {
        made.push(bare.plane.client.create(object).await.unwrap());
    }
    tokio::time::sleep(TAKING_EFFECT).await;
    time_admission(bare, title, stem).await;
    for mut object in made {
        object["metadata"]["resourceVersion"].take();
        bare.plane.client.delete(&object).await.unwrap();
    }
}

fn copy_of(object: &Value) -> Value {
    let metadata = json!({"name": object["metadata"]["name"]});
    let Value::Object(mut copy) = object.clone() else { panic!("{object} is no object") };
    copy.remove("status");
    copy.insert("metadata".into(), metadata);
    copy.into()
}

async fn time_admission(bare: &Bare, title: &str, stem: &str) {
    let milliseconds = || {
        let metric = "apiserver_admission_controller_admission_duration_seconds_sum";
        by_label(&bare.plane, metric, "name")["ValidatingAdmissionPolicy"] * 1e3
    };
    let start = milliseconds();
    write_bundles(bare, stem).await;
    let after_bundles = milliseconds();
    let pods = Api::namespaced(bare.plane.user("owner-0").await, NAMESPACE);
    let pod: Pod = serde_json::from_value(pods::pod()).unwrap();
    for _ in 0..PODS {
        pods.create(&PostParams::default(), &pod).await.unwrap();
    }
    let per_bundle = (after_bundles - start) / BUNDLES as f64;
    let per_pod = (milliseconds() - after_bundles) / PODS as f64;
    println!("{title}: {per_bundle:.2} ms a namespace, {per_pod:.2} ms a pod");
}
