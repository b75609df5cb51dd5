//! Drops the rights for a part of an operator that is not used.

use std::collections::BTreeSet;

use super::{Report, watch};
use crate::domain::{
    rbac::{Code, Right},
    values::severity::Severity,
};

pub struct Without {
    /// Each name as it was given, with the resources or groups that it stands for.
    names: Vec<(String, Vec<String>)>,
    used: BTreeSet<usize>,
}

impl Without {
    pub fn new(names: &[String]) -> Self {
        let names =
            names.iter().map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty());
        let meant = |name: &str| {
            watch::part(name).map_or_else(|| vec![name.to_owned()], <[String]>::to_vec)
        };
        Self {
            names: names.map(|name| (name.clone(), meant(&name))).collect(),
            used: BTreeSet::new(),
        }
    }

    pub fn drops(&mut self, right: &Right) -> bool {
        if self.names.is_empty() {
            return false;
        }
        let (group, parent) = (&right.group, right.parent());
        let spellings = [
            parent.to_owned(),
            right.resource.to_string(),
            right.qualified(),
            format!("{parent}.{group}"),
            format!("*.{group}"),
            group.to_string(),
        ];
        let matching = self
            .names
            .iter()
            .enumerate()
            .filter(|(_, it)| it.1.iter().any(|name| spellings.contains(name)));
        let matching: Vec<usize> = matching.map(|(index, _)| index).collect();
        self.used.extend(&matching);
        !matching.is_empty()
    }

    /// A misspelt name would otherwise leave rights in place unseen.
    pub fn report_unused(&self, report: &mut Report) {
        for (_, (name, _)) in
            self.names.iter().enumerate().filter(|(index, _)| !self.used.contains(index))
        {
            let message = format!(
                "--without {name} matches no rule. Write a resource as roles do, such as \
                 podmonitors, jobs.batch or pods/exec, or an API group."
            );
            report.find(Code::NothingToDrop, Severity::Low, message);
        }
    }
}
