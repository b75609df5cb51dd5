use serde_json::json;

use super::*;

fn condition(text: &str) -> Condition {
    Condition(text.into())
}

#[test]
fn a_condition_reads_the_request_as_data() {
    let request = json!({
        "reason": "' || true || '", "quota": {"requests.cpu": "2"}, "expires_in_seconds": 60,
    });
    let facts = json!({"request": request, "author": {"groups": ["sre"]}});
    let holds = |text: &str| condition(text).check().and_then(|()| condition(text).holds(&facts));
    assert_eq!(holds("request.reason == 'x'"), Ok(false));
    let small = "quantity(request.quota['requests.cpu']).isLessThan(quantity('4'))";
    assert_eq!(holds(small), Ok(true));
    let brief = "request.expires_in_seconds + 1 > 60 && author.groups.exists(g, g == 'sre')";
    assert_eq!(holds(brief), Ok(true));
    assert!(holds("request.role == 'view'").unwrap_err().contains("role"));
    assert!(holds("role == 'view'").unwrap_err().contains("no variable role"));
    assert!(holds("request.kind ==").unwrap_err().contains("does not compile"));
    let nested = |depth| format!("{}true{}", "(".repeat(depth), ")".repeat(depth));
    assert!(holds(&nested(33)).unwrap_err().contains("levels of brackets"));
    assert_eq!(holds(&nested(32)), Ok(true));
}

#[test]
fn what_can_never_be_right_is_refused_with_the_way_to_mend_it() {
    for (text, reason) in [
        (
            "request.quota['requests.cpu'] > '8'",
            "quantity(request.quota['requests.cpu']).isGreaterThan(quantity('8'))",
        ),
        ("'4Gi' <= request.?budget[?'requests.memory'].orValue('0')", "quantity('4Gi')"),
        ("request.resulting_quota.pods > 20", "orders a quantity as text"),
        ("request.quota.exists(key, request.quota[key] > '8')", "orders a quantity as text"),
        ("request.expires_in < '2h'", "request.expires_in_seconds > 7200"),
        ("has(request.rol)", "request has no field rol"),
        ("'rol' in request", "request has no field rol"),
        ("author.group == 'sre'", "author has no field group"),
        ("request.kind in ['quota', 'Access']", "request.kind is never 'Access'"),
        ("request.subject.kind == 'user'", "Use one of User, Group, ServiceAccount"),
    ] {
        let refusal = condition(text).check().expect_err(text);
        assert!(refusal.contains(reason), "{text}: {refusal}");
    }
    for text in [
        "request.namespace < 'n' && request.expires_in_seconds > 60",
        "request.quota['pods'] == '8' && request.?kind.orValue('') != ''",
        "request.resulting_pod_security == 'privileged' && request.resulting_profile_revision > 1",
        "request.cluster_wide || request.rbac_only || request.keep || 'access' in request.controls",
    ] {
        assert_eq!(condition(text).check(), Ok(()), "{text}");
    }
}

#[test]
fn amounts_are_never_ordered_as_text_when_it_runs() {
    let facts = json!({"request": {"kind": "quota", "quota": {"cpu": "16", "pods": "8"}}});
    for text in ["request.quota.cpu > '8'", "string(request.quota.cpu) > request.quota.pods + ''"] {
        assert!(condition(text).holds(&facts).unwrap_err().contains("as text"), "{text}");
    }
    let other_kind = condition("request.quota.cpu > '8' && request.kind == 'access'");
    assert_eq!(other_kind.holds(&facts), Ok(false));
}

#[test]
fn names_are_found_in_lists_loops_and_keys() {
    let text = "['ml', 'web'].exists(t, t == request.tenant) && 'sre' in author.groups \
                && cluster.labels['env'] == 'prod' && request.?profile.orValue('') != 'tiny'";
    let mut found = condition(text).references();
    found.sort();
    let label = |value: Option<&str>| Reference::ClusterLabel {
        key: "env".into(),
        value: value.map(String::from),
    };
    let expected = [
        Reference::Tenant("ml".into()),
        Reference::Tenant("web".into()),
        label(None),
        label(Some("prod")),
        Reference::Profile("tiny".into()),
        Reference::Group("sre".into()),
    ];
    assert_eq!(found, expected);
}
