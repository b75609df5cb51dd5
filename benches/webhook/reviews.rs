//! Reviews of pods, Deployments and Services, of which some break a rule.

use leasehold::domain::{
    admission::{Attempt, Identity, preflight::with_api_defaults},
    manifest::Catalog,
};
use serde_json::{Value, json};

pub const NAMESPACE: &str = "team-0";

fn container(index: usize) -> Value {
    let env: Vec<_> = (0..6)
        .map(|at| json!({"name": format!("SETTING_{at}"), "value": "a value of the usual length"}))
        .collect();
    json!({
        "name": format!("app-{index}"), "image": "registry.example.com/team/app:1.4.2", "env": env, "ports": [{"containerPort": 8080}],
        "resources": {"limits": {"cpu": "500m", "memory": "512Mi"}}, "readinessProbe": {"httpGet": {"port": 8080}},
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
    })
}

fn object(index: usize) -> Value {
    let metadata = json!({"name": format!("app-{index}"), "namespace": NAMESPACE, "labels": {"app": "app", "team": "search"}});
    let mut spec = json!({"containers": (0..=index % 3).map(container).collect::<Vec<_>>(), "volumes": [{"name": "scratch"}]});
    let (at, fault) = match index % 17 {
        0 => ("/containers/0", json!({"securityContext": {"privileged": true}})),
        1 => ("/containers/0", json!({"image": "nginx"})),
        2 => ("/containers/0", json!({"resources": null})),
        3 => ("", json!({"hostPID": true})),
        4 => ("/volumes/0", json!({"hostPath": {"path": "/"}})),
        _ => ("", json!({})),
    };
    json_patch::merge(spec.pointer_mut(at).unwrap(), &fault);
    let (version, kind, spec) = match index % 10 {
        0 => (
            "v1",
            "Service",
            json!({"type": if index.is_multiple_of(30) { "NodePort" } else { "ClusterIP" }, "ports": [{"port": 80}]}),
        ),
        1..=3 => (
            "apps/v1",
            "Deployment",
            json!({"template": {"metadata": {"labels": metadata["labels"]}, "spec": spec}}),
        ),
        _ => ("v1", "Pod", spec),
    };
    json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
}

pub fn all() -> Vec<Vec<u8>> {
    let review = |index: usize| {
        let Attempt { mut request, object, .. } = Attempt::write(
            with_api_defaults(object(index)),
            Value::Null,
            &Identity::tenant(),
            &Catalog::default(),
        );
        (request["uid"], request["object"]) = (index.to_string().into(), object);
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
            .to_string()
            .into_bytes()
    };
    (0..200).map(review).collect()
}
