//! Rendering, change sets and the passing of time.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{from_value, json};
use strum::VariantArray;

use super::*;
use crate::domain::{
    clusters::ClusterSettings,
    people::subject::Subject,
    quota::quantity::Quantity,
    tenancy::tenant::Tenant,
    values::{names::RoleName, span::Span},
};

pub fn sample() -> Spec {
    let tenant = json!({
        "name": "search", "owners": ["alice"], "members": ["group:devs"],
        "budget": {"requests.nvidia.com/gpu": 2},
    });
    let tenant = Tenant::new(from_value(tenant).unwrap()).unwrap();
    let cluster =
        from_value(json!({"group_prefix": "oidc:", "platform_namespaces": ["ingress"]})).unwrap();
    let profile = json!({"name": "small", "revision": 1, "spec": {
        "quota": {"requests.cpu": "1", "requests.memory": "2Gi", "limits.memory": "4Gi"},
        "default_requests": {"cpu": "100m", "memory": "128Mi"},
        "default_limits": {"memory": "512Mi"},
    }});
    let mut spec = Spec::observed(
        "search-dev".parse().unwrap(),
        tenant.name.clone(),
        from_value(profile).unwrap(),
    );
    spec.controls = Control::VARIANTS.iter().copied().collect();
    spec.guarding.site = "0123456789ab".into();
    spec.settle(&tenant, &cluster);
    spec
}

fn with_quota(spec: &Spec, key: &str, amount: &str) -> Spec {
    let mut spec = spec.clone();
    spec.quota.insert(key.into(), amount.parse().unwrap());
    spec
}

pub fn grant(user: &str, ends_at: Option<DateTime>) -> Grant {
    Grant {
        ends_at,
        ..Grant::new(
            Subject::user(user),
            RoleName::edit(),
            Origin::Request,
            &ClusterSettings::default(),
        )
    }
}

fn roles(spec: &Spec) -> Vec<String> {
    let bundle = render(spec);
    bundle
        .objects()
        .iter()
        .filter_map(|object| object["roleRef"]["name"].as_str().map(String::from))
        .collect()
}

#[test]
fn a_new_namespace_renders_and_reads_as_expected() {
    let bundle = render(&sample());
    let words = describe(&ChangeSet::between(&Bundle::default(), &bundle)).join("\n");
    insta::assert_snapshot!(format!("{words}\n\n{}", yaml::write_all(bundle.objects())));
}

#[test]
fn a_digest_covers_only_the_requests_own_changes() {
    let digest = |from: &Spec| {
        ChangeSet::between(&render(from), &render(&with_quota(from, "requests.cpu", "2")))
            .digest(json!({}))
    };
    let spec = sample();
    assert_eq!(digest(&spec), digest(&with_quota(&spec, "pods", "7")));
    assert_ne!(digest(&spec), digest(&with_quota(&spec, "requests.cpu", "1500m")));
}

#[test]
fn a_revision_keeps_what_an_older_renderer_stored() {
    let spec = sample();
    let mut stored = render(&spec);
    stored.0.get_mut("ResourceQuota/leasehold").unwrap()["spec"]["hard"]["secrets"] = "9".into();
    stored.0.remove("NetworkPolicy/leasehold-platform");
    let revised = stored.revised(&spec, &with_quota(&spec, "requests.cpu", "2"));
    assert_eq!(
        describe(&ChangeSet::between(&stored, &revised)),
        ["The quota for requests.cpu goes from 1 to 2."]
    );
}

#[test]
fn more_requests_bring_their_limits_along() {
    let quota = with_quota(&sample(), "requests.memory", "16Gi").effective_quota();
    assert_eq!(quota["limits.memory"].to_string(), "16Gi");
}

#[test]
fn a_duplicate_grant_is_one_binding_with_the_later_end() {
    let (mut spec, start) = (sample(), DateTime::UNIX_EPOCH);
    let [early, late] = [1, 2].map(|days| Span::days(days).after(start));
    [late, early].into_iter().for_each(|end| spec.grant(grant("carol", Some(end))));
    assert_eq!(roles(&spec), ["admin", "edit", "edit"]);
    assert_eq!(spec.next_due(start), Some(late));
    assert!(spec.pass(start, early).grants.is_empty());
    assert_eq!(spec.pass(early, late).grants.len(), 1);
    assert_eq!(roles(&spec), ["admin", "edit"]);
}

#[test]
fn a_namespace_is_reminded_then_frozen_and_never_deleted_by_its_end() {
    let (mut spec, start) = (sample(), DateTime::UNIX_EPOCH);
    spec.life.extend(Some(Span::days(5)), start);
    let (mut now, mut story) = (start, Vec::new());
    while let Some(due_at) = spec.next_due(now) {
        now = due_at;
        let due = spec.pass(due_at, now);
        story.push(((now - start).num_days(), due.remind, due.ended, due.delete));
    }
    assert_eq!(story, [(2, true, false, false), (4, true, false, false), (5, false, true, false)]);
    assert_eq!(roles(&spec), ["view", "view"]);
}

#[test]
fn names_hold_at_63_characters() {
    let mut spec = sample();
    ["a", "b"]
        .into_iter()
        .for_each(|end| spec.grant(grant(&format!("{}{end}", "x".repeat(200)), None)));
    let bundle = render(&spec);
    assert_eq!(roles(&spec).len(), 4);
    assert!(
        bundle
            .objects()
            .iter()
            .all(|object| crate::domain::values::names::dns_label(name_of(object)).is_ok())
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..ProptestConfig::default() })]

    #[test]
    fn defaults_fit_any_quota(key in "(requests|limits)\\.(cpu|memory|ephemeral-storage)", amount in "[0-9]{1,3}(m||Mi|Gi)") {
        let spec = with_quota(&sample(), &key, &amount);
        let quota = spec.effective_quota();
        let fitted = limits::fitted(&spec.profile.spec, &quota);
        for (side, defaults) in [("requests", &fitted.requests), ("limits", &fitted.limits)] {
            for (key, cap) in &quota {
                let Some(resource) = key.strip_prefix(&format!("{side}.")).filter(|name| !name.contains('/')) else { continue };
                prop_assert!(defaults[resource] > Quantity::ZERO && (cap.is_zero() || defaults[resource] <= *cap));
            }
        }
        prop_assert!(fitted.limits.iter().all(|(resource, limit)| fitted.requests[resource] <= *limit));
    }
}
