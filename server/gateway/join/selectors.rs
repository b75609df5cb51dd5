//! Selectors of labels and fields, for Namespaces that are read by name, where the API server takes
//! none.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::{domain::manifest::text, gateway::reply::Refusal};

/// One term, up to the comma that ends it.
static TERM: LazyLock<Regex> = LazyLock::new(|| {
    let key = r"(?<absent>!)?\s*(?<key>[\w./-]+)";
    let comparison = r"\s*(?<sign>==|!=|=|<|>)\s*(?<value>[\w.-]*)";
    let set = r"\s+(?<word>in|notin)\s*\((?<values>[\w\s.,-]*)\)";
    Regex::new(&format!(r"(?-u)^\s*{key}(?:{comparison}|{set})?\s*(?:,|$)")).unwrap()
});

pub struct Selector(Vec<Term>);

struct Term {
    key: String,
    test: Test,
}

enum Test {
    Present,
    Absent,
    Among(Vec<String>),
    NotAmong(Vec<String>),
    Below(i64),
    Above(i64),
}

impl Selector {
    pub fn parse(selector: &str) -> Result<Self, Refusal> {
        let mut terms = Vec::new();
        let mut rest = selector.trim();
        while !rest.is_empty() {
            let found = TERM.captures(rest).and_then(|it| Some((Term::of(&it)?, it[0].len())));
            let unreadable =
                || Refusal::bad_request(format!("unable to parse selector at: {rest}"));
            let (term, length) = found.ok_or_else(unreadable)?;
            terms.push(term);
            rest = &rest[length..];
        }
        Ok(Self(terms))
    }

    /// It may name only these fields.
    pub fn of_fields(selector: &str, known: &[&str]) -> Result<Self, Refusal> {
        let parsed = Self::parse(selector)?;
        match parsed.0.iter().find(|term| !known.contains(&term.key.as_str())) {
            Some(term) => {
                Err(Refusal::bad_request(format!("field label not supported: {}", term.key)))
            }
            None => Ok(parsed),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `values` is a map of text.
    pub fn matches(&self, values: &Value) -> bool {
        self.0.iter().all(|term| term.test.holds(values.get(&term.key).map(text)))
    }
}

impl Term {
    fn of(found: &regex::Captures<'_>) -> Option<Self> {
        let part = |name| found.name(name).map(|part| part.as_str());
        let value = part("value").or(part("values")).unwrap_or_default();
        let values = value.split(',').map(|value| value.trim().to_owned()).collect();
        let test = match (part("absent"), part("sign").or(part("word"))) {
            (None, None) => Test::Present,
            (Some(_), None) => Test::Absent,
            (Some(_), Some(_)) => return None,
            (None, Some("!=" | "notin")) => Test::NotAmong(values),
            (None, Some("<")) => Test::Below(value.parse().ok()?),
            (None, Some(">")) => Test::Above(value.parse().ok()?),
            (None, Some(_)) => Test::Among(values),
        };
        Some(Self { key: found["key"].into(), test })
    }
}

impl Test {
    fn holds(&self, value: Option<&str>) -> bool {
        let is_among = |values: &[String]| values.iter().any(|it| Some(it.as_str()) == value);
        let number = value.and_then(|value| value.parse::<i64>().ok());
        match self {
            Self::Present => value.is_some(),
            Self::Absent => value.is_none(),
            Self::Among(values) => is_among(values),
            Self::NotAmong(values) => !is_among(values),
            Self::Below(limit) => number.is_some_and(|number| number < *limit),
            Self::Above(limit) => number.is_some_and(|number| number > *limit),
        }
    }
}
