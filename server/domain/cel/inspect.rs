//! Finds, without running an expression, which fields it reads and what it compares them with.

use serde_json::Value;

use super::{
    operators::Operator,
    syntax::{Loop, Node},
};

#[derive(Debug, Default)]
pub(crate) struct Inspection {
    /// Each as a variable and the keys below it, such as `request`, `quota`, `pods`.
    pub fields: Vec<Vec<String>>,
    pub comparisons: Vec<Comparison>,
    /// Each variable, as often as it is named.
    mentions: Vec<String>,
    /// What the variables of the loops around the current node stand for, outermost first.
    locals: Vec<Operand>,
}

#[derive(Debug)]
pub(crate) struct Comparison {
    pub relation: Relation,
    pub left: Operand,
    pub right: Operand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    /// `==`, `!=` and `in`.
    Identity,
    /// `<`, `<=`, `>` and `>=`.
    Order,
}

/// A list is not told apart from its items, nor a map from its keys.
#[derive(Clone, Debug)]
pub(crate) enum Operand {
    Field(Vec<String>),
    /// Strings that are written out in the expression.
    Literals(Vec<String>),
    /// Known only when it runs.
    Computed,
}

impl Inspection {
    pub(super) fn of(root: &Node) -> Self {
        let mut inspection = Self::default();
        inspection.visit(root);
        inspection
    }

    pub fn mentions_of(&self, name: &str) -> usize {
        self.mentions.iter().filter(|mention| *mention == name).count()
    }

    fn visit(&mut self, node: &Node) -> Operand {
        match node {
            Node::Constant(value) | Node::Folded(value, _) => literals_in(value),
            Node::Dyn(inner) => self.visit(inner),
            Node::Name(name) => {
                self.mentions.push(name.clone());
                Operand::Field(vec![name.clone()])
            }
            Node::Local(distance) => {
                self.locals.iter().rev().nth(*distance).cloned().unwrap_or(Operand::Computed)
            }
            Node::Select(whole, key, _) => {
                let whole = self.visit(whole);
                self.member(whole, key)
            }
            Node::Index(parts, _) => self.index(&parts[0], &parts[1]),
            Node::List(items) => self.list(items.iter().map(|(item, _)| item)),
            Node::Map(entries) => {
                self.computed_from(entries.iter().map(|(_, value, _)| value));
                self.list(entries.iter().map(|(key, _, _)| key))
            }
            Node::Binary(operator, sides) => self.binary(*operator, &sides[0], &sides[1]),
            Node::Loop(each) => self.each(each),
            Node::Bind(parts, _) => {
                let value = self.visit(&parts[0]);
                self.locals.push(value);
                let result = self.visit(&parts[1]);
                self.locals.pop();
                result
            }
            Node::Call(call) if matches!(call.name.as_str(), "orValue" | "value") => {
                self.computed_from(call.args.iter().skip(1));
                call.args.first().map_or(Operand::Computed, |optional| self.visit(optional))
            }
            Node::Call(_)
            | Node::Not(_)
            | Node::Logic(..)
            | Node::Choose(_)
            | Node::Uint(_)
            | Node::Bytes(_)
            | Node::Type(_)
            | Node::Variable(_) => self.computed_from(node.children()),
        }
    }

    fn computed_from<'a>(&mut self, parts: impl IntoIterator<Item = &'a Node>) -> Operand {
        for part in parts {
            self.visit(part);
        }
        Operand::Computed
    }

    fn member(&mut self, whole: Operand, key: &str) -> Operand {
        let Operand::Field(mut path) = whole else { return Operand::Computed };
        path.push(key.into());
        self.fields.push(path.clone());
        Operand::Field(path)
    }

    fn index(&mut self, whole: &Node, key: &Node) -> Operand {
        let whole = self.visit(whole);
        match key {
            Node::Constant(Value::String(key)) => self.member(whole, key),
            computed => self.computed_from([computed]),
        }
    }

    fn list<'a>(&mut self, items: impl Iterator<Item = &'a Node>) -> Operand {
        let mut literals = Vec::new();
        for item in items {
            if let Operand::Literals(texts) = self.visit(item) {
                literals.extend(texts);
            }
        }
        Operand::Literals(literals)
    }

    fn binary(&mut self, operator: Operator, left: &Node, right: &Node) -> Operand {
        use Operator::*;
        let left = self.visit(left);
        let right = self.visit(right);
        let relation = match operator {
            Equal | Unequal | In => Relation::Identity,
            Less | AtMost | Greater | AtLeast => Relation::Order,
            Add | Subtract | Multiply | Divide | Remainder => return Operand::Computed,
        };
        self.comparisons.push(Comparison { relation, left, right });
        Operand::Computed
    }

    fn each(&mut self, each: &Loop) -> Operand {
        let range = self.visit(&each.range);
        let outer = self.locals.len();
        if each.pairs {
            self.locals.extend([Operand::Computed, Operand::Computed]);
        } else {
            self.locals.push(range);
        }
        self.computed_from(each.filter.iter().chain([&each.body]));
        self.locals.truncate(outer);
        Operand::Computed
    }
}

fn literals_in(constant: &Value) -> Operand {
    match constant {
        Value::String(text) => Operand::Literals(vec![text.clone()]),
        Value::Array(items) => {
            Operand::Literals(items.iter().filter_map(Value::as_str).map(String::from).collect())
        }
        Value::Object(map) => Operand::Literals(map.keys().cloned().collect()),
        Value::Null | Value::Bool(_) | Value::Number(_) => Operand::Computed,
    }
}
