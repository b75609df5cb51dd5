//! Takes write access out of the bindings that Leasehold did not make, and puts it back.
//!
//! A binding keeps its own subjects in an annotation meanwhile, so nothing is lost if Leasehold
//! goes away.

use serde_json::{Value, json};

use super::plan::Others;
use crate::cluster::{Client, Fault, kinds};

const SUSPENDED: &str = "leasehold.dev/suspended-subjects";

/// Whether a binding may give anyone more than `view`.
pub fn may_write(binding: &Value) -> bool {
    let views = binding["roleRef"]["kind"] == "ClusterRole" && binding["roleRef"]["name"] == "view";
    !views && binding["subjects"].as_array().is_some_and(|subjects| !subjects.is_empty())
}

fn is(live: &Value, wanted: &Value) -> bool {
    ["/metadata/name", "/roleRef", "/subjects"]
        .iter()
        .all(|part| live.pointer(part) == wanted.pointer(part))
}

/// Its subjects, those that are set aside included.
fn all_subjects(binding: &Value) -> Vec<Value> {
    let kept = binding["metadata"]["annotations"][SUSPENDED]
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok());
    let mut subjects: Vec<Value> = kept.unwrap_or_default();
    let present = binding["subjects"].as_array().into_iter().flatten();
    let added: Vec<_> = present.filter(|subject| !subjects.contains(subject)).cloned().collect();
    subjects.extend(added);
    subjects
}

pub async fn handle_others(client: &Client, namespace: &str, others: &Others) -> Result<(), Fault> {
    if *others == Others::Leave {
        return Ok(());
    }
    for binding in client.list(kinds::ROLE_BINDING, namespace).await? {
        let subjects = json!(all_subjects(&binding));
        let (subjects, kept) = match others {
            Others::Suspend(spared)
                if may_write(&binding) && !spared.iter().any(|it| is(&binding, it)) =>
            {
                (Value::Null, subjects.to_string().into())
            }
            Others::Restore if binding["metadata"]["annotations"][SUSPENDED].is_string() => {
                (subjects, Value::Null)
            }
            _ => continue,
        };
        client
            .merge(
                &binding,
                json!({"metadata": {"annotations": {SUSPENDED: kept}}, "subjects": subjects}),
            )
            .await?;
    }
    Ok(())
}
