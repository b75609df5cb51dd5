use serde_json::{Value, json};

use super::{walk::PRESERVE, *};

fn crd(field: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": field}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": KIND, "metadata": {"name": "toys.toy.example"},
        "spec": {
            "group": "toy.example", "scope": "Cluster", "names": {"kind": "Toy", "plural": "toys"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn codes(objects: &[Value], version: &str) -> Vec<Code> {
    let faults =
        check(&Manifest::from_values(objects.to_vec()).unwrap(), version.parse().unwrap()).unwrap();
    faults.iter().map(|fault| fault.code).collect()
}

fn fixed(crd: Value, version: &str, descriptions: Descriptions) -> Fixed {
    fix(Manifest::from_values([crd]).unwrap(), version.parse().unwrap(), descriptions).unwrap()
}

fn repaired_field(field: Value, version: &str) -> Value {
    let Fixed { manifest, remaining, .. } = fixed(crd(field), version, Descriptions::Keep);
    assert_eq!(remaining, []);
    manifest.objects[0].value()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
        ["spec"]
        .clone()
}

#[test]
fn preserving_beside_items_hurts_only_some_versions() {
    let beside = json!({"type": "array", "items": {"type": "array", "items": {"type": "object"}}, PRESERVE: true});
    for (versions, expected) in [
        (
            &["1.16.15", "1.17", "1.18", "v1.18.12-eks-1", "1.19.4"][..],
            &[Code::PreserveBreaksKubectl][..],
        ),
        (&["1.23", "1.23.2"], &[Code::PreserveDropsData]),
        (&["1.18.13", "1.19.5", "1.20", "1.23.3", "1.34+"], &[]),
    ] {
        versions.iter().for_each(|version| {
            assert_eq!(codes(&[crd(beside.clone())], version), expected, "{version}")
        });
    }
    let inside = json!({"type": "array", "items": {"type": "array", "items": {"type": "object", PRESERVE: true}}});
    assert_eq!(repaired_field(beside.clone(), "1.18.8"), inside);
    assert_eq!(repaired_field(beside.clone(), "1.34"), beside);
}

#[test]
fn fields_and_defaults_that_look_like_keywords_are_left_alone() {
    let default = json!({"type": "array", PRESERVE: true, "$ref": "a"});
    let field = json!({"type": "object", PRESERVE: true, "default": default, "properties": {"$ref": {"type": "string"}, "items": {"type": "string"}}});
    assert_eq!(codes(&[crd(field)], "1.18.8"), []);
}

#[test]
fn features_are_removed_only_before_they_work() {
    let field = json!({"type": "object", "x-kubernetes-validations": [{"rule": "true", "messageExpression": "'a'"}]});
    assert_eq!(repaired_field(field.clone(), "1.24"), json!({"type": "object"}));
    assert_eq!(
        repaired_field(field.clone(), "1.25")["x-kubernetes-validations"],
        json!([{"rule": "true"}])
    );
    assert_eq!(codes(&[crd(field)], "1.27"), []);
}

#[test]
fn a_fault_has_the_path_of_the_original() {
    let mut beta = crd(Value::Null);
    beta["apiVersion"] = "apiextensions.k8s.io/v1beta1".into();
    let validation = json!({"openAPIV3Schema": {"type": "object", "properties": {"a": {}}}});
    let older = json!({"versions": null, "version": "v1", "validation": validation});
    json_patch::merge(&mut beta["spec"], &older);
    let Fixed { repaired, remaining, .. } = fixed(beta, "1.22", Descriptions::Keep);
    let paths: Vec<_> = repaired.iter().map(|fault| (fault.code, fault.path.as_str())).collect();
    assert_eq!(
        paths,
        [
            (Code::NotStructural, "spec.validation.openAPIV3Schema.properties.a"),
            (Code::V1beta1Removed, "apiVersion")
        ]
    );
    assert_eq!(remaining, []);
}

#[test]
fn a_large_crd_loses_its_descriptions_only_on_request() {
    let large = crd(json!({"type": "object", "description": "<".repeat(44_000)}));
    assert_eq!(
        fixed(large.clone(), "1.34", Descriptions::Keep).remaining[0].code,
        Code::TooLargeToApply
    );
    assert_eq!(fixed(large, "1.34", Descriptions::DropIfTooLarge).remaining, []);
}

#[test]
fn a_conversion_webhook_needs_its_service_and_port() {
    let mut converted = crd(json!({"type": "object"}));
    let client = json!({"service": {"namespace": "ops", "name": "hook"}});
    converted["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": {"clientConfig": client, "conversionReviewVersions": ["v1"]}});
    let service = |port: u16| json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "hook"}, "spec": {"ports": [{"port": port}]}});
    assert_eq!(codes(&[converted.clone()], "1.34"), [Code::ConversionPointsNowhere]);
    assert_eq!(codes(&[converted.clone(), service(80)], "1.34"), [Code::ConversionPointsNowhere]);
    assert_eq!(codes(&[converted, service(443)], "1.34"), []);
}

#[test]
fn a_version_is_one_of_kubernetes() {
    for (typed, cause) in [
        ("1.9", "1.16 or later"),
        ("latest", "such as 1.34"),
        ("1.2.3.4", "such as 1.34"),
        ("2.0", "such as"),
    ] {
        assert!(typed.parse::<Version>().unwrap_err().contains(cause), "{typed}");
    }
}
