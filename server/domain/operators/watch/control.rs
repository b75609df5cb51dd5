//! Finds the setting that limits a workload's watch: from an option, from `known.yaml`, or from its
//! containers.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Recipe, Setting, Takes, WatchOption,
    known::{Known, Way},
    setting::{namespaces_of, runs_script},
};
use crate::domain::manifest::{items, text};

/// Words that make a setting about namespaces something other than a list of them.
const OTHER_MEANINGS: [&str; 15] = [
    "all", "selector", "label", "ignore", "exclude", "deny", "regex", "only", "current", "own",
    "enable", "not", "leader", "election", "lock",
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
    pub recipe: Recipe,
    pub origin: Origin,
}

impl Control {
    /// All that take the namespaces.
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        [&self.setting].into_iter().chain(&self.recipe.also)
    }

    /// A known operator's variable may mean more than its watch, so the proxy can serve that
    /// operator only where it is installed for the whole cluster already.
    pub fn must_stay(&self) -> bool {
        matches!((&self.origin, &self.setting), (Origin::Known(_), Setting::Variable(_)))
    }
}

/// `served` holds the other namespaces in which the manifest lets the workload watch. The error
/// completes "It cannot be limited: …".
pub fn find(
    pod: &Value,
    option: Option<(&WatchOption, &Recipe)>,
    granted: usize,
    served: &BTreeSet<&str>,
) -> Result<Vec<Control>, String> {
    let containers = || {
        items(&pod["containers"]).iter().enumerate().filter(|(_, container)| container.is_object())
    };
    let mut controls = Vec::new();
    if let Some((option, recipe)) = option
        && let Some(container) = chosen(pod, option)
    {
        controls.push(Control {
            container,
            setting: option.setting.clone(),
            takes: option.takes,
            recipe: recipe.clone(),
            origin: Origin::Option,
        });
    } else {
        for (index, container) in containers() {
            let Some(known) = Known::of(container) else { continue };
            let Way { setting, takes, recipe } = known.way(container)?;
            let origin = Origin::Known(known);
            controls.push(Control { container: index, setting, takes, recipe, origin });
        }
    }
    if controls.is_empty() {
        controls.extend(containers().flat_map(|(index, it)| shown(index, it, granted, served)));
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

fn shown(index: usize, container: &Value, granted: usize, served: &BTreeSet<&str>) -> Vec<Control> {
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
        let preset = namespaces_of(value).any(|namespace| served.contains(namespace));
        let about = joined.contains("namespace") && (watches || lists || preset) && !other;
        if about && seen.len() < MOST_SHOWN && seen.insert(name) {
            let plural = joined.contains("namespaces");
            // One namespace alone is right whether or not the setting takes a list.
            let takes = if plural || granted > 1 { Takes::List } else { Takes::One };
            controls.push(Control {
                container: index,
                setting,
                takes,
                recipe: Recipe::default(),
                origin: Origin::Shown { plural },
            });
        }
    }
    controls
}
