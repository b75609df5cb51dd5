//! A tenant's own policy may repeat a connection while that lasts. This takes the repetition out.

use serde_json::Value;

use crate::domain::{
    manifest::{items, text},
    values::labels,
};

/// The spec of `policy` without what repeats `ended`, which is Leasehold's policy of a connection.
/// None where it repeats nothing.
pub fn without_repeats(policy: &Value, ended: &Value) -> Option<Value> {
    let (direction, side) =
        if ended["spec"]["ingress"].is_array() { ("ingress", "from") } else { ("egress", "to") };
    let opened = &ended["spec"][direction][0];
    let peer = text(&opened[side][0]["namespaceSelector"]["matchLabels"][labels::NAME]);
    let is_opened = |port: &Value| items(&opened["ports"]).iter().any(|it| it["port"] == *port);

    let mut spec = policy["spec"].clone();
    spec.get_mut(direction)?.as_array_mut()?.retain_mut(|rule| {
        let has_a_port = items(&rule["ports"]).iter().any(|entry| is_opened(&entry["port"]));
        let peers = rule.get_mut(side).and_then(Value::as_array_mut);
        let Some(peers) = peers.filter(|peers| has_a_port && !peers.is_empty()) else {
            return true;
        };
        peers.retain_mut(|entry| names_others_than(entry, peer));
        // A rule with no peers would be open to all.
        !peers.is_empty()
    });
    (spec != policy["spec"]).then_some(spec)
}

/// Takes `namespace` out of a peer, and says whether anything is left of it.
fn names_others_than(entry: &mut Value, namespace: &str) -> bool {
    let Some(selector) = entry.get_mut("namespaceSelector") else { return true };
    if selector["matchLabels"][labels::NAME] == namespace {
        return false;
    }
    let expressions = selector.get_mut("matchExpressions").and_then(Value::as_array_mut);
    for expression in expressions.into_iter().flatten() {
        let lists_names = expression["key"] == labels::NAME && expression["operator"] == "In";
        if lists_names && let Some(names) = expression["values"].as_array_mut() {
            names.retain(|name| name != namespace);
            if names.is_empty() {
                return false;
            }
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_names_the_peer_on_its_ports_goes_and_no_rule_is_left_open() {
        let named = json!({"namespaceSelector": {"matchLabels": {labels::NAME: "peer"}}});
        let among = |names: &[&str]| {
            let expression = json!({"key": labels::NAME, "operator": "In", "values": names});
            json!({"namespaceSelector": {"matchExpressions": [expression]}})
        };
        let rule = |from: Value, port: u16| json!({"from": from, "ports": [{"port": port}]});
        let policy = |rules: Value| json!({"spec": {"ingress": rules}});
        let ended = policy(json!([rule(json!([named]), 80)]));

        let others = policy(json!([rule(json!([named]), 81), {"ports": [{"port": 80}]}]));
        assert_eq!(without_repeats(&others, &ended), None);
        let repeats = policy(json!([
            rule(json!([named, among(&["peer"])]), 80),
            rule(json!([among(&["peer", "ingress"]), {"podSelector": {}}]), 80),
        ]));
        let left = rule(json!([among(&["ingress"]), {"podSelector": {}}]), 80);
        assert_eq!(without_repeats(&repeats, &ended), Some(json!({"ingress": [left]})));
    }
}
