use serde_json::json;

use super::*;

fn imported(text: &str, options: &Options) -> Import {
    import(&Manifest::read(text.as_bytes()).unwrap(), options).unwrap()
}

fn tenant(spec: &str) -> String {
    format!("apiVersion: {VERSION}\nkind: Tenant\nmetadata: {{name: wind}}\nspec: {spec}\n")
}

fn fields(import: &Import) -> Vec<&str> {
    import.gaps.iter().map(|(_, gap)| gap.field.as_str()).collect()
}

#[test]
fn each_field_is_either_carried_over_or_listed() {
    let import = imported(include_str!("sample.yaml"), &Options::default());
    let [tenant, profile] = &import.tenants[0].objects[..] else { panic!("two objects") };
    assert_eq!(
        tenant["spec"],
        json!({"owners": ["alice"], "members": ["group:solar-devs"], "budget": {"namespaces": "3"}})
    );
    let profile = &profile["spec"];
    assert_eq!(
        profile["quota"],
        json!({"pods": "10", "requests.cpu": "2", "requests.memory": "8Gi"})
    );
    assert_eq!(profile["pod_security"], "restricted");
    assert_eq!(profile["guardrail_params"]["storage-classes"], json!({"classes": ["fast"]}));
    assert_eq!(profile["grants"][2], json!({"subject": "group:support", "role": "view"}));
    assert_eq!(import.tenants[0].namespaces, ["solar-dev", "solar-prod"]);
    assert_eq!(
        fields(&import),
        [
            "spec.owners.1",
            "spec.owners.2",
            "spec.resourceQuotas.items.2",
            "spec.limitRanges.items.0.limits.0.min",
            "spec.limitRanges.items.0.limits.1",
            "spec.preventDeletion",
            "spec.storageClasses.allowedRegex",
        ]
    );
}

#[test]
fn a_field_of_a_later_capsule_is_listed() {
    let spec = "{owners: [{kind: User, name: a}], deviceClasses: {allowed: [gpu]}}";
    assert_eq!(
        fields(&imported(&tenant(spec), &Options::default())),
        ["spec.deviceClasses.allowed"]
    );
}

#[test]
fn nobody_gains_a_role() {
    let spec =
        "{owners: [{kind: User, name: 'oidc:a', clusterRoles: [view]}, {kind: User, name: b}]}";
    let mut options = Options { user_prefix: "oidc:".into(), ..Options::default() };
    let unowned = imported(&tenant(spec), &options);
    assert!(unowned.tenants.is_empty() && unowned.gaps[0].1.why.contains("--owner"));

    options.owner = Some("root".parse().unwrap());
    let import = imported(&tenant(spec), &options);
    let objects = &import.tenants[0].objects;
    assert_eq!(objects[0]["spec"], json!({"owners": ["root"]}));
    assert_eq!(objects[1]["spec"]["grants"], json!([{"subject": "a", "role": "view"}]));
    assert_eq!(import.gaps[1].1.why, "b is left out. Its name lacks the user prefix oidc:.");
}

#[test]
fn a_quota_for_the_whole_tenant_becomes_its_budget() {
    let spec = "{owners: [{kind: User, name: a}], resourceQuotas: {items: [{hard: {pods: 9}}]}}";
    let import = imported(&tenant(spec), &Options::default());
    assert_eq!(import.tenants[0].objects[0]["spec"]["budget"], json!({"pods": "9"}));
    assert_eq!(fields(&import), ["spec.resourceQuotas"]);
}
