//! A compiled expression.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use super::{functions::Function, library::Call, operators::Operator};

#[derive(Debug)]
pub enum Node {
    Constant(Value),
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
    /// `||` when true decides, and `&&` when false does.
    Logic(Box<[Node; 2]>, bool),
    Choose(Box<[Node; 3]>),
    Binary(Operator, Box<[Node; 2]>),
    Loop(Box<Loop>),
    /// `cel.bind`, `optMap` and `optFlatMap`: a value, and an expression that has it as a local.
    Bind(Box<[Node; 2]>, Binding),
    /// With the pattern compiled, where that is a constant.
    Function(Function, Vec<Node>, Option<Regex>),
    Library(Call, Vec<Node>),
    ServerOnly(&'static str),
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
