//! What starts with a name: variables, fields, functions, and the loops that look like methods.

use std::sync::OnceLock;

use super::{
    Binding, Call, Fold, Loop, Node, Selection,
    parser::{Parsed, Parser},
};
use crate::domain::{cel::library::Function, clipped};

const TYPES: [&str; 15] = [
    "bool",
    "bytes",
    "double",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
    "int",
    "list",
    "map",
    "net.CIDR",
    "net.IP",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
];
const RESERVED: &str = "as break const continue else for function if import let loop namespace \
                        package return var void while";

pub(super) fn call(name: &str, has_receiver: bool, args: Vec<Node>) -> Parsed {
    let Some(function) = Function::named(name) else {
        return Err(match name {
            "get" => "CEL has no get(). Write map[?'key'].orValue('default'), and .?field for a \
                      map that may be absent: object.metadata.?annotations[?'key'].orValue('')."
                .into(),
            _ => format!("There is no function {} that takes these arguments.", clipped(name, 100)),
        });
    };
    let (pattern, summand) = (OnceLock::new(), OnceLock::new());
    Ok(Node::Call(
        Call { name: name.into(), function, has_receiver, args, pattern, summand }.into(),
    ))
}

impl<'s> Parser<'s> {
    fn name(&mut self, wanted: &str) -> Parsed<&'s str> {
        if self.peek(0).is_name() { Ok(self.take().text) } else { Err(self.unexpected(wanted)) }
    }

    fn variable_name(&mut self, wanted: &str) -> Parsed<&'s str> {
        match RESERVED.split(' ').find(|word| *word == self.peek(0).text) {
            Some(word) => Err(self.fault(&format!("{word} is a reserved word"))),
            None => self.name(wanted),
        }
    }

    pub(super) fn name_or_function(&mut self) -> Parsed {
        self.skip(".");
        let name = self.variable_name("a value")?;
        if self.skip("(") {
            return self.function(name);
        }
        if let Some(distance) = self.locals.iter().rev().position(|local| *local == name) {
            return Ok(Node::Local(distance));
        }
        if self.peek(0).text == "." && self.peek(2).text == "(" {
            let qualified = format!("{name}.{}", self.peek(1).text);
            if qualified == "cel.bind" || Function::named(&qualified).is_some() {
                self.pass(3);
                return self.function(&qualified);
            }
        }
        if let Some(known) = self.type_name(name) {
            return Ok(Node::Type(known));
        }
        self.reads.names.insert(name.into());
        if name == "variables" && self.skip(".") {
            return self.policy_variable();
        }
        Ok(Node::Name(name.into()))
    }

    fn pass(&mut self, tokens: usize) {
        for _ in 0..tokens {
            self.take();
        }
    }

    fn type_name(&mut self, first: &str) -> Option<&'static str> {
        let mut name = first.to_owned();
        for length in [0, 2, 4] {
            if let Some(known) = TYPES.into_iter().find(|known| *known == name) {
                self.pass(length);
                return Some(known);
            }
            name.extend([self.peek(length).text, self.peek(length + 1).text]);
        }
        None
    }

    fn policy_variable(&mut self) -> Parsed {
        let selection = self.selection();
        let name = self.name("a variable's name")?;
        self.reads.variables.insert(name.into());
        let variable = Node::Variable(name.into());
        match selection {
            Selection::Optional => call("optional.of", false, vec![variable]),
            Selection::Plain | Selection::Test => Ok(variable),
        }
    }

    /// What follows the opening bracket.
    fn arguments(&mut self) -> Parsed<Vec<Node>> {
        let mut args = Vec::new();
        if self.peek(0).text != ")" {
            while args.is_empty() || self.skip(",") {
                args.push(self.expression()?);
            }
        }
        self.expect(")")?;
        Ok(args)
    }

    fn function(&mut self, name: &str) -> Parsed {
        if name == "cel.bind" {
            let local = self.local()?;
            let value = self.expression()?;
            self.expect(",")?;
            return self.binding(value, local, Binding::Plain);
        }
        let mut args = self.arguments()?;
        match (name, args.len()) {
            ("dyn", 1) => Ok(Node::Dyn(args.remove(0).into())),
            ("has", 1) => match args.remove(0) {
                Node::Select(operand, field, Selection::Plain) => {
                    Ok(Node::Select(operand, field, Selection::Test))
                }
                Node::Variable(_) => Ok(Node::Constant(true.into())),
                _ => Err("has() takes a field, as in has(object.spec). For a key, write 'key' in \
                          map."
                    .into()),
            },
            _ => call(name, false, args),
        }
    }

    /// What follows a dot.
    pub(super) fn field_or_method(&mut self, operand: Node) -> Parsed {
        let selection = self.selection();
        let name = if self.peek(0).is_quoted_name() {
            self.not_in_kubernetes =
                Some("Kubernetes has no backticks around fields. Write map['a-b'].");
            self.take().text.trim_matches('`')
        } else {
            self.name("a field's name")?
        };
        if selection == Selection::Optional || !self.skip("(") {
            return Ok(Node::Select(operand.into(), name.into(), selection));
        }
        if name == "existsOne" && !self.at_two_locals() {
            self.not_in_kubernetes = Some("With one variable, Kubernetes spells it exists_one.");
        }
        match name {
            "all" => self.each(operand, Fold::All, self.at_two_locals()),
            "exists" => self.each(operand, Fold::Exists, self.at_two_locals()),
            "existsOne" | "exists_one" => self.each(operand, Fold::ExistsOne, self.at_two_locals()),
            "map" => self.each(operand, Fold::List, false),
            "transformList" => self.each(operand, Fold::List, true),
            "transformMap" => self.each(operand, Fold::Map, true),
            "transformMapEntry" => self.each(operand, Fold::MapEntries, true),
            "sortBy" => self.each(operand, Fold::SortBy, false),
            "filter" => self.filter(operand),
            "optMap" | "optFlatMap" => {
                let local = self.local()?;
                let binding =
                    if name == "optMap" { Binding::OptionalMap } else { Binding::OptionalFlatMap };
                self.binding(operand, local, binding)
            }
            _ => {
                let args = [operand].into_iter().chain(self.arguments()?);
                call(name, true, args.collect())
            }
        }
    }

    fn at_two_locals(&self) -> bool {
        self.peek(2).is_name() && self.peek(3).text == ","
    }

    fn local(&mut self) -> Parsed<&'s str> {
        let name = self.variable_name("a name for each item")?;
        self.expect(",")?;
        Ok(name)
    }

    fn within(&mut self, locals: &[&'s str]) -> Parsed {
        let outer = self.locals.len();
        self.locals.extend(locals);
        let node = self.expression();
        self.locals.truncate(outer);
        node
    }

    fn each(&mut self, range: Node, fold: Fold, pairs: bool) -> Parsed {
        let mut locals = vec![self.local()?];
        if pairs {
            if self.peek(0).text == locals[0] {
                return Err(self.fault("a loop's two variables need two names"));
            }
            locals.push(self.local()?);
        }
        let mut filter = None;
        let mut body = self.within(&locals)?;
        if matches!(fold, Fold::List | Fold::Map | Fold::MapEntries) && self.skip(",") {
            filter = Some(body);
            body = self.within(&locals)?;
        }
        self.expect(")")?;
        Ok(Node::Loop(Loop { fold, range, pairs, filter, body }.into()))
    }

    fn filter(&mut self, range: Node) -> Parsed {
        let local = self.local()?;
        let filter = Some(self.within(&[local])?);
        self.expect(")")?;
        let each = Loop { fold: Fold::List, range, pairs: false, filter, body: Node::Local(0) };
        Ok(Node::Loop(each.into()))
    }

    fn binding(&mut self, value: Node, local: &'s str, binding: Binding) -> Parsed {
        let body = self.within(&[local])?;
        self.expect(")")?;
        Ok(Node::Bind([value, body].into(), binding))
    }
}
