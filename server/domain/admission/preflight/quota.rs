//! Sets a write, or all the pods of a workload, against the quota that is left.

use serde_json::{Value, json};

use super::{Checked, World, edit::containers, expand::Batch};
use crate::domain::{
    admission::Attempt,
    bundles, listed,
    manifest::{items, text},
    quota::{
        quantity::Quantity,
        resources::{self, Resources, amount},
        usage::{self, amounts},
    },
};

/// What the whole file asks of Leasehold's quota, whether or not each object is admitted.
#[derive(Default)]
pub struct Demand {
    totals: Resources,
    /// The largest of any one roll-out.
    surges: Resources,
    limits: Resources,
}

impl Demand {
    fn note(&mut self, key: &str, more: Quantity, surge: Quantity, [used, limit]: [Quantity; 2]) {
        let total = self.totals.entry(key.into()).or_insert(used);
        *total = total.plus(more);
        self.surges.insert(key.into(), surge.max(amount(&self.surges, key)));
        self.limits.insert(key.into(), limit);
    }

    /// The amounts that would hold it all, where the present ones do not.
    pub fn unmet(&self) -> Resources {
        let peaks = self
            .totals
            .iter()
            .map(|(key, total)| (key.clone(), total.plus(amount(&self.surges, key))));
        peaks.filter(|(key, peak)| *peak > amount(&self.limits, key)).collect()
    }
}

/// A quota with scopes counts only the pods that are in all of them.
fn counts(quota: &Value, attempt: &Attempt) -> bool {
    let spec = &attempt.object["spec"];
    let best_effort = || {
        let sides = containers(spec)
            .flat_map(|it| ["requests", "limits"].map(|side| amounts(&it["resources"][side])));
        sides.flatten().all(|(resource, amount)| {
            amount.is_zero() || !["cpu", "memory"].contains(&resource.as_str())
        })
    };
    let within = |scope: &Value| {
        let class = &spec["priorityClassName"];
        attempt.is("pods")
            && match (scope.as_str().unwrap_or(text(&scope["scopeName"])), text(&scope["operator"]))
            {
                ("Terminating", _) => !spec["activeDeadlineSeconds"].is_null(),
                ("NotTerminating", _) => spec["activeDeadlineSeconds"].is_null(),
                ("BestEffort", _) => best_effort(),
                ("NotBestEffort", _) => !best_effort(),
                ("PriorityClass", "In") => items(&scope["values"]).contains(class),
                ("PriorityClass", "NotIn") => !items(&scope["values"]).contains(class),
                ("PriorityClass", operator) => class.is_null() == (operator == "DoesNotExist"),
                _ => false,
            }
    };
    items(&quota["spec"]["scopes"])
        .iter()
        .chain(items(&quota["spec"]["scopeSelector"]["matchExpressions"]))
        .all(within)
}

/// A quota that names both `cpu` and `requests.cpu` enforces each, and so the lower.
fn by_canonical_key(map: &Value) -> Resources {
    let mut all = Resources::new();
    for (key, amount) in amounts(map) {
        all.entry(resources::canonical(&key))
            .and_modify(|other| *other = amount.min(*other))
            .or_insert(amount);
    }
    all
}

/// Charges the world's quotas if the write is admitted.
pub fn check(attempt: &Attempt, batch: Option<&Batch>, world: &mut World, checked: &mut Checked) {
    let usage = |object| usage::of(object, attempt.group(), attempt.resource());
    let (before, replaced) = match batch.and_then(|batch| batch.replaces.as_ref()) {
        Some((pod, count)) => (usage(pod), *count),
        None => (usage(&attempt.old), 1),
    };
    let (each, mut charged) = (usage(&attempt.object), Vec::new());
    for mut quota in world
        .all(attempt.namespace(), "ResourceQuota")
        .into_iter()
        .filter(|quota| counts(quota, attempt))
    {
        let [hard, mut used] =
            [&quota["spec"]["hard"], &quota["status"]["used"]].map(by_canonical_key);
        let name = text(&quota["metadata"]["name"]);
        if attempt.is("pods") && attempt.creates() {
            require_amounts(&attempt.object["spec"], name, &hard, checked);
        }
        for (key, limit) in hard.iter().filter(|(key, _)| each.contains_key(*key)) {
            let (one, freed, now) =
                (each[key], amount(&before, key).times(replaced), amount(&used, key));
            let (wanted, others) = (one.times(checked.count), now.minus(freed));
            let (total, surge) = (others.plus(wanted), batch.map_or(0, |batch| batch.surge));
            let peak = total.plus(one.times(surge));
            let remedy = format!("Ask for less, or request a quota of {key}={peak}.");
            if total > *limit && wanted > freed {
                let fit = batch
                    .and(limit.minus(others).holds(one))
                    .map(|fit| format!("; {fit} of {} fit", checked.count));
                let (more, fit) = (wanted.minus(freed), fit.unwrap_or_default());
                checked.refuse(
                    format!(
                        "exceeded quota: {name}, requested: {key}={more}, used: {key}={now}, \
                         limited: {key}={limit}{fit}"
                    ),
                    remedy,
                );
            } else if peak > *limit && peak > total {
                let what = format!(
                    "a roll-out's surge of {surge} needs {key}={peak}, and the limit is {limit}"
                );
                match batch.is_some_and(|batch| batch.rolls) {
                    true => drop(checked.refuse(
                        format!("exceeded quota: {name}, {what}"),
                        format!("Lower maxSurge, or request a quota of {key}={peak}."),
                    )),
                    false => {
                        checked.warn(format!("The replicas' {key} fits quota {name}, but {what}."))
                    }
                }
            } else {
                checked.pass(format!("{key}: {} of {limit}.", total.beside(*limit)));
            }
            if name == bundles::NAME {
                world.demand.note(key, wanted.minus(freed), one.times(surge), [now, *limit]);
            }
            used.insert(key.clone(), total);
        }
        quota["status"] = json!({"used": used});
        charged.push(quota);
    }
    if checked.allowed && batch.is_none_or(|batch| batch.stored) {
        charged.into_iter().for_each(|quota| world.store(quota));
    }
}

/// A quota on CPU or memory refuses a container that does not say how much it takes.
fn require_amounts(spec: &Value, quota: &str, hard: &Resources, checked: &mut Checked) {
    for (side, resource) in hard
        .keys()
        .filter_map(|key| key.split_once('.'))
        .filter(|(_, name)| ["cpu", "memory"].contains(name))
    {
        let silent = containers(spec)
            .filter(|it| it["resources"][side][resource].is_null() && spec["resources"].is_null());
        let names = listed(silent.map(|container| text(&container["name"])));
        if !names.is_empty() {
            let message =
                format!("failed quota: {quota}: must specify {side}.{resource} for: {names}");
            checked.refuse(message, format!("Set resources.{side}.{resource} on each container."));
        }
    }
}
