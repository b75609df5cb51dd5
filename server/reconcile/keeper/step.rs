//! Decides what to do about one object, from what it should be and what it is.

use serde_json::Value;

use crate::domain::{
    bundles::{covers, kind_of},
    values::labels,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Leave,
    /// An approved change has yet to reach it.
    Change,
    /// It is missing, or lacks something that it was given.
    Repair,
}

/// `changed` says that the cluster may hold an earlier revision of it.
pub fn plan(wanted: &Value, live: Option<&Value>, changed: bool) -> Step {
    if changed && !live.is_some_and(|live| has_digest_of(live, wanted)) {
        return Step::Change;
    }
    let intact = live.is_some_and(|live| covers(live, wanted));
    if intact || runs_once(wanted) { Step::Leave } else { Step::Repair }
}

/// Whether only deleting `live` can make room for `wanted`.
pub fn needs_replacing(wanted: &Value, live: &Value) -> bool {
    // A binding's role cannot be changed.
    let rebinds = live["roleRef"] != wanted["roleRef"];
    // Apply would leave the rule in place, and the cluster would go on filling the role by it.
    let aggregates = live["aggregationRule"].is_object() && wanted["aggregationRule"].is_null();
    // Nor can a Job's pod be changed.
    rebinds || aggregates || kind_of(wanted) == "Job"
}

fn has_digest_of(live: &Value, wanted: &Value) -> bool {
    let digest = &wanted["metadata"]["annotations"][labels::DIGEST];
    digest.is_string() && live["metadata"]["annotations"][labels::DIGEST] == *digest
}

/// Putting one back would run it again.
fn runs_once(object: &Value) -> bool {
    matches!(kind_of(object), "Job" | "Pod")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(kind: &str, digest: &str, size: i32) -> Value {
        let metadata = json!({"annotations": {labels::DIGEST: digest}});
        json!({"kind": kind, "metadata": metadata, "spec": {"size": size}})
    }

    #[test]
    fn a_change_that_was_written_is_not_written_again_but_is_repaired() {
        let wanted = object("Deployment", "new", 1);
        assert_eq!(plan(&wanted, Some(&object("Deployment", "old", 1)), true), Step::Change);
        assert_eq!(plan(&wanted, None, true), Step::Change);
        assert_eq!(plan(&wanted, Some(&wanted), true), Step::Leave);
        assert_eq!(plan(&wanted, Some(&object("Deployment", "new", 0)), true), Step::Repair);
        assert_eq!(plan(&wanted, None, false), Step::Repair);
    }

    #[test]
    fn a_job_that_has_run_and_gone_is_not_put_back() {
        assert_eq!(plan(&object("Job", "new", 1), None, false), Step::Leave);
        assert_eq!(plan(&object("Job", "new", 1), None, true), Step::Change);
    }
}
