//! What the API server refuses in a CRD, and only its author can mend.

mod conversion;
mod definition;
mod keywords;
mod rules;
mod schema;
mod values;
mod versions;

use serde_json::Value;

use super::{
    Code, Version,
    fault::{Faults, Kind},
    upgrade, walk,
};
use crate::domain::{clipped, listed, manifest::Object};

/// Where the faults of one CRD are reported.
struct Report<'f> {
    faults: &'f mut Faults,
    version: Version,
}

/// `crd` has had its repairs, so what those mend is not told twice.
pub fn check(mut crd: Object, version: Version, faults: &mut Faults) {
    let report = &mut Report { faults, version };
    for (path, root) in walk::roots(&mut crd.fields_mut()["spec"]) {
        schema::check(root, &path, report);
    }
    if crd.api_version().ends_with("v1beta1") {
        upgrade::convert(&mut crd, &mut Faults::new(""));
    }
    definition::check(crd.value(), report);
    versions::check(&crd.value()["spec"], report);
    conversion::check(&crd.value()["spec"]["conversion"], report);
}

/// The JSON that a field takes. Null stands for its absence.
#[derive(Clone, Copy)]
enum Form {
    Text,
    Texts,
    Flag,
    Whole,
    Number,
    List,
    Map,
}

impl Form {
    fn fits(self, value: &Value) -> bool {
        match self {
            _ if value.is_null() => true,
            Self::Text => value.is_string(),
            Self::Texts => value.as_array().is_some_and(|all| all.iter().all(Value::is_string)),
            Self::Flag => value.is_boolean(),
            Self::Whole => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            Self::Number => value.is_number(),
            Self::List => value.is_array(),
            Self::Map => value.is_object(),
        }
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Texts => "a list of texts",
            Self::Flag => "true or false",
            Self::Whole => "a whole number",
            Self::Number => "a number",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

impl Report<'_> {
    /// `what` completes a sentence about the field at `path`.
    fn refuse(&mut self, code: Code, path: &str, what: &str) {
        let kind = Kind { repair: None, ..Kind::refused(code, "") };
        self.faults.add(&kind, path, &clipped(what, 1000));
    }

    fn unless(&mut self, holds: bool, path: &str, what: &str) {
        if !holds {
            self.refuse(Code::Invalid, path, what);
        }
    }

    fn one_of(&mut self, value: &Value, path: &str, choices: &[&str]) {
        let is_allowed = value.is_null() || choices.iter().any(|choice| value == choice);
        self.unless(is_allowed, path, &format!("must be one of {}", listed(choices)));
    }

    /// Checks the form of each of `fields` that `map` has.
    fn forms(&mut self, map: &Value, path: &str, fields: &[(&str, Form)]) {
        for (name, form) in fields.iter().filter(|(name, form)| !form.fits(&map[name])) {
            let what = format!("must be {}", form.in_words());
            self.refuse(Code::Invalid, &format!("{path}.{name}"), &what);
        }
    }

    /// The same, where `map` may have no other field.
    fn only(&mut self, map: &Value, path: &str, fields: &[(&str, Form)]) {
        self.forms(map, path, fields);
        let keys = map.as_object().into_iter().flat_map(|map| map.keys());
        for unknown in keys.filter(|key| fields.iter().all(|(name, _)| name != key)) {
            let known = listed(fields.iter().map(|(name, _)| name));
            let what = format!("is not one of the fields that belong here: {known}");
            self.refuse(Code::Invalid, &format!("{path}.{unknown}"), &what);
        }
    }
}
