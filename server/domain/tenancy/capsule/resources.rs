//! A Tenant's quotas and limit ranges.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Conversion;
use crate::domain::quota::{
    quantity::Quantity,
    resources::{self, NAMESPACES, Resources},
};

impl Conversion<'_> {
    pub(super) fn quotas(&mut self) {
        let scope = self.source.take::<String>("resourceQuotas.scope");
        let mut caps = Resources::new();
        for path in self.source.items("resourceQuotas.items") {
            let mut is_scoped = |field: &str| self.source.has(&format!("{path}.{field}"));
            if is_scoped("scopes") || is_scoped("scopeSelector") {
                self.source.give_up(&path, "A namespace has one quota, which has no scopes.");
                continue;
            }
            let hard = format!("{path}.hard");
            for (key, amount) in
                self.source.take::<BTreeMap<String, Value>>(&hard).unwrap_or_default()
            {
                match resources::quota(json!({&key: amount})) {
                    Ok(cap) => tighten(&mut caps, cap),
                    Err(why) => self.source.note(&format!("{hard}.{key}"), why.to_string()),
                }
            }
        }
        let mut budget = Resources::new();
        if scope.as_deref() == Some("Namespace") {
            self.profile["quota"] = json!(caps);
        } else if !caps.is_empty() {
            let why = "This is the tenant's budget. Its namespaces no longer share it, so each \
                request or roll-out must name its part as a quota.";
            self.source.note("resourceQuotas", why);
            budget = caps;
        }
        if let Some(count) = self.source.take::<Quantity>("namespaceOptions.quota") {
            budget.insert(NAMESPACES.into(), count);
        }
        if !budget.is_empty() {
            self.tenant["budget"] = json!(budget);
        }
    }

    pub(super) fn limit_ranges(&mut self) {
        for range in self.source.items("limitRanges.items") {
            for path in self.source.items(&format!("{range}.limits")) {
                if self.source.take::<String>(&format!("{path}.type")).as_deref()
                    != Some("Container")
                {
                    self.source.give_up(&path, "A profile limits only containers.");
                    continue;
                }
                for (theirs, ours) in [
                    ("defaultRequest", "default_requests"),
                    ("default", "default_limits"),
                    ("max", "max_limits"),
                ] {
                    self.container_limit(&format!("{path}.{theirs}"), ours);
                }
                let least = format!("{path}.min");
                if self.source.has(&least) {
                    self.source.give_up(&least, "A profile sets no least amount.");
                }
            }
        }
    }

    fn container_limit(&mut self, path: &str, field: &str) {
        let amounts = self.source.take::<BTreeMap<String, Value>>(path).unwrap_or_default();
        for (resource, amount) in amounts {
            let path = format!("{path}.{resource}");
            match resources::compute(json!({&resource: amount})) {
                Ok(_) if !self.profile[field][&resource].is_null() => {
                    self.source.note(&path, "An earlier limit range sets this, and is kept.");
                }
                Ok(read) => self.profile[field][&resource] = json!(read.values().next()),
                Err(why) => self.source.note(&path, why.to_string()),
            }
        }
    }
}

/// Of several quotas, the lowest cap holds.
fn tighten(caps: &mut Resources, more: Resources) {
    for (key, amount) in more {
        caps.entry(key).and_modify(|cap| *cap = amount.min(*cap)).or_insert(amount);
    }
}
