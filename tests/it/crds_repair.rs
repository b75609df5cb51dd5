//! Real API servers refuse or suffer what `crd check` finds, and take what `crd fix` writes.

use serde_json::{Value, json};

use crate::support::{
    Cluster, NEW, OLD, assert_has,
    cluster::Kubectl,
    eventually,
    manifests::{list, objects, sample, sample_names},
    program::leasehold,
    unique,
};

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

fn crd(group: &str, spec: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": format!("toys.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": "Toy", "plural": "toys"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

async fn fix(manifest: &str, version: &str) -> String {
    let ran = leasehold(&["crd", "fix", "-", "--kubernetes", version], manifest).await;
    assert!(matches!(ran.status, Some(0 | 1)), "{}", ran.stderr);
    ran.stdout
}

fn only_crds(manifest: &str) -> String {
    list(
        objects(manifest).into_iter().filter(|object| object["kind"] == "CustomResourceDefinition"),
    )
}

/// The spec that the API server would store.
async fn stored(admin: &Kubectl, plural: &str, object: &Value) -> Value {
    let path = format!(
        "/apis/{}/namespaces/default/{plural}?dryRun=All",
        object["apiVersion"].as_str().unwrap()
    );
    eventually("the CRD is served", async || {
        let ran = admin.run_with(&["create", "--raw", &path, "-f", "-"], &object.to_string()).await;
        serde_json::from_str::<Value>(&ran.stdout)
            .map(|it| it["spec"].clone())
            .map_err(|_| ran.stderr)
    })
    .await
}

/// On a cluster of its own, since the fault breaks kubectl for every other test.
async fn explain_breaks_and_is_mended(crds: &str, plural: &str, object: Value) {
    let cluster = Cluster::start(OLD).await;
    let admin = cluster.admin();
    let check =
        async |crds| leasehold(&["crd", "check", "-", "--kubernetes", OLD], crds).await.stdout;
    assert_has(check(crds).await, "preserve_breaks_kubectl");
    admin.run_with(&["create", "--validate=false", "-f", "-"], crds).await.ok();
    eventually("kubectl explain breaks", async || {
        let ran = admin.run("explain pods").await;
        ran.stderr
            .contains("array should have exactly one sub-item")
            .then_some(())
            .ok_or(ran.stderr)
    })
    .await;
    assert_eq!(stored(&admin, plural, &object).await, object["spec"]);

    let repaired = fix(crds, OLD).await;
    assert!(!check(&repaired).await.contains("preserve_breaks_kubectl"));
    admin.run_with(&["replace", "--validate=false", "-f", "-"], &repaired).await.ok();
    eventually("kubectl explain works", async || {
        let ran = admin.run("explain pods").await;
        ran.stdout.contains("KIND:").then_some(()).ok_or(ran.stderr)
    })
    .await;
    assert_eq!(stored(&admin, plural, &object).await, object["spec"]);
}

#[tokio::test]
async fn an_array_that_preserves_fields_breaks_kubectl_on_1_18_until_it_is_repaired() {
    let sidecars = json!({"type": "array", "items": {"type": "object"}, PRESERVE: true});
    let crd = crd("toy.example", json!({"type": "object", "properties": {"sidecars": sidecars}}));
    let spec = json!({"sidecars": [{"name": "a", "deep": {"er": [1, {"x": true}]}}]});
    let toy = json!({"apiVersion": "toy.example/v1", "kind": "Toy", "metadata": {"name": "a"}, "spec": spec});
    explain_breaks_and_is_mended(&crd.to_string(), "toys", toy).await;
}

#[tokio::test]
#[ignore = "reads LEASEHOLD_SAMPLES"]
async fn milvus_breaks_kubectl_on_1_18_until_it_is_repaired() {
    let volumes = json!([{"name": "a", "emptyDir": {"medium": "Memory"}}]);
    let components =
        json!({"volumes": volumes, "imageUpdateMode": "all", "targetPortType": "string"});
    let spec = json!({"mode": "standalone", "components": components});
    let milvus = json!({"apiVersion": "milvus.io/v1beta1", "kind": "Milvus", "metadata": {"name": "a"}, "spec": spec});
    explain_breaks_and_is_mended(&only_crds(&sample("milvus.yaml.gz")), "milvuses", milvus).await;
}

#[tokio::test]
async fn what_the_api_server_refuses_is_found_and_repaired() {
    let admin = Cluster::shared(NEW).await.admin();
    let port = json!({"type": "object", "properties": {"protocol": {"type": "string"}}});
    let create =
        async |crd: &str| admin.run_with(&["create", "--dry-run=server", "-f", "-"], crd).await;
    for (spec, reason) in [
        (json!({"properties": {"a": {"items": {}}}}), "type: Required value"),
        (json!({"type": "array"}), "items: Required value"),
        (json!({"anyOf": [{"type": "integer"}, {"type": "string"}]}), "type: Required value"),
        (
            json!({"oneOf": [{"type": "boolean"}, {"type": "string"}]}),
            "must be empty to be structural",
        ),
        (json!({"$ref": "#/definitions/a"}), "$ref is not supported"),
        (
            json!({"type": "array", "items": {"type": "string"}, "uniqueItems": true}),
            "uniqueItems cannot be set",
        ),
        (
            json!({"type": "object", "properties": {"a": {"type": "string"}}, "additionalProperties": false}),
            "mutual exclusive",
        ),
        (json!({"type": "object", PRESERVE: false}), "must be true or undefined"),
        (
            json!({"type": "object", "x-kubernetes-embedded-resource": true}),
            "must not be empty if x-kubernetes-embedded",
        ),
        (json!({"type": "string", "readOnly": true}), "unknown field"),
        (
            json!({"type": "array", "items": port, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["protocol"]}),
            "must have a default or be a required property",
        ),
    ] {
        let crd = crd("refused.example", spec).to_string();
        create(&crd).await.refused(reason);
        assert_eq!(
            leasehold(&["crd", "check", "-", "--kubernetes", NEW], &crd).await.status,
            Some(1),
            "{crd}"
        );
        create(&leasehold(&["crd", "fix", "-", "--kubernetes", NEW], &crd).await.ok()).await.ok();
    }
}

#[tokio::test]
async fn a_v1beta1_crd_stores_the_same_as_v1() {
    let (old, new) = (Cluster::shared(OLD).await.admin(), Cluster::shared(NEW).await.admin());
    let group = format!("{}.example", unique("beta"));
    let fields = json!({"known": {"type": "object"}, "list": {"items": {"type": "object"}}, "map": {"additionalProperties": true}});
    let mut beta = crd(&group, Value::Null);
    beta["apiVersion"] = "apiextensions.k8s.io/v1beta1".into();
    beta["spec"] = json!({
        "group": group, "version": "v1", "scope": "Namespaced",
        "names": {"kind": "Toy", "plural": "toys"}, "subresources": {"status": {}},
        "additionalPrinterColumns": [{"name": "Age", "type": "date", "JSONPath": ".metadata.creationTimestamp"}],
        "validation": {"openAPIV3Schema": {"properties": {"spec": {"properties": fields}, "metadata": {"description": "a"}}}},
    });
    let spec = json!({"unknown": {"a": 1}, "known": {"b": {"c": 2}}, "list": [{"d": 3}], "map": {"e": {"f": 4}}});
    let toy = json!({"apiVersion": format!("{group}/v1"), "kind": "Toy", "metadata": {"name": "a"}, "spec": spec});
    old.apply(&beta.to_string()).await.ok();
    new.apply(&beta.to_string()).await.refused("no matches for kind");
    new.apply(&fix(&beta.to_string(), NEW).await).await.ok();
    assert_eq!(
        [stored(&old, "toys", &toy).await, stored(&new, "toys", &toy).await],
        [spec.clone(), spec]
    );
}

#[tokio::test]
#[ignore = "reads LEASEHOLD_SAMPLES"]
async fn every_public_crd_is_taken_once_repaired() {
    for name in sample_names() {
        let manifest = sample(&name);
        for version in
            [NEW, OLD].into_iter().filter(|_| manifest.contains("kind: CustomResourceDefinition"))
        {
            let repaired = fix(&only_crds(&manifest), version).await;
            let admin = Cluster::shared(version).await.admin();
            let ran = admin.run_with(&["create", "--dry-run=server", "-f", "-"], &repaired).await;
            assert_eq!(ran.status, Some(0), "{name} on {version}: {}", ran.stderr);
        }
    }
}
