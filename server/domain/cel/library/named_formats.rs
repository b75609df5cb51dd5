//! The formats of names and other strings that Kubernetes can check.

use std::sync::LazyLock;

use chrono::NaiveDate;
use regex::RegexSet;

use super::{Args, url::is_url};
use crate::domain::cel::{Val, foreign::Foreign, run::Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Named,
    Validate,
    One(NamedFormat),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "camelCase")]
pub enum NamedFormat {
    Dns1123Label,
    Dns1123Subdomain,
    Dns1035Label,
    Dns1123LabelPrefix,
    Dns1123SubdomainPrefix,
    Dns1035LabelPrefix,
    QualifiedName,
    LabelValue,
    Uri,
    Uuid,
    Byte,
    Date,
    Datetime,
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "validate" => Some(Self::Validate),
            "format.named" => Some(Self::Named),
            _ => name.strip_prefix("format.")?.parse().ok().map(Self::One),
        }
    }
}

pub fn call<'a>(function: Function, args: &Args<'_, 'a>) -> Outcome<'a> {
    let value = |format| Val::from(Foreign::Format(format));
    match function {
        Function::One(format) => Ok(value(format)),
        Function::Named => Ok(Val::optional(args.text(0)?.parse().ok().map(value))),
        Function::Validate => {
            let Foreign::Format(format) = args.foreign(0)? else { return Err(args.unfit()) };
            let objection = || Val::list([Val::text(&format!("must be a valid {format}"))]);
            Ok(Val::optional((!format.allows(args.text(1)?)).then(objection)))
        }
    }
}

#[derive(Clone, Copy)]
enum Shape {
    Label,
    Subdomain,
    Name,
    Uuid,
    Base64,
    Date,
    Time,
}

impl Shape {
    fn fits(self, text: &str) -> bool {
        static SHAPES: LazyLock<RegexSet> = LazyLock::new(|| {
            let label = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?";
            let shapes = [
                label,
                &format!(r"{label}(?:\.{label})*"),
                "[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?",
                "[[:xdigit:]]{8}(?:-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}",
                "(?:[[:alnum:]+/]{4})*[[:alnum:]+/]{2}(?:==|[[:alnum:]+/][[:alnum:]+/=])",
                "[0-9]{4}-[0-9]{2}-[0-9]{2}",
                "(?:[01][0-9]|2[0-3])(?::[0-5][0-9]){2}(?:.[0-9]+)?(?:z|[+-][0-9]{2}:[0-9]{2})",
            ];
            RegexSet::new(shapes.map(|shape| format!("^{shape}$"))).expect("they are fixed")
        });
        SHAPES.matches(text).matched(self as usize)
    }
}

impl NamedFormat {
    pub fn allows(self, text: &str) -> bool {
        match self {
            Self::Dns1123Label => text.len() <= 63 && Shape::Label.fits(text),
            Self::Dns1123Subdomain => text.len() <= 253 && Shape::Subdomain.fits(text),
            Self::Dns1035Label => {
                text.starts_with(char::is_alphabetic) && Self::Dns1123Label.allows(text)
            }
            Self::Dns1123LabelPrefix => Self::Dns1123Label.allows(&completed(text)),
            Self::Dns1123SubdomainPrefix => Self::Dns1123Subdomain.allows(&completed(text)),
            Self::Dns1035LabelPrefix => Self::Dns1035Label.allows(&completed(text)),
            Self::QualifiedName => {
                let (prefix, name) = text.split_once('/').unwrap_or(("a", text));
                Self::Dns1123Subdomain.allows(prefix)
                    && !name.is_empty()
                    && Self::LabelValue.allows(name)
            }
            Self::LabelValue => text.is_empty() || (text.len() <= 63 && Shape::Name.fits(text)),
            Self::Uri => is_url(text),
            Self::Uuid => Shape::Uuid.fits(text),
            Self::Byte => Shape::Base64.fits(text),
            Self::Date => Shape::Date.fits(text) && text.parse::<NaiveDate>().is_ok(),
            Self::Datetime => {
                let text = text.to_lowercase();
                let mut parts = text.split('t');
                parts.next().is_some_and(|date| Self::Date.allows(date))
                    && parts.next().is_some_and(|time| Shape::Time.fits(time))
            }
        }
    }
}

/// A prefix may end in a dash. Kubernetes puts one letter for that and the character before it.
fn completed(prefix: &str) -> String {
    match prefix.strip_suffix('-').and_then(|rest| rest.get(..rest.len().checked_sub(1)?)) {
        Some(start) => format!("{start}a"),
        None => prefix.into(),
    }
}
