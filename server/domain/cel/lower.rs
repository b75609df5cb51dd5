//! Turns the parser's tree into one with its names, loops and functions resolved.

use kube_cel::cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue},
};
use serde_json::Value;

use super::{
    functions::Function,
    library::Call,
    operators::Operator,
    pattern,
    tree::{Binding, Fold, Loop, Node, Reads, Selection},
};

const DEEPEST: usize = 100;
const TYPES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

type Lowered = Result<Node, String>;

pub fn lower(parsed: &IdedExpr) -> Result<(Node, Reads), String> {
    let mut lowering = Lowering::default();
    Ok((lowering.node(parsed)?, lowering.reads))
}

#[derive(Default)]
struct Lowering {
    locals: Vec<String>,
    reads: Reads,
    depth: usize,
}

fn name_of(parsed: &IdedExpr) -> Option<&str> {
    if let Expr::Ident(name) = &parsed.expr { Some(name) } else { None }
}

fn arguments(parsed: &IdedExpr) -> &[IdedExpr] {
    if let Expr::Call(call) = &parsed.expr { &call.args } else { &[] }
}

impl Lowering {
    fn node(&mut self, parsed: &IdedExpr) -> Lowered {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(format!(
                "An expression nests at most {DEEPEST} operations. Move a part into a variable."
            ));
        }
        let node = match &parsed.expr {
            Expr::Literal(literal) => constant(literal),
            Expr::Ident(name) => self.name(name),
            Expr::Select(select) => self.select(
                &select.operand,
                &select.field,
                if select.test { Selection::Test } else { Selection::Plain },
            )?,
            Expr::List(list) => {
                let items = list.elements.iter().enumerate();
                let items = items
                    .map(|(at, item)| Ok((self.node(item)?, list.optional_indices.contains(&at))));
                folded(Node::List(items.collect::<Result<_, String>>()?))
            }
            Expr::Map(map) => {
                let entries = map.entries.iter().map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => {
                        Ok((self.node(&entry.key)?, self.node(&entry.value)?, entry.optional))
                    }
                    EntryExpr::StructField(_) => Err("A map's keys are expressions.".to_owned()),
                });
                folded(Node::Map(entries.collect::<Result<_, _>>()?))
            }
            Expr::Comprehension(expanded) => self.expanded(expanded)?,
            Expr::Call(call) => self.call(call)?,
            Expr::Struct(_) | Expr::Unspecified => {
                return Err("Write a map instead of a typed object.".into());
            }
        };
        self.depth -= 1;
        Ok(node)
    }

    fn nodes<const N: usize>(&mut self, parsed: [&IdedExpr; N]) -> Result<Box<[Node; N]>, String> {
        let nodes: Vec<_> =
            parsed.into_iter().map(|part| self.node(part)).collect::<Result<_, _>>()?;
        Ok(nodes.try_into().expect("there is a node for each part"))
    }

    fn within(&mut self, locals: &[&str], parsed: &IdedExpr) -> Lowered {
        self.locals.extend(locals.iter().map(|name| (*name).to_owned()));
        let node = self.node(parsed);
        self.locals.truncate(self.locals.len() - locals.len());
        node
    }

    /// The name that `parsed` is, unless a loop has taken it.
    fn global<'a>(&self, parsed: &'a IdedExpr) -> Option<&'a str> {
        name_of(parsed).filter(|name| self.locals.iter().all(|local| local != name))
    }

    fn name(&mut self, name: &str) -> Node {
        if let Some(distance) = self.locals.iter().rev().position(|local| local == name) {
            return Node::Local(distance);
        } else if let Some(known) = TYPES.into_iter().find(|known| *known == name) {
            return Node::Type(known);
        }
        self.reads.names.insert(name.into());
        if name == "authorizer" { Node::ServerOnly("authorizer") } else { Node::Name(name.into()) }
    }

    fn select(&mut self, operand: &IdedExpr, field: &str, selection: Selection) -> Lowered {
        if self.global(operand) != Some("variables") {
            return Ok(Node::Select(self.node(operand)?.into(), field.into(), selection));
        }
        self.reads.names.insert("variables".into());
        self.reads.variables.insert(field.into());
        Ok(match selection {
            Selection::Plain => Node::Variable(field.into()),
            Selection::Optional => {
                Node::Function(Function::Of, vec![Node::Variable(field.into())], None)
            }
            Selection::Test => Node::Constant(true.into()),
        })
    }

    /// The parser writes each loop of one variable out as a fold. Its step shows which loop it was.
    fn expanded(&mut self, expanded: &ComprehensionExpr) -> Lowered {
        let step = &expanded.loop_step;
        let appended = |step: &'_ IdedExpr| match arguments(step).get(1).map(|list| &list.expr) {
            Some(Expr::List(list)) => list.elements.first().cloned(),
            _ => None,
        };
        let (fold, filter, body) = match (&expanded.accu_init.expr, arguments(step)) {
            (Expr::Literal(LiteralValue::Boolean(start)), [_, body]) => {
                (if **start { Fold::All } else { Fold::Exists }, None, Some(body.clone()))
            }
            (Expr::Literal(_), [body, ..]) => (Fold::ExistsOne, None, Some(body.clone())),
            (_, [filter, step, _]) => (Fold::List, Some(filter), appended(step)),
            _ => (Fold::List, None, appended(step)),
        };
        let body = body.ok_or("This loop cannot be read.")?;
        self.looped(fold, &expanded.iter_range, &[&expanded.iter_var], filter, &body)
    }

    fn looped(
        &mut self,
        fold: Fold,
        range: &IdedExpr,
        names: &[&str],
        filter: Option<&IdedExpr>,
        body: &IdedExpr,
    ) -> Lowered {
        let (range, filter) =
            (self.node(range)?, filter.map(|filter| self.within(names, filter)).transpose()?);
        Ok(Node::Loop(
            Loop { fold, range, pairs: names.len() == 2, filter, body: self.within(names, body)? }
                .into(),
        ))
    }

    fn bind(&mut self, value: &IdedExpr, name: &str, body: &IdedExpr, binding: Binding) -> Lowered {
        Ok(Node::Bind([self.node(value)?, self.within(&[name], body)?].into(), binding))
    }

    /// The loops and bindings that the parser leaves as calls.
    fn unexpanded(&mut self, name: &str, target: &IdedExpr, args: &[IdedExpr]) -> Option<Lowered> {
        let first = name_of(args.first()?)?;
        let fold = match (name, &args[1..]) {
            ("bind", [value, body]) if self.global(target) == Some("cel") => {
                return Some(self.bind(value, first, body, Binding::Plain));
            }
            ("optMap", [body]) => {
                return Some(self.bind(target, first, body, Binding::OptionalMap));
            }
            ("optFlatMap", [body]) => {
                return Some(self.bind(target, first, body, Binding::OptionalFlatMap));
            }
            ("sortBy", [body]) => {
                return Some(self.looped(Fold::SortBy, target, &[first], None, body));
            }
            ("all", [_, _]) => Fold::All,
            ("exists", [_, _]) => Fold::Exists,
            ("existsOne" | "exists_one", [_, _]) => Fold::ExistsOne,
            ("transformList", [_, _] | [_, _, _]) => Fold::List,
            ("transformMap", [_, _] | [_, _, _]) => Fold::Map,
            ("transformMapEntry", [_, _] | [_, _, _]) => Fold::MapEntries,
            _ => return None,
        };
        let filter = (args.len() == 4).then(|| &args[2]);
        Some(self.looped(fold, target, &[first, name_of(&args[1])?], filter, args.last()?))
    }

    fn call(&mut self, call: &CallExpr) -> Lowered {
        let (name, target) = (call.func_name.as_str(), call.target.as_deref());
        if let Some(lowered) = target.and_then(|target| self.unexpanded(name, target, &call.args)) {
            return lowered;
        }
        Ok(match (name, &call.args[..], Operator::named(name)) {
            (_, [left, right], Some(operator)) => {
                Node::Binary(operator, self.nodes([left, right])?)
            }
            ("_&&_" | "_||_", [left, right], _) => {
                Node::Logic(self.nodes([left, right])?, name == "_||_")
            }
            ("_?_:_", [test, then, otherwise], _) => {
                Node::Choose(self.nodes([test, then, otherwise])?)
            }
            ("!_", [operand], _) => Node::Not(self.node(operand)?.into()),
            ("dyn", [operand], _) if target.is_none() => self.node(operand)?,
            ("_[_]", [operand, key], _) => {
                Node::Index(self.nodes([operand, key])?, Selection::Plain)
            }
            ("_[?_]", [operand, key], _) => {
                Node::Index(self.nodes([operand, key])?, Selection::Optional)
            }
            (
                "_?._",
                [operand, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }],
                _,
            ) => self.select(operand, field, Selection::Optional)?,
            _ => return self.function(name, target, &call.args),
        })
    }

    fn function(&mut self, name: &str, target: Option<&IdedExpr>, args: &[IdedExpr]) -> Lowered {
        let qualified =
            target.and_then(|target| self.global(target)).map(|prefix| format!("{prefix}.{name}"));
        let (name, target) = match qualified.as_deref().filter(|name| Call::exists(name)) {
            Some(qualified) => (qualified, None),
            None => (name, target),
        };
        let args: Vec<_> =
            target.into_iter().chain(args).map(|arg| self.node(arg)).collect::<Result<_, _>>()?;
        if let (Some(Node::ServerOnly(what)), Some(_)) = (args.first(), target) {
            return Ok(Node::ServerOnly(what));
        }
        match Function::named(name, args.len()) {
            Some(function) => {
                let pattern = match args.get(1) {
                    Some(Node::Constant(Value::String(pattern))) if function.takes_pattern() => {
                        Some(pattern)
                    }
                    _ => None,
                };
                let pattern = pattern.map(|text| pattern::compile(text)).transpose();
                Ok(Node::Function(
                    function,
                    args,
                    pattern.map_err(|fault| format!("This does not compile: {fault}."))?,
                ))
            }
            None if Call::exists(name) => {
                Ok(Node::Library(Call::new(name, target.is_some(), args.len()), args))
            }
            None if name == "get" => {
                Err("CEL has no get(). Write map[?'key'].orValue('default'), and .?field for a \
                     map that may be absent: object.metadata.?annotations[?'key'].orValue('')."
                    .into())
            }
            None => Err(format!("There is no function {name} that takes these arguments.")),
        }
    }
}

fn constant(literal: &LiteralValue) -> Node {
    match literal {
        LiteralValue::Boolean(flag) => Node::Constant((**flag).into()),
        LiteralValue::Bytes(bytes) => Node::Bytes(bytes.to_vec()),
        LiteralValue::Double(number) => Node::Constant((**number).into()),
        LiteralValue::Int(number) => Node::Constant((**number).into()),
        LiteralValue::Null => Node::Constant(Value::Null),
        LiteralValue::String(text) => Node::Constant((**text).into()),
        LiteralValue::UInt(number) => Node::Uint(**number),
    }
}

/// A list or map of constants is built once.
fn folded(node: Node) -> Node {
    let value = |node: &Node, optional: bool| match node {
        Node::Constant(value) if !optional => Some(value.clone()),
        _ => None,
    };
    let entry = |(key, item, optional): &(Node, Node, bool)| {
        Some((value(key, false)?.as_str()?.to_owned(), value(item, *optional)?))
    };
    let constant: Option<Value> = match &node {
        Node::List(items) => items.iter().map(|(item, optional)| value(item, *optional)).collect(),
        Node::Map(entries) => entries.iter().map(entry).collect(),
        _ => None,
    };
    constant.map_or(node, Node::Constant)
}
