//! How large a manifest may become as it is read.

use serde_json::Value;

use super::{MOST_ALIASED, MOST_BYTES, MOST_NODES};

const MIB: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    /// Keys, values, lists and maps, with every alias expanded.
    pub nodes: usize,
    /// Those of them that aliases repeat.
    pub aliased: usize,
    /// Of keys and values, with every alias expanded. It is a whole number of MiB.
    pub text_bytes: usize,
}

impl Bounds {
    /// For the commands, which spend the memory of whoever runs them.
    pub const FILE: Self =
        Self { nodes: MOST_NODES, aliased: MOST_ALIASED, text_bytes: MOST_BYTES };
    /// For an admin's upload of an operator, which the server takes one at a time.
    pub const OPERATOR: Self = Self { nodes: 700_000, ..Self::FILE };

    /// For whatever else the server is sent. A call's memory is reserved by the length of its
    /// body, so a short text must not stand for much.
    pub fn of_call(length: usize) -> Self {
        Self {
            nodes: 120_000,
            aliased: (5000 + length).min(100_000),
            text_bytes: (64 * length).next_multiple_of(MIB).clamp(MIB, 8 * MIB),
        }
    }
}

/// About how many bytes of memory a value takes. A map counts with the spare room that it has once
/// anything is put in it.
pub(crate) fn footprint(value: &Value) -> usize {
    const VALUE: usize = size_of::<Value>();
    const KEY: usize = 64;
    const MAP: usize = 300;

    let own = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(footprint).sum(),
        Value::Object(map) => {
            MAP + map.iter().map(|(key, value)| KEY + key.len() + footprint(value)).sum::<usize>()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    };
    VALUE + own
}

#[cfg(test)]
mod tests {
    use crate::domain::manifest::Manifest;

    #[test]
    fn the_longest_file_to_apply_may_share_a_quota_by_an_alias() {
        let quota = "&quota {requests.cpu: 2, requests.memory: 4Gi, limits.cpu: 4, pods: 20}";
        let item = |at| {
            let quota = if at == 0 { quota } else { "*quota" };
            format!(
                "- {{apiVersion: leasehold.dev/v1, kind: Namespace, metadata: {{name: n{at}}}, \
                 spec: {{tenant: search, cluster: main, profile: small, quota: {quota}}}}}\n"
            )
        };
        let file = format!("kind: List\nitems:\n{}", (0..2000).map(item).collect::<String>());
        let objects = Manifest::read_sent(file.as_bytes()).unwrap().objects;
        assert_eq!(objects[1999].value()["spec"]["quota"]["pods"], 20);
    }
}
