//! Turns what was typed into JSON, and stored JSON back into what a form shows.

use std::rc::Rc;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::{Form, wording::WHOLE_NUMBER};
use crate::{
    domain::formats::{input, yaml},
    error::{Error, Result},
};

/// It is parsed on a thread that answers calls.
const LONGEST_YAML: usize = 64 << 10;

/// Reads an input from a form's JSON, in which null stands for a field that was left empty.
pub fn read<T: DeserializeOwned>(mut value: Value) -> Result<T> {
    drop_nulls(&mut value);
    input::read(value)
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|_, value| !value.is_null());
            map.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// The parts of a text between commas and white space.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty())
}

impl Form {
    pub(super) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.pairs.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The inputs named `name.KEY` that are not empty, by their key.
    pub(super) fn parts(&self, name: &str) -> impl Iterator<Item = (&str, &str)> {
        let parts = self.pairs.iter().filter_map(move |(key, value)| {
            Some((key.strip_prefix(name)?.strip_prefix('.')?, value.trim()))
        });
        parts.filter(|(_, value)| !value.is_empty())
    }

    pub(super) fn everything(&self) -> Value {
        let mut all = Map::new();
        for (name, value) in self.pairs.iter() {
            let first = all.entry(name).or_insert(Value::Null);
            if first.is_null() && !value.trim().is_empty() {
                *first = value.trim().into();
            }
        }
        all.into()
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.all(name).map(str::trim).find(|value| !value.is_empty())
    }

    /// Exactly as typed, since spaces are part of a password.
    pub fn secret(&self, name: &str) -> Option<&str> {
        self.all(name).find(|value| !value.is_empty())
    }

    /// The input `name`, for something that is named apart from its other fields.
    pub fn name<T: std::str::FromStr<Err = String>>(&self) -> Result<T> {
        self.value("name").unwrap_or_default().parse().map_err(|why| Error::invalid("name", why))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    pub fn number(&self, name: &str) -> Result<Option<i64>> {
        self.value(name).map(str::parse).transpose().map_err(|_| Error::invalid(name, WHOLE_NUMBER))
    }

    /// Names that can hold neither a comma nor a space, and so may be parted by either.
    pub fn words(&self, name: &str) -> Vec<&str> {
        self.all(name).flat_map(words).collect()
    }

    pub fn lines(&self, name: &str) -> Vec<&str> {
        self.all(name).flat_map(str::lines).map(str::trim).filter(|line| !line.is_empty()).collect()
    }

    /// Users and groups. A group takes its whole line, since its name may hold commas.
    pub fn subjects(&self, name: &str) -> Vec<&str> {
        let parted = self
            .lines(name)
            .into_iter()
            .flat_map(|line| line.splitn(if line.contains(':') { 1 } else { usize::MAX }, ','));
        parted.map(str::trim).filter(|subject| !subject.is_empty()).collect()
    }

    /// The inputs `name.KEY`, with the lines of `KEY=VALUE` or `KEY: VALUE` in the input `name`.
    pub fn map(&self, name: &str) -> Result<Value> {
        let fault = |message: String| Error::invalid(name, message);
        let lines = self.lines(name).into_iter().map(|line| {
            let pair = line.split_once(['=', ':']).map(|(key, value)| (key.trim(), value.trim()));
            pair.ok_or_else(|| fault(format!("Write each line as key=value. “{line}” has no =.")))
        });
        let mut map = Map::new();
        for pair in self.parts(name).map(Ok).chain(lines) {
            let (key, value) = pair?;
            if map.insert(key.into(), value.into()).is_some_and(|other| other != value) {
                return Err(fault(format!("{key} is given twice.")));
            }
        }
        Ok(map.into())
    }

    /// One YAML document, or null for none.
    pub fn yaml(&self, name: &str) -> Result<Value> {
        let text = self.secret(name).unwrap_or_default();
        if text.len() > LONGEST_YAML {
            return Err(Error::invalid(name, format!("Give at most {} KiB.", LONGEST_YAML >> 10)));
        }
        let mut documents = yaml::read(text).map_err(|why| Error::invalid(name, why))?;
        if documents.len() > 1 {
            return Err(Error::invalid(name, "Give one document."));
        }
        Ok(documents.pop().unwrap_or_default())
    }

    /// Fills a form that was just opened with what is stored, whatever the query says.
    pub fn start_with(&mut self, stored: &impl Serialize) {
        if self.is_fresh() {
            Rc::make_mut(&mut self.pairs).clear();
            self.add("", &json!(stored));
        }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        let pairs = Rc::make_mut(&mut self.pairs);
        pairs.retain(|(key, _)| key != name);
        pairs.push((name.into(), value.into()));
    }

    /// Gives an input a value, unless it has one.
    pub fn suggest(&mut self, name: &str, value: Option<impl ToString>) {
        if let (None, Some(value)) = (self.value(name), value) {
            self.set(name, &value.to_string());
        }
    }

    /// What a page that asks first must send on. No password is sent back to the browser.
    pub fn to_repeat(&self) -> Vec<&(String, String)> {
        let is_left_out = |name: &str| ["csrf", "once", "password"].contains(&name);
        self.pairs.iter().filter(|(name, _)| !is_left_out(name)).collect()
    }

    /// Until the form is submitted, forgets a choice that is no longer offered.
    pub fn confine(&mut self, name: &str, offered: &[impl ToString]) {
        if self.mode != super::Mode::Submit {
            Rc::make_mut(&mut self.pairs).retain(|(key, value)| {
                key != name || offered.iter().any(|choice| choice.to_string() == *value)
            });
        }
    }

    fn add(&mut self, name: &str, value: &Value) {
        let part = |key: &dyn std::fmt::Display| {
            if name.is_empty() { key.to_string() } else { format!("{name}.{key}") }
        };
        match value {
            Value::Null | Value::Bool(false) => {}
            Value::String(text) => Rc::make_mut(&mut self.pairs).push((name.into(), text.clone())),
            Value::Object(map) => map.iter().for_each(|(key, value)| self.add(&part(key), value)),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.add(&if item.is_object() { part(&index) } else { name.into() }, item);
                }
            }
            other => Rc::make_mut(&mut self.pairs).push((name.into(), other.to_string())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(pairs: &[(&str, &str)]) -> Form {
        Form::posted(
            "",
            pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
            false,
        )
    }

    #[test]
    fn lines_of_pairs_join_the_inputs_beside_them() {
        let form = typed(&[
            ("quota.pods", " 5 "),
            ("quota.secrets", ""),
            ("quota", "\r\n cpu = 2\r\nmemory: 1Gi\r\n"),
        ]);
        assert_eq!(form.map("quota").unwrap(), json!({"pods": "5", "cpu": "2", "memory": "1Gi"}));
        for (lines, reason) in [("pods=6", "pods is given twice"), ("cpu 2", "“cpu 2” has no =")]
        {
            let refusal = typed(&[("quota.pods", "5"), ("quota", lines)]).map("quota").unwrap_err();
            assert!(refusal.to_string().contains(reason), "{refusal}");
        }
    }

    #[test]
    fn a_group_keeps_the_commas_in_its_name() {
        let form = typed(&[("members", "alice, bob\r\ngroup:cn=devs,ou=groups\r\n")]);
        assert_eq!(form.subjects("members"), ["alice", "bob", "group:cn=devs,ou=groups"]);
    }
}
