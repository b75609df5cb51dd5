//! `leasehold explain` finds the denials in any text.

use leasehold::domain::denials::read::{MOST_BYTES, MOST_CAUSES, explain};
use serde_json::{Value, json};

use crate::support::{assert_has, assert_includes, program::leasehold, shortcuts::includes};

const CASES: [&str; 2] = [
    include_str!("../fixtures/denials/cases.jsonl"),
    include_str!("../fixtures/denials/wordings.jsonl"),
];
const REFUSAL: &str = r#"pods is forbidden: User "kim" cannot list resource "pods" in API group "" in the namespace "web""#;

/// The cases that are misread once `change` is made to their text.
fn misread(change: impl Fn(&str) -> String) -> Vec<String> {
    let cases = CASES
        .iter()
        .flat_map(|file| file.lines())
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let check = |case: Value| {
        let found = json!(explain(&change(case["text"].as_str().unwrap())).denials);
        (!includes(&found, &case["denials"])).then(|| format!("{}: {found}", case["id"]))
    };
    cases.filter_map(check).collect()
}

#[test]
fn every_case_is_read_however_it_was_saved_or_logged_again() {
    assert_eq!(misread(str::to_owned), [""; 0]);
    assert_eq!(misread(|text| format!("\u{feff}{}", text.replace('\n', " \r\n"))), [""; 0]);
    assert_eq!(
        misread(|text| json!({"log": json!({"msg": text}).to_string()}).to_string()),
        [""; 0]
    );
}

#[test]
fn a_terminal_may_wrap_a_message_anywhere() {
    let quota = r#"pods "a" is forbidden: exceeded quota: base, requested: limits.cpu=2,pods=1, used: limits.cpu=1500m,pods=3, limited: limits.cpu=2,pods=3"#;
    let level = r#"violates PodSecurity "baseline:latest": host namespaces (hostPID=true), hostPath volumes (volume "a")"#;
    let policy = "ValidatingAdmissionPolicy 'one-owner' with binding 'all' denied request: no";
    for (message, wanted) in [
        (
            REFUSAL,
            json!({"user": "kim", "verb": "list", "group": "", "resource": "pods", "namespace": "web"}),
        ),
        (
            quota,
            json!({"quota": "base", "used": {"limits.cpu": "1500m"}, "limited": {"limits.cpu": "2", "pods": "3"}}),
        ),
        (level, json!({"level": "baseline", "checks": ["host namespaces", "hostPath volumes"]})),
        (policy, json!({"policy": "one-owner", "binding": "all"})),
    ] {
        let escaped = json!(message).to_string();
        for (text, width) in [message, &escaped]
            .into_iter()
            .flat_map(|text| (20..120).map(move |width| (text, width)))
        {
            let framed: String = text
                .as_bytes()
                .chunks(width)
                .map(|line| format!("│ {} │\n", String::from_utf8_lossy(line)))
                .collect();
            let found = json!(explain(&framed).denials);
            assert!(includes(&found, &json!([wanted])), "{framed}{found}");
        }
    }
}

#[test]
fn only_the_refusal_is_kept_of_a_log() {
    let log = r#"{"error":"admission webhook \"a.example\" denied the request: no owner","token":"hunter2"}
        secrets "db" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: hunter2 is weak"#;
    let found = json!(explain(log));
    assert_includes(
        &found["denials"],
        json!([{"reason": "no owner"}, {"policy": "p", "reason": ""}]),
    );
    assert!(!found.to_string().contains("hunter2"), "{found}");
}

#[test]
fn a_breach_of_pod_security_names_the_guardrail_that_holds_its_check() {
    for (level, checks, guardrail) in [
        ("baseline", "host namespaces (hostPID=true)", "pod-security-baseline"),
        ("restricted", "host namespaces (hostPID=true), hostPort (80)", "pod-security-baseline"),
        (
            "restricted",
            "host namespaces (hostPID=true), runAsUser=0 (pod)",
            "pod-security-restricted",
        ),
    ] {
        let found = explain(&format!(r#"violates PodSecurity "{level}:latest": {checks}"#)).denials;
        assert_eq!(found[0].cause.guardrail(), Some(guardrail), "{level}: {checks}");
    }
}

#[test]
fn causes_past_the_limit_are_counted() {
    let log: String =
        (0..MOST_CAUSES + 2).map(|number| format!("exceeded quota: q{number}\n")).collect();
    let explained = explain(&log);
    assert_eq!((explained.denials.len(), explained.left_out), (MOST_CAUSES, 2));
}

#[tokio::test]
async fn the_exit_status_tells_denials_from_a_clean_log_and_from_bad_input() {
    let denied =
        leasehold(&["explain", "-", "--output", "json"], &format!("{REFUSAL}\n{REFUSAL}\n")).await;
    assert_eq!(denied.status, Some(1));
    assert_includes(
        &serde_json::from_str(&denied.stdout).unwrap(),
        json!({"denials": [{"kind": "rbac", "count": 2}]}),
    );
    let warned = leasehold(
        &["explain", "-"],
        r#"would violate PodSecurity "restricted:latest": hostPort (a)"#,
    )
    .await
    .ok();
    assert_has(warned, "No denials.\n\nAdmitted with a warning (1)");
    leasehold(&["explain", "no-such.log"], "").await.refused("cannot read no-such.log");
    leasehold(&["explain", "-"], "\0\0\0\u{1}").await.refused("is not text");
    leasehold(&["explain", "-"], &" ".repeat(MOST_BYTES + 1)).await.refused("larger than 64 MiB");
}
