//! Batches of audit events, as API servers and log shippers send them.

use chrono::Utc;
use leasehold::domain::{
    DateTime,
    denials::{
        Record,
        audit::{Batch, Receipt},
    },
};
use serde_json::{Value, json};

use crate::{
    denials::{holds_nul, message},
    dice::Dice,
    harness::{fuzz, replay},
};

const USERS: &str = "alice system:serviceaccount:team:builder system:serviceaccount: \
    system:serviceaccount:kube-system:replicaset-controller system:node:a \
    system:serviceaccount:kube-system:job-controller";
const NAMES: &str = "web web-5d9c7b8f6d-x2x9q web-5d9c7b8f6d- db-0 nightly-28391040-abcde - é-é-é";
const TIMES: &str =
    "2026-01-01T00:00:00.000001Z 0000-01-01T00:00:00+23:59 9999-12-31T23:59:60Z soon";

fn word(dice: &mut Dice, choices: &'static str) -> String {
    let word = dice.word(choices).to_owned();
    dice.now_and_then_damaged(word)
}

fn event(dice: &mut Dice) -> Value {
    let failure = json!([{
        "message": message(dice), "policy": word(dice, NAMES), "binding": word(dice, NAMES),
        "validationActions": [dice.word("Audit Warn Deny")],
    }]);
    let mut event = json!({
        "auditID": dice.digits(),
        "verb": word(dice, "create get list patch impersonate"),
        "requestURI": word(dice, "/api/v1/pods /metrics /apis/apps/v1?dryRun=All /?dryRun="),
        "user": {
            "username": word(dice, USERS),
            "extra": {"authentication.kubernetes.io/pod-name": [word(dice, NAMES)]},
        },
        "objectRef": {
            "resource": word(dice, "pods secrets deployments jobs persistentvolumeclaims"),
            "apiGroup": word(dice, "apps batch"),
            "namespace": word(dice, "team"),
            "name": word(dice, NAMES),
        },
        "responseStatus": {
            "code": dice.pick(&[201, 400, 403, 403, 422, 500]),
            "message": message(dice),
        },
        "annotations": {
            "authorization.k8s.io/decision": dice.word("allow allow forbid"),
            "pod-security.kubernetes.io/audit-violations": message(dice),
            "validation.policy.admission.k8s.io/validation_failure": failure.to_string(),
        },
        "requestReceivedTimestamp": word(dice, TIMES),
    });
    if dice.one_in(4) {
        let fields = Vec::from_iter(event.as_object().unwrap().keys().cloned());
        event[dice.pick(&fields)] = dice.pick(&[json!(null), json!(-1), json!([[]]), json!({})]);
    }
    event
}

fn line(dice: &mut Dice) -> String {
    let line = match dice.below(8) {
        0 => json!({"kind": "EventList", "items": dice.several(3, event)}).to_string(),
        1 => json!({"log": event(dice).to_string()}).to_string(),
        2 => json!({"message": {"items": [event(dice)]}}).to_string(),
        3 => format!("{:#}", event(dice)),
        4 if dice.one_in(10) => dice.word(r#"[ {"log": {"items":["#).repeat(20_000),
        _ => event(dice).to_string(),
    };
    dice.now_and_then_damaged(line)
}

fn batch(dice: &mut Dice) -> String {
    let mut lines = dice.several(2, line);
    lines.push(line(dice));
    lines.join(dice.pick(&["\n", "\r\n"]))
}

fn read(batch: &str) -> Receipt {
    let mut receipt = Receipt::default();
    let read = Batch::read(batch.as_bytes(), Utc::now(), &mut receipt);
    for sighting in read.tally(DateTime::UNIX_EPOCH, &mut receipt, |_| true) {
        let stored = serde_json::to_value(Record::begin(&sighting, None)).unwrap();
        assert!(!holds_nul(&stored), "Postgres cannot store {stored}");
    }
    receipt
}

#[test]
fn any_batch_is_read() {
    fuzz(400, batch, |batch| {
        let receipt = read(batch);
        assert!(receipt.counted <= receipt.events, "{receipt:?}");
    });
}

/// Bare events at the start of a batch are read by one parser, and every other line by its own.
#[test]
fn a_batch_is_read_the_same_after_a_space() {
    fuzz(400, batch, |batch| {
        let batch = batch.trim_start_matches('\u{feff}');
        let [bare, indented] = [batch, &format!(" {batch}")].map(|batch| json!(read(batch)));
        assert_eq!(bare, indented);
    });
}

#[test]
fn a_batch_keeps_a_bounded_number_of_different_refusals() {
    let refusal = |user: u32| {
        let status = json!({"code": 403});
        let user = json!({"username": format!("user-{user}")});
        json!({"auditID": "a", "verb": "get", "user": user, "responseStatus": status}).to_string()
    };
    replay([Vec::from_iter((0..10_005).map(refusal)).join("\n")], |batch| {
        let receipt = read(batch);
        assert_eq!((receipt.counted, receipt.rejected), (10_000, 5));
        assert!(receipt.errors[0].message.contains("at most 10000 different refusals"));
    });
}
