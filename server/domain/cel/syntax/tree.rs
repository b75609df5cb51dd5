//! A compiled expression.

use std::{collections::BTreeSet, sync::OnceLock};

use regex::Regex;
use serde_json::Value;

use crate::domain::cel::{check::Type, library::Function, operators::Operator};

#[derive(Debug)]
pub enum Node {
    Constant(Value),
    /// A list or map of constants, built once, and the literal that it was written as.
    Folded(Value, Box<Node>),
    Uint(u64),
    Bytes(Vec<u8>),
    Type(&'static str),
    /// One of the values that a run is given.
    Name(String),
    /// `variables.NAME`.
    Variable(String),
    /// A loop's variable, counted from the innermost.
    Local(usize),
    Select(Box<Node>, String, Selection),
    Index(Box<[Node; 2]>, Selection),
    /// Each item, and whether it is optional.
    List(Vec<(Node, bool)>),
    Map(Vec<(Node, Node, bool)>),
    Not(Box<Node>),
    /// `dyn()`, which hides a value's type from the check.
    Dyn(Box<Node>),
    /// `||` when true decides, and `&&` when false does.
    Logic(Vec<Node>, bool),
    Choose(Box<[Node; 3]>),
    Binary(Operator, Box<[Node; 2]>),
    Loop(Box<Loop>),
    /// `cel.bind`, `optMap` and `optFlatMap`: a value, and an expression that has it as a local.
    Bind(Box<[Node; 2]>, Binding),
    Call(Box<Call>),
}

impl Node {
    /// Its value, where that is JSON and known without a run.
    pub fn constant(&self) -> Option<&Value> {
        match self {
            Self::Constant(value) | Self::Folded(value, _) => Some(value),
            Self::Dyn(inner) => inner.constant(),
            _ => None,
        }
    }

    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Constant(_)
            | Self::Uint(_)
            | Self::Bytes(_)
            | Self::Type(_)
            | Self::Name(_)
            | Self::Variable(_)
            | Self::Local(_) => Vec::new(),
            Self::Folded(_, literal) => literal.children(),
            Self::Select(inner, ..) | Self::Not(inner) | Self::Dyn(inner) => vec![inner],
            Self::Index(pair, _) | Self::Binary(_, pair) | Self::Bind(pair, _) => {
                pair.iter().collect()
            }
            Self::List(items) => items.iter().map(|(item, _)| item).collect(),
            Self::Map(entries) => entries.iter().flat_map(|(key, value, _)| [key, value]).collect(),
            Self::Logic(terms, _) => terms.iter().collect(),
            Self::Choose(parts) => parts.iter().collect(),
            Self::Loop(each) => {
                [&each.range].into_iter().chain(&each.filter).chain([&each.body]).collect()
            }
            Self::Call(call) => call.args.iter().collect(),
        }
    }

    /// Every call in it.
    pub fn calls(&self) -> Vec<&Call> {
        let mut calls = Vec::new();
        let mut waiting = vec![self];
        while let Some(node) = waiting.pop() {
            if let Self::Call(call) = node {
                calls.push(&**call);
            }
            waiting.extend(node.children());
        }
        calls
    }

    /// A list or map of constants is built once.
    pub fn folded(self) -> Self {
        let value = |node: &Self, optional: bool| node.constant().filter(|_| !optional).cloned();
        let entry = |(key, item, optional): &(Self, Self, bool)| {
            Some((key.constant()?.as_str()?.to_owned(), value(item, *optional)?))
        };
        let constant: Option<Value> = match &self {
            Self::List(items) => {
                items.iter().map(|(item, optional)| value(item, *optional)).collect()
            }
            Self::Map(entries) => entries.iter().map(entry).collect(),
            _ => None,
        };
        match constant {
            Some(constant) => Self::Folded(constant, self.into()),
            None => self,
        }
    }
}

#[derive(Debug)]
pub struct Call {
    pub name: String,
    pub function: Function,
    /// The first argument was written before the name, as in `text.size()`.
    pub has_receiver: bool,
    pub args: Vec<Node>,
    /// Its regular expression, where that is a constant.
    pub pattern: OnceLock<Regex>,
    /// What a `sum()` adds up, which decides what an empty list gives.
    pub summand: OnceLock<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    Plain,
    Optional,
    /// `has()`.
    Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Plain,
    OptionalMap,
    OptionalFlatMap,
}

#[derive(Debug)]
pub struct Loop {
    pub fold: Fold,
    pub range: Node,
    /// It has two variables: an index or key, and a value.
    pub pairs: bool,
    pub filter: Option<Node>,
    pub body: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    All,
    Exists,
    ExistsOne,
    List,
    Map,
    MapEntries,
    SortBy,
}

/// What an expression reads from outside itself.
#[derive(Debug, Default)]
pub struct Reads {
    pub names: BTreeSet<String>,
    /// The members of `variables`.
    pub variables: BTreeSet<String>,
}
