//! What else an operator needs, besides a value in its watch setting, before it keeps to some
//! namespaces.

use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use super::Setting;

/// The most entries in each list of a recipe that a caller gives.
const MOST_STEPS: usize = 20;
const LONGEST_VALUE: usize = 1000;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Recipe {
    /// Further settings that take the same namespaces.
    pub also: Vec<Setting>,
    /// Each flag is written once for every namespace, and takes no commas.
    pub repeat: bool,
    pub remove: Vec<Argument>,
    pub set: Vec<Argument>,
}

/// A setting as it is typed: `--switch`, `--flag=value` or `VARIABLE=value`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Argument {
    setting: Setting,
    value: Option<String>,
}

impl Recipe {
    /// Why it cannot go with `setting`, and the option at fault.
    pub fn check(&self, setting: Option<&Setting>) -> Result<(), (&'static str, String)> {
        let lists = [
            ("watch_also", self.also.len()),
            ("watch_remove", self.remove.len()),
            ("watch_set", self.set.len()),
        ];
        if let Some((option, _)) = lists.iter().find(|(_, count)| *count > MOST_STEPS) {
            return Err((option, format!("Name at most {MOST_STEPS}.")));
        }
        let is_used = self.repeat || lists.iter().any(|(_, count)| *count > 0);
        if is_used && setting.is_none() {
            return Err(("watch", "Name the watch setting that the others go with.".into()));
        }
        let mut settings = setting.into_iter().chain(&self.also);
        match settings.find(|it| self.repeat && matches!(it, Setting::Variable(_))) {
            Some(variable) => {
                Err(("watch_repeat", format!("Only a flag can be repeated, and not {variable}.")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn follow(&self, container: &mut Value) {
        self.remove.iter().for_each(|argument| argument.remove(container));
        self.set.iter().for_each(|argument| argument.set(container));
    }

    /// Takes out the switches that would keep the operator to a namespace.
    pub(super) fn switch_off(&self, container: &mut Value) {
        let switches = self.set.iter().filter(|argument| argument.value.is_none());
        switches.for_each(|switch| switch.remove(container));
    }
}

impl Argument {
    fn set(&self, container: &mut Value) {
        match &self.value {
            Some(value) => self.setting.set(container, value),
            None => self.setting.switch_on(container),
        }
    }

    /// The word after a switch is not its value, so that stays.
    fn remove(&self, container: &mut Value) {
        match self.value {
            Some(_) => self.setting.remove(container),
            None => self.setting.remove_switch(container),
        };
    }
}

impl FromStr for Argument {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (name, value) = text.split_once('=').map_or((text, None), |it| (it.0, Some(it.1)));
        if value.is_some_and(|it| it.len() > LONGEST_VALUE || it.contains(char::is_control)) {
            return Err(format!("A value is one line of at most {LONGEST_VALUE} bytes."));
        }
        let setting =
            name.parse().map_err(|_| "Write --switch, --flag=value or VARIABLE=value.")?;
        Ok(Self { setting, value: value.map(str::to_owned) })
    }
}

impl std::fmt::Display for Argument {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.value {
            Some(value) => write!(out, "{}={value}", self.setting),
            None => write!(out, "{}", self.setting),
        }
    }
}

impl TryFrom<String> for Argument {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
