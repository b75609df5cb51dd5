//! Reads a Warning Event: a controller's word of a refusal, or of a pod that was admitted and does
//! not run.

use serde_json::Value;

use super::{
    Cause, LONGEST_MESSAGE, LONGEST_NAME, LONGEST_REASON, Origin, Outcome, Report, Workload, read,
    workload,
};
use crate::domain::{DateTime, bundles::namespace_of, clipped};

/// The kinds whose own controllers make pods, or what makes pods.
const MAKERS: [&str; 7] = [
    "CronJob",
    "DaemonSet",
    "Deployment",
    "Job",
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
];

pub struct Told {
    pub report: Report,
    /// How often the Event has happened in all.
    pub count: i32,
    pub first: DateTime,
    pub last: DateTime,
}

pub fn read(event: &Value, now: DateTime) -> Option<Told> {
    let text = |value: &Value| clipped(value.as_str().unwrap_or_default(), LONGEST_MESSAGE);
    let (message, reason) = (text(&event["message"]), text(&event["reason"]));
    let message = message.trim_start_matches("(combined from similar events): ");
    let about = Workload::new(
        &text(&event["involvedObject"]["kind"]),
        &text(&event["involvedObject"]["name"]),
    );
    let (mut secret, made) = (about.kind() == "Secret", MAKERS.contains(&about.kind()));
    let (outcome, cause) = match read::first(message) {
        Some(found) => {
            secret |= found.object.is_some_and(|(resource, _)| workload::is_secret(&resource));
            (found.outcome, found.cause)
        }
        None if matches!(&*reason, "FailedCreate" | "ReplicaSetCreateError")
            && !message.contains("already exists") =>
        {
            (Outcome::Refused, Cause::Unknown { text: clipped(message, LONGEST_REASON) })
        }
        None => (Outcome::NotRunning, not_running(about.kind(), &reason, message)?),
    };
    let origin = if made || (outcome == Outcome::NotRunning && about.kind() == "Pod") {
        Origin::owned_by(about)
    } else {
        Origin { workload: Some(about), ..Origin::default() }
    };
    let report = Report::new(outcome, cause, message, Some(namespace_of(event).into()), origin);
    let time =
        |times: &[&Value]| times.iter().find_map(|time| time.as_str()?.parse::<DateTime>().ok());
    let last =
        time(&[&event["series"]["lastObservedTime"], &event["lastTimestamp"], &event["eventTime"]]);
    let last = last.unwrap_or(now).clamp(DateTime::UNIX_EPOCH, now);
    let first = time(&[&event["firstTimestamp"], &event["eventTime"]]).unwrap_or(last);
    let count = event["series"]["count"].as_i64().or(event["count"].as_i64()).unwrap_or(1);
    Some(Told {
        report: if secret { report.about_a_secret() } else { report },
        count: count.clamp(1, i32::MAX.into()) as i32,
        first: first.clamp(DateTime::UNIX_EPOCH, last),
        last,
    })
}

fn not_running(kind: &str, reason: &str, message: &str) -> Option<Cause> {
    match (kind, reason) {
        ("Pod", "FailedScheduling") if message.to_lowercase().contains("persistentvolumeclaim") => {
            Some(Cause::UnboundClaim)
        }
        ("Pod", "FailedScheduling") if !message.starts_with("skip schedule") => {
            Some(Cause::Unschedulable)
        }
        ("Pod", "Failed" | "InspectFailed" | "ErrImageNeverPull") => {
            let (_, rest) =
                message.split_once("image \"").or_else(|| message.split_once("image tag \""))?;
            Some(Cause::ImagePull { image: clipped(rest.split('"').next()?, LONGEST_NAME) })
        }
        ("PersistentVolumeClaim", "ProvisioningFailed") => Some(Cause::UnboundClaim),
        _ => None,
    }
}
