//! A value during a run. What comes from a JSON document is borrowed from it.

use std::rc::Rc;

use serde_json::{Map, Value};

use super::{Fault, foreign::Foreign};

#[derive(Clone, Debug)]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(&'a str),
    MadeStr(Rc<str>),
    List(&'a [Value]),
    MadeList(Rc<Vec<Val<'a>>>),
    Map(&'a Map<String, Value>),
    MadeMap(Rc<Vec<(Val<'a>, Val<'a>)>>),
    Optional(Option<Rc<Val<'a>>>),
    Type(&'static str),
    /// Bytes, times, quantities and the like.
    Foreign(Rc<Foreign>),
}

impl From<Foreign> for Val<'_> {
    fn from(value: Foreign) -> Self {
        Self::Foreign(value.into())
    }
}

impl<'a> From<&'a Value> for Val<'a> {
    /// Whole numbers are `int`, and keys stay as they are spelt.
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => number
                .as_i64()
                .map_or_else(|| Self::Double(number.as_f64().unwrap_or(f64::NAN)), Self::Int),
            Value::String(text) => Self::Str(text),
            Value::Array(items) => Self::List(items),
            Value::Object(map) => Self::Map(map),
        }
    }
}

impl<'a> Val<'a> {
    pub(super) fn text(text: &str) -> Self {
        Self::MadeStr(text.into())
    }

    pub(super) fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::MadeList(Rc::new(items.into_iter().collect()))
    }

    pub(super) fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Rc::new))
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            Self::MadeStr(text) => Some(text),
            _ => None,
        }
    }

    pub(super) fn foreign(&self) -> Option<&Foreign> {
        if let Self::Foreign(value) = self { Some(value) } else { None }
    }

    pub(super) fn as_bytes(&self) -> Option<&[u8]> {
        if let Foreign::Bytes(bytes) = self.foreign()? { Some(bytes) } else { None }
    }

    /// What one pass over it costs.
    pub(super) fn weight(&self) -> usize {
        let bytes = match self.foreign() {
            Some(Foreign::Bytes(bytes)) => bytes.len(),
            Some(Foreign::Url(url)) => url.length(),
            Some(Foreign::Semver(version)) => version.pre.len(),
            Some(Foreign::Quantity(quantity)) => quantity.digits() * 16,
            _ => self.as_str().map_or(0, str::len),
        };
        self.count() + bytes / 16
    }

    pub(super) fn as_bool(&self) -> Result<bool, Fault> {
        match self {
            Self::Bool(flag) => Ok(*flag),
            other => Err(Fault::NoSuchOverload(format!(
                "true or false is needed, not {}",
                other.type_name()
            ))),
        }
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self, Self::List(_) | Self::MadeList(_))
    }

    pub(super) fn is_map(&self) -> bool {
        matches!(self, Self::Map(_) | Self::MadeMap(_))
    }

    /// The number of a list's items or a map's entries, and zero for anything else.
    pub(super) fn count(&self) -> usize {
        match self {
            Self::List(items) => items.len(),
            Self::MadeList(items) => items.len(),
            Self::Map(map) => map.len(),
            Self::MadeMap(entries) => entries.len(),
            _ => 0,
        }
    }

    pub(super) fn item(&self, index: usize) -> Option<Self> {
        match self {
            Self::List(items) => items.get(index).map(Self::from),
            Self::MadeList(items) => items.get(index).cloned(),
            _ => None,
        }
    }

    pub(super) fn items(&self) -> impl Iterator<Item = Self> {
        (0..).map_while(|index| self.item(index))
    }

    /// A map's keys and values, or a list's indices and items.
    pub(super) fn entries(&self) -> impl Iterator<Item = (Self, Self)> {
        let (borrowed, made) = match self {
            Self::Map(map) => (Some(*map), None),
            Self::MadeMap(entries) => (None, Some(entries.as_slice())),
            _ => (None, None),
        };
        let borrowed =
            borrowed.into_iter().flatten().map(|(key, value)| (Self::Str(key), value.into()));
        borrowed
            .chain(made.into_iter().flatten().cloned())
            .chain((0..).map(Self::Int).zip(self.items()))
    }

    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::Str(_) | Self::MadeStr(_) => "string",
            Self::List(_) | Self::MadeList(_) => "list",
            Self::Map(_) | Self::MadeMap(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Foreign(value) => value.type_name(),
        }
    }
}
