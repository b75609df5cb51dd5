//! Counts what preflight makes of a manifest against the manifest's limits.
//!
//! A name is copied into each claim and message, a limit range into each container, and a template
//! into each pod. Unchecked, 130 kB become gigabytes.

use serde_json::Value;

use super::{Checked, Traced, World, chain::POD_SPECS, edit::containers};
use crate::domain::{
    admission::Attempt,
    manifest::{ManifestError, Object, footprint, items},
    quota::usage,
};

const MIB: usize = 1 << 20;
/// Kubernetes' own limit is 253, and a name just past that is refused in the report.
const LONGEST_NAME: usize = 1000;
const MOST_CONTAINERS: usize = 200;
const MOST_CLAIMS: usize = 200;
/// Of an object that gets defaults, and is copied several times on the way.
const LARGEST_BUILT_IN: usize = 4 * MIB;
const BUILT_IN_GROUPS: [&str; 3] = ["", "apps", "batch"];
/// Of the limit ranges of a pod's namespace, times its containers.
const MOST_DEFAULTS: usize = 4 * MIB;
/// Of the Namespaces, quotas and limit ranges that all writes together are set against.
const MOST_CONSULTED: usize = 512 * MIB;
const REPORT: usize = 2 * MIB;
const REPORT_PER_OBJECT: usize = 48 << 10;

pub struct Growth {
    consulted: usize,
    reported: usize,
    largest_report: usize,
}

fn at_most(count: usize, limit: usize, what: &'static str) -> Result<(), ManifestError> {
    if count > limit { Err(ManifestError::TooMany { limit, what }) } else { Ok(()) }
}

fn fits(bytes: usize, limit: usize, what: &'static str) -> Result<(), ManifestError> {
    at_most(bytes.div_ceil(MIB), limit / MIB, what)
}

/// Whatever stands where a name should, as it would be copied.
fn check_name(name: &Value) -> Result<(), ManifestError> {
    let length = name.as_str().map_or_else(|| footprint(name), str::len);
    at_most(length, LONGEST_NAME, "characters in a name")
}

/// Before anything is made of an object, or a cluster is asked about it.
pub fn check_object(object: &Object) -> Result<(), ManifestError> {
    if BUILT_IN_GROUPS.contains(&object.group()) {
        fits(footprint(object.value()), LARGEST_BUILT_IN, "MiB of memory for one object")?;
    }
    check_name(&object.value()["apiVersion"])?;
    check_name(&object.value()["kind"])?;
    let metadata = &object.value()["metadata"];
    for key in ["name", "generateName", "namespace"] {
        check_name(&metadata[key])?;
    }
    check_pods(object.group(), object.value()).map(drop)
}

impl Growth {
    pub fn for_objects(count: usize) -> Self {
        let largest_report = (REPORT + count * REPORT_PER_OBJECT).next_multiple_of(MIB);
        Self { consulted: 0, reported: 0, largest_report }
    }

    /// Before a write is admitted, and before its pods and claims are made.
    pub fn check_write(&mut self, attempt: &Attempt, world: &World) -> Result<(), ManifestError> {
        // Merged with what exists, it may have more than the manifest gave it.
        let container_count = check_pods(attempt.group(), &attempt.object)?;
        let namespace = attempt.namespace();
        let ranges: usize = world.each(namespace, "LimitRange").map(footprint).sum();
        fits(
            ranges * container_count,
            MOST_DEFAULTS,
            "MiB of limit ranges for a pod's containers",
        )?;
        let others =
            world.each(namespace, "ResourceQuota").chain(world.get("", "Namespace", namespace));
        self.consulted += ranges + others.map(footprint).sum::<usize>();
        fits(self.consulted, MOST_CONSULTED, "MiB of quotas and limit ranges for all objects")
    }

