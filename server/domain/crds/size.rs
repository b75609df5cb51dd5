//! Client-side apply copies the whole CRD into an annotation, and annotations are limited.

use super::{
    Code, Hurts,
    fault::{Faults, Kind, safely},
    walk,
};
use crate::domain::{
    manifest::{Object, text},
    values::severity::Severity,
};

const MOST_ANNOTATION_BYTES: usize = 256 << 10;
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

const TOO_LARGE: Kind = Kind {
    code: Code::TooLargeToApply,
    severity: Severity::Medium,
    hurts: Hurts::Installer,
    versions: "all",
    effect: "Client-side kubectl apply fails on its last-applied annotation. Use kubectl apply \
             --server-side, or repair with --drop-descriptions.",
    repair: None,
};

/// The size of the annotations after a client-side apply, if that is over the limit.
fn excess(crd: &Object) -> Option<String> {
    let json = crd.value().to_string();
    // Go writes each of these as a six-byte escape.
    let copy = json.len() + 5 * json.matches(['<', '>', '&']).count() + 1;
    let annotations = &crd.value()["metadata"]["annotations"];
    let others =
        annotations.as_object().into_iter().flatten().filter(|(key, _)| *key != LAST_APPLIED);
    let others: usize = others.map(|(key, value)| key.len() + text(value).len()).sum();
    let old_copy = annotations.get(LAST_APPLIED).map_or(0, |old| old.to_string().len());
    let size = copy - old_copy + LAST_APPLIED.len() + others;
    (size > MOST_ANNOTATION_BYTES).then(|| {
        format!("takes {} KiB as an annotation, over the limit of 256 KiB", size.div_ceil(1024))
    })
}

pub fn check(crd: &Object, faults: &mut Faults) {
    if let Some(what) = excess(crd) {
        faults.add(&TOO_LARGE, "metadata.annotations", &what);
    }
}

pub fn shrink(crd: &mut Object, faults: &mut Faults) {
    let Some(what) = excess(crd) else { return };
    for (path, schema) in walk::roots(&mut crd.fields_mut()["spec"]) {
        walk::visit(schema, path, &mut |node, _| drop(walk::take(node, "description")));
    }
    let kind = Kind {
        effect: "Client-side kubectl apply fails.",
        repair: safely("drop its descriptions"),
        ..TOO_LARGE
    };
    faults.add(&kind, "metadata.annotations", &what);
}
