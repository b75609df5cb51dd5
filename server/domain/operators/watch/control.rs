//! Finds the setting that limits a workload's watch: from an option, from `known.yaml`, or from its
//! containers.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Setting, Takes, WatchOption, known::Known, setting::runs_script};
use crate::domain::manifest::{items, text};

/// Words that make a setting about namespaces something other than a list of them.
const OTHER_MEANINGS: [&str; 12] = [
    "all", "selector", "label", "ignore", "exclude", "deny", "regex", "only", "current", "own",
    "enable", "not",
];
/// Operators have one such setting, or a flag and the variable that fills it.
const MOST_SHOWN: usize = 8;

pub enum Origin {
    Option,
    Known(&'static Known),
    /// Read from the manifest. A name in the singular does not say whether it takes a list.
    Shown {
        plural: bool,
    },
}

pub struct Control {
    pub container: usize,
    pub setting: Setting,
    pub takes: Takes,
    pub origin: Origin,
}

impl Control {
    /// A known operator's variable may mean more than its watch, so the proxy can serve that
    /// operator only where it is installed for the whole cluster already.
    pub fn must_stay(&self) -> bool {
        matches!((&self.origin, &self.setting), (Origin::Known(_), Setting::Variable(_)))
    }
}

/// The error completes "It cannot be limited: …".
pub fn find(
    pod: &Value,
    option: Option<&WatchOption>,
    granted: usize,
) -> Result<Vec<Control>, String> {
    let containers = || {
        items(&pod["containers"]).iter().enumerate().filter(|(_, container)| container.is_object())
    };
    let mut controls = Vec::new();
    if let Some((option, container)) =
        option.and_then(|option| Some((option, chosen(pod, option)?)))
    {
        controls.push(Control {
            container,
            setting: option.setting.clone(),
            takes: option.takes,
            origin: Origin::Option,
        });
    } else if let Some((container, known)) =
        containers().find_map(|(index, it)| Some((index, Known::of(it)?)))
    {
        let setting = known.setting(&pod["containers"][container])?.clone();
        controls.push(Control {
            container,
            setting,
            takes: known.takes,
            origin: Origin::Known(known),
        });
    } else {
        controls
            .extend(containers().flat_map(|(index, container)| shown(index, container, granted)));
    }
    let unreachable = |it: &&Control| {
        matches!(it.setting, Setting::Flag(_)) && runs_script(&pod["containers"][it.container])
    };
    match controls.iter().find(unreachable) {
        Some(control) => Err(format!(
            "it starts through a shell script, to which you must add {}",
            control.setting
        )),
        None if controls.is_empty() => Err("no flag or variable is known that does so (if it has \
                                            one, name that with --watch)"
            .into()),
        None => Ok(controls),
    }
}

fn chosen(pod: &Value, option: &WatchOption) -> Option<usize> {
    let containers = items(&pod["containers"]);
    let position = |fits: &dyn Fn(&str) -> bool| {
        containers.iter().position(|it| it.is_object() && fits(text(&it["name"])))
    };
    match &option.container {
        Some(wanted) => position(&|name| name == wanted),
        None => position(&|name| name == "manager")
            .or_else(|| position(&|name| !name.ends_with("rbac-proxy"))),
    }
}

fn shown(index: usize, container: &Value, granted: usize) -> Vec<Control> {
    let (mut controls, mut seen) = (Vec::new(), BTreeSet::new());
    for (setting, value) in Setting::all_in(container) {
        let name = setting.name().to_lowercase();
        let joined = name.replace(['-', '_', '.'], "");
        let other = name.split(['-', '_', '.']).any(|word| OTHER_MEANINGS.contains(&word))
            || joined.contains("allnamespaces")
            || matches!(value, "true" | "false");
        let watches = joined.contains("watch")
            && ["namespace", "namespaces", "towatch"].iter().any(|end| joined.ends_with(end));
        let lists = joined == "namespaces" || joined.ends_with("targetnamespaces");
        let about = joined.contains("namespace") && (watches || lists) && !other;
        if about && seen.len() < MOST_SHOWN && seen.insert(name) {
            let plural = joined.contains("namespaces");
            // One namespace alone is right whether or not the setting takes a list.
            let takes = if plural || granted > 1 { Takes::List } else { Takes::One };
            controls.push(Control {
                container: index,
                setting,
                takes,
                origin: Origin::Shown { plural },
            });
        }
    }
    controls
}