    pub fn add_to_report(&mut self, checked: &Checked) -> Result<(), ManifestError> {
        self.reported += report_size(checked);
        fits(self.reported, self.largest_report, "MiB for its report")
    }
}

/// Returns the number of containers.
fn check_pods(group: &str, object: &Value) -> Result<usize, ManifestError> {
    if !BUILT_IN_GROUPS.contains(&group) {
        return Ok(0);
    }
    let pods = || POD_SPECS.iter().filter_map(|at| object.pointer(at));
    let container_count = pods().flat_map(containers).count();
    at_most(container_count, MOST_CONTAINERS, "containers in a pod")?;
    pods().flat_map(containers).try_for_each(|container| check_name(&container["name"]))?;
    let lasting_claims = items(&object["spec"]["volumeClaimTemplates"]).len();
    let ephemeral_claims = pods().flat_map(usage::ephemeral_claims).count();
    at_most(lasting_claims + ephemeral_claims, MOST_CLAIMS, "claims for a pod")?;
    Ok(container_count)
}

fn report_size(checked: &Checked) -> usize {
    let step = |traced: &Traced| {
        size_of::<Traced>()
            + traced.detail.len()
            + traced.patch.iter().map(footprint).sum::<usize>()
    };
    let names = checked.name.len() + checked.made_by.as_ref().map_or(0, String::len);
    let denials = checked.denials.iter().map(|denial| denial.message.len() + denial.remedy.len());
    let texts = denials.chain(checked.warnings.iter().map(String::len));
    size_of::<Checked>()
        + names
        + texts.sum::<usize>()
        + checked.trace.iter().map(step).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::run, *};
    use crate::domain::manifest::Manifest;

    fn preflight(objects: Vec<Value>) -> Result<usize, ManifestError> {
        let manifest = Manifest::from_values(objects).unwrap();
        let world = World::new(&Manifest::default(), "team").unwrap();
        run(&manifest, "team", world).map(|report| report.objects.len())
    }

    fn stateful_set(name: &str, claims: usize, containers: Vec<Value>) -> Value {
        let spec = json!({
            "volumeClaimTemplates": vec![json!({}); claims],
            "template": {"spec": {"containers": containers}},
        });
        json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name}, "spec": spec})
    }

    #[test]
    fn the_largest_workload_goes_in() {
        let containers = vec![json!({"name": "c", "image": "i"}); MOST_CONTAINERS];
        let largest = stateful_set(&"n".repeat(253), MOST_CLAIMS, containers);
        assert_eq!(preflight(vec![largest]), Ok(2 + MOST_CLAIMS));
    }

    #[test]
    fn each_way_of_growing_meets_a_limit() {
        let long = "n".repeat(LONGEST_NAME + 1);
        let empty = |count| vec![json!({}); count];
        let defaults: Value = (0..500).map(|at| (format!("example.com/r{at}"), "1")).collect();
        let range = json!({
            "apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "wide"},
            "spec": {"limits": [{"type": "Container", "default": defaults}]},
        });
        let many_sets = (0..100).map(|at| stateful_set(&format!("s{at}"), MOST_CLAIMS, empty(1)));
        for (objects, reason) in [
            (vec![stateful_set(&long, 1, empty(1))], "characters in a name"),
            (vec![stateful_set("s", 1, vec![json!({"name": long})])], "characters in a name"),
            (vec![stateful_set("s", MOST_CLAIMS + 1, empty(1))], "claims for a pod"),
            (vec![stateful_set("s", 1, empty(MOST_CONTAINERS + 1))], "containers in a pod"),
            (vec![stateful_set("s", 1, vec![json!({"ports": empty(20_000)})])], "for one object"),
            (vec![range, stateful_set("s", 1, empty(100))], "limit ranges for a pod's"),
            (many_sets.collect(), "MiB for its report"),
        ] {
            let refusal = preflight(objects).unwrap_err().to_string();
            assert!(refusal.contains(reason), "{refusal}");
        }
    }
}
