//! The functions that work on borrowed values: those of optionals, and the commonest of lists and
//! strings.

use regex::Regex;

use super::{
    Fault, Run, Val, pattern,
    run::{Locals, Outcome},
    tree::Node,
};

/// What compiling a pattern during a run costs.
const PATTERN_COST: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Negate,
    Type,
    Size,
    Bool,
    StartsWith,
    EndsWith,
    Contains,
    Matches,
    Find,
    FindAll,
    First,
    Last,
    None,
    Of,
    OfNonZero,
    HasValue,
    Value,
    Unwrap,
    Or,
    OrValue,
}

impl Function {
    /// `count` includes the receiver.
    pub fn named(name: &str, count: usize) -> Option<Self> {
        Some(match (name, count) {
            ("-_", 1) => Self::Negate,
            ("type", 1) => Self::Type,
            ("size", 1) => Self::Size,
            ("bool", 1) => Self::Bool,
            ("startsWith", 2) => Self::StartsWith,
            ("endsWith", 2) => Self::EndsWith,
            ("contains", 2) => Self::Contains,
            ("matches", 2) => Self::Matches,
            ("find", 2) => Self::Find,
            ("findAll", 2 | 3) => Self::FindAll,
            ("first", 1) => Self::First,
            ("last", 1) => Self::Last,
            ("optional.none", 0) => Self::None,
            ("optional.of", 1) => Self::Of,
            ("optional.ofNonZeroValue", 1) => Self::OfNonZero,
            ("hasValue", 1) => Self::HasValue,
            ("value", 1) => Self::Value,
            ("unwrapOpt", 1) => Self::Unwrap,
            ("or", 2) => Self::Or,
            ("orValue", 2) => Self::OrValue,
            _ => return None,
        })
    }

    pub fn takes_pattern(self) -> bool {
        matches!(self, Self::Matches | Self::Find | Self::FindAll)
    }
}

impl<'a> Run<'_, 'a> {
    pub(super) fn function(
        &self,
        function: Function,
        args: &'a [Node],
        compiled: Option<&Regex>,
        locals: Locals<'_, 'a>,
    ) -> Outcome<'a> {
        let Some(first) = args.first() else { return Ok(Val::Optional(None)) };
        let first = self.eval(first, locals)?;
        let arg =
            |index: usize| args.get(index).map_or(Ok(Val::Null), |arg| self.eval(arg, locals));
        match (function, &first) {
            (Function::OrValue, Val::Optional(Some(inner))) => Ok((**inner).clone()),
            (Function::Or, Val::Optional(Some(_))) => Ok(first),
            (Function::Or | Function::OrValue, Val::Optional(None)) => arg(1),
            _ if args.len() == 1 => self.of_one(function, first),
            _ => self.of_text(function, [first, arg(1)?, arg(2)?], compiled),
        }
    }

    fn of_one(&self, function: Function, value: Val<'a>) -> Outcome<'a> {
        Ok(match (function, &value, value.as_str()) {
            (Function::Negate, Val::Int(number), _) if *number != i64::MIN => Val::Int(-number),
            (Function::Negate, Val::Double(number), _) => Val::Double(-number),
            (Function::Type, ..) => Val::Type(value.type_name()),
            (Function::Size, _, Some(text)) => {
                self.charge(text.len() / 64)?;
                Val::Int(text.chars().count() as i64)
            }
            (Function::Size, Val::Foreign(_), _) => return self.foreign_size(&value),
            (Function::Size, ..) if value.is_list() || value.is_map() => {
                Val::Int(value.count() as i64)
            }
            (Function::Bool, Val::Bool(_), _) => value,
            (Function::Bool, _, Some("1" | "t" | "T" | "true" | "True" | "TRUE")) => {
                Val::Bool(true)
            }
            (Function::Bool, _, Some("0" | "f" | "F" | "false" | "False" | "FALSE")) => {
                Val::Bool(false)
            }
            (Function::First, ..) if value.is_list() => Val::optional(value.item(0)),
            (Function::Last, ..) if value.is_list() => {
                Val::optional(value.item(value.count().saturating_sub(1)))
            }
            (Function::Of, ..) => Val::optional(Some(value)),
            (Function::OfNonZero, _, text) => {
                let empty =
                    text == Some("") || ((value.is_list() || value.is_map()) && value.count() == 0);
                let zero = matches!(
                    value,
                    Val::Null | Val::Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Double(0.0)
                );
                Val::optional((!empty && !zero).then_some(value))
            }
            (Function::HasValue, Val::Optional(inner), _) => Val::Bool(inner.is_some()),
            (Function::Value, Val::Optional(Some(inner)), _) => (**inner).clone(),
            (Function::Value, Val::Optional(None), _) => {
                return Err(Fault::Other("optional.none() dereference".into()));
            }
            (Function::Unwrap, ..) if value.is_list() => {
                self.charge(value.count())?;
                let inner = |item| {
                    if let Val::Optional(inner) = item { inner.as_deref().cloned() } else { None }
                };
                Val::list(value.items().filter_map(inner))
            }
            _ => return Err(unfit(function, &value)),
        })
    }

    fn of_text(
        &self,
        function: Function,
        [first, second, third]: [Val<'a>; 3],
        compiled: Option<&Regex>,
    ) -> Outcome<'a> {
        let text = first.as_str().ok_or_else(|| unfit(function, &first))?;
        let part = second.as_str().ok_or_else(|| unfit(function, &second))?;
        self.charge((text.len() + part.len()) / 16)?;
        let regex = match (function, compiled) {
            (Function::StartsWith, _) => return Ok(Val::Bool(text.starts_with(part))),
            (Function::EndsWith, _) => return Ok(Val::Bool(text.ends_with(part))),
            (Function::Contains, _) => return Ok(Val::Bool(text.contains(part))),
            (Function::Or | Function::OrValue, _) => return Err(unfit(function, &first)),
            (_, Some(regex)) => regex,
            (_, None) => {
                &self.charge(PATTERN_COST + part.len() * 8).and_then(|()| pattern::compile(part))?
            }
        };
        self.charge(text.len() / 16 * (part.len() / 16))?;
        Ok(match function {
            Function::Find => Val::text(regex.find(text).map_or("", |found| found.as_str())),
            Function::FindAll => {
                let most = if let Val::Int(most) = third {
                    most.try_into().unwrap_or(usize::MAX)
                } else {
                    usize::MAX
                };
                let found = regex
                    .find_iter(text)
                    .take(most)
                    .map(|found| self.charge(4).map(|()| found.as_str()));
                Val::list(found.collect::<Result<Vec<_>, _>>()?.into_iter().map(Val::text))
            }
            _ => Val::Bool(regex.is_match(text)),
        })
    }
}

fn unfit(function: Function, value: &Val<'_>) -> Fault {
    Fault::NoSuchOverload(format!("{function:?} of {}", value.type_name()))
}
