//! The faults around keeping unknown fields.

use serde_json::Value;

use super::{
    Code, Hurts, Version,
    fault::{Faults, Kind, safely},
    walk::{self, Node, PRESERVE, Place, get, is_set, take},
};
use crate::domain::{manifest::text, values::severity::Severity};

const BREAKS_KUBECTL: Kind = Kind {
    code: Code::PreserveBreaksKubectl,
    severity: Severity::High,
    hurts: Hurts::Everyone,
    versions: "1.16, 1.17, 1.18 before 1.18.13, 1.19 before 1.19.5",
    effect: "The API server then publishes an array without items, and kubectl explain and \
             kubectl apply fail for every kind in the cluster (\"array should have exactly one \
             sub-item\").",
    repair: safely("move it inside items"),
};

const DROPS_DATA: Kind = Kind {
    code: Code::PreserveDropsData,
    hurts: Hurts::Users,
    versions: "1.23.0 to 1.23.2",
    effect: "The API server silently drops the unknown fields of the items.",
    repair: Some(super::Repair {
        action: "move it inside items, after which those fields are stored",
        changes_stored_data: true,
    }),
    ..BREAKS_KUBECTL
};

pub fn mend(node: &mut Node, place: &Place, version: Version, faults: &mut Faults) {
    if !is_set(node, PRESERVE) || get(node, "type") != "array" {
        return;
    }
    let kind = match version {
        _ if version.minor < 18 || version.is_in(18, 0..=12) || version.is_in(19, 0..=4) => {
            &BREAKS_KUBECTL
        }
        _ if version.is_in(23, 0..=2) => &DROPS_DATA,
        _ => return,
    };
    faults.add(kind, &place.path, &format!("is an array with {PRESERVE} beside items"));
    take(node, PRESERVE);
    let mut item = node.get_mut("items").and_then(Value::as_object_mut);
    while let Some(inner) = item.take() {
        if get(inner, "type") == "array" {
            item = inner.get_mut("items").and_then(Value::as_object_mut);
        } else if holds_fields(inner) {
            inner.insert(PRESERVE.into(), true.into());
        }
    }
}

/// Has a v1 schema store what `spec.preserveUnknownFields` did. Pruning starts again at every field
/// that is specified.
pub fn keep_everything(spec: &mut Value) {
    spec.as_object_mut().and_then(|spec| take(spec, "preserveUnknownFields"));
    for (path, schema) in walk::roots(spec) {
        let metadata = format!("{path}.properties.metadata");
        walk::visit(schema, path, &mut |node, place| {
            if holds_fields(node)
                && place.path != metadata
                && !get(node, "additionalProperties").is_object()
            {
                // `additionalProperties: true` keeps the keys but empties the maps under them.
                node.retain(|key, value| key != "additionalProperties" || *value != true);
                node.insert(PRESERVE.into(), true.into());
            }
        });
    }
}

fn holds_fields(node: &Node) -> bool {
    matches!(text(get(node, "type")), "object" | "") && !is_set(node, "x-kubernetes-int-or-string")
}
