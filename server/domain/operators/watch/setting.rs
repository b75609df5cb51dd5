//! Reads and writes one flag or variable of a container.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::domain::manifest::{items, text};

/// Written with its dashes if it is a flag.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Setting {
    Flag(String),
    Variable(String),
}

/// What a setting's value may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Takes {
    /// The granted namespaces and the operator's own, with commas.
    #[default]
    List,
    One,
    /// The operator's own namespace.
    Own,
}

/// The command and then the arguments.
pub fn words(container: &Value) -> impl Iterator<Item = &str> {
    items(&container["command"]).iter().chain(items(&container["args"])).map(text)
}

/// Whether the container gives a shell its script with `-c` or the like of `-ec`, which an added
/// argument would not reach.
pub fn runs_script(container: &Value) -> bool {
    let mut words = words(container);
    let shell = words.next().and_then(|program| program.rsplit('/').next());
    let is_inline = |word: &str| {
        word.strip_prefix('-').is_some_and(|letters| {
            letters.contains('c') && letters.chars().all(|it| "ceilouvx".contains(it))
        })
    };
    matches!(shell, Some("sh" | "bash" | "ash" | "dash")) && words.any(is_inline)
}

/// The names in a setting's value, which a chart may have put in quotes.
pub fn namespaces_of(value: &str) -> impl Iterator<Item = &str> {
    value.split([',', ' ', '"', '\'']).filter(|name| !name.is_empty())
}

impl Setting {
    /// The container's settings, each with its value where the manifest spells that out.
    pub fn all_in(container: &Value) -> impl Iterator<Item = (Self, &str)> {
        let next_words = words(container).skip(1).chain([""]);
        let flags = words(container).zip(next_words).filter(|(word, _)| word.starts_with('-')).map(
            |(word, next)| {
                word.split_once(['=', ' '])
                    .unwrap_or((word, if next.starts_with('-') { "" } else { next }))
            },
        );
        let variables = items(&container["env"])
            .iter()
            .map(|entry| (text(&entry["name"]), text(&entry["value"])));
        flags.chain(variables).filter_map(|(name, value)| Some((name.parse().ok()?, value)))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Flag(name) | Self::Variable(name) => name,
        }
    }

    pub(super) fn is_in(&self, container: &Value) -> bool {
        Self::all_in(container).any(|(setting, _)| self.is(setting.name()))
    }

    /// The namespaces that the container names in it already.
    pub(super) fn namespaces_in<'a>(&self, container: &'a Value) -> Vec<&'a str> {
        let uses = Self::all_in(container).filter(|(setting, _)| self.is(setting.name()));
        uses.flat_map(|(_, value)| namespaces_of(value)).collect()
    }

    /// Takes the place of its first use, so that the variables after it can still refer to it.
    pub fn set(&self, container: &mut Value, value: &str) {
        self.set_each(container, &[value]);
    }

    /// Writes it once for each value.
    pub(super) fn set_each(&self, container: &mut Value, values: &[&str]) {
        let entry = |value: &&str| match self {
            Self::Flag(name) => json!(format!("{name}={value}")),
            Self::Variable(name) => json!({"name": name, "value": value}),
        };
        let place = self.remove(container);
        self.insert(container, place, values.iter().map(entry));
    }

    pub(super) fn switch_on(&self, container: &mut Value) {
        let Self::Flag(name) = self else { return self.set(container, "true") };
        let place = self.remove_switch(container);
        self.insert(container, place, [json!(name)]);
    }

    fn insert(
        &self,
        container: &mut Value,
        place: Option<(&'static str, usize)>,
        new: impl IntoIterator<Item = Value>,
    ) {
        let (list, at) = place.unwrap_or_else(|| match self {
            Self::Variable(_) => ("env", items(&container["env"]).len()),
            Self::Flag(_) => {
                let in_command =
                    items(&container["args"]).is_empty() && items(&container["command"]).len() > 1;
                let list = if in_command { "command" } else { "args" };
                let words = items(&container[list]);
                (
                    list,
                    words
                        .iter()
                        .rposition(|word| word == "--" && list == "args")
                        .unwrap_or(words.len()),
                )
            }
        });
        let mut entries = items(&container[list]).to_vec();
        entries.splice(at..at, new);
        container[list] = entries.into();
    }

    /// Removes every use, and returns the list and the place of the first.
    pub fn remove(&self, container: &mut Value) -> Option<(&'static str, usize)> {
        self.take_out(container, |next| !next.starts_with('-'))
    }

    /// The same for a flag that has no value, unless that is `true` or `false`.
    pub(super) fn remove_switch(&self, container: &mut Value) -> Option<(&'static str, usize)> {
        self.take_out(container, |next| matches!(next, "true" | "false"))
    }

    fn take_out(
        &self,
        container: &mut Value,
        is_value: fn(&str) -> bool,
    ) -> Option<(&'static str, usize)> {
        let mut first = None;
        for list in if matches!(self, Self::Flag(_)) { &["command", "args"][..] } else { &["env"] }
        {
            let Some(entries) = container.get_mut(list).and_then(Value::as_array_mut) else {
                continue;
            };
            let mut rest = std::mem::take(entries).into_iter().peekable();
            while let Some(entry) = rest.next() {
                let word = if entry.is_object() { text(&entry["name"]) } else { text(&entry) };
                if !self.is(word.split(['=', ' ']).next().unwrap_or_default()) {
                    entries.push(entry);
                    continue;
                }
                first = first.or(Some((*list, entries.len())));
                if entry.is_string() && !word.contains(['=', ' ']) {
                    rest.next_if(|next| is_value(text(next)));
                }
            }
        }
        first
    }

    /// Go's flag package takes one dash or two, and Traefik ignores the case of long names.
    fn is(&self, name: &str) -> bool {
        match self {
            Self::Flag(flag) => {
                let (ours, theirs) = (flag.trim_start_matches('-'), name.trim_start_matches('-'));
                let same = ours == theirs || (ours.len() > 1 && ours.eq_ignore_ascii_case(theirs));
                name.starts_with('-') && same
            }
            Self::Variable(variable) => name == variable,
        }
    }
}

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (text, allowed) =
            (text.trim(), |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if text.trim_start_matches('-').is_empty() || text.len() > 200 || !text.chars().all(allowed)
        {
            return Err("Name a flag such as --watch-namespace or a variable such as \
                        WATCH_NAMESPACE, without a value."
                .into());
        }
        Ok(if text.starts_with('-') {
            Self::Flag(text.into())
        } else {
            Self::Variable(text.into())
        })
    }
}

impl TryFrom<String> for Setting {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Setting> for String {
    fn from(setting: Setting) -> Self {
        setting.name().into()
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
