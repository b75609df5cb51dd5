//! Evaluates expressions over given values, within a cost limit.

use std::{
    cell::{Cell, OnceCell},
    rc::Rc,
    sync::Arc,
};

use serde_json::Value;

use super::{
    Expression, Fault, Val,
    foreign::Foreign,
    operators::Operator,
    syntax::{Binding, Node, Selection},
};

/// Roughly one for each operation, each item visited and each 16 bytes of text. The API server
/// allows an expression as much.
const BUDGET: usize = 1_000_000;
/// Through variables, expressions nest deeper than any one of them may.
const DEEPEST: usize = 160;

pub type Outcome<'a> = Result<Val<'a>, Fault>;

/// A member of `variables`, which is computed when it is first read.
#[derive(Debug)]
pub struct Variable {
    pub name: String,
    pub expression: Arc<Expression>,
}

/// Any number of expressions that share their values and one budget.
pub struct Run<'r, 'a> {
    names: &'r [(&'r str, &'a Value)],
    variables: &'a [Variable],
    computed: Vec<OnceCell<Outcome<'a>>>,
    left: Cell<usize>,
    depth: Cell<usize>,
    /// Asked before two strings are ordered.
    pub(super) check_text_order: fn(&str, &str) -> Result<(), Fault>,
}

/// The variables of the loops around a node, innermost first.
pub(super) struct Local<'s, 'a>(pub Val<'a>, pub Locals<'s, 'a>);
pub(super) type Locals<'s, 'a> = Option<&'s Local<'s, 'a>>;

impl<'r, 'a> Run<'r, 'a> {
    pub fn new(names: &'r [(&'r str, &'a Value)], variables: &'a [Variable]) -> Self {
        let computed = variables.iter().map(|_| OnceCell::new()).collect();
        Self {
            names,
            variables,
            computed,
            left: BUDGET.into(),
            depth: 0.into(),
            check_text_order: |_, _| Ok(()),
        }
    }

    /// Kubernetes orders any two strings by their letters. With this, `check` can fail the
    /// comparison instead.
    pub(crate) fn checking_text_order(self, check: fn(&str, &str) -> Result<(), Fault>) -> Self {
        Self { check_text_order: check, ..self }
    }

    pub fn value(&self, expression: &'a Expression) -> Outcome<'a> {
        self.eval(&expression.root, None)
    }

    pub fn holds(&self, expression: &'a Expression) -> Result<bool, Fault> {
        self.value(expression)?.as_bool()
    }

    pub(super) fn charge(&self, cost: usize) -> Result<(), Fault> {
        self.left.set(self.left.get().saturating_sub(cost));
        if self.left.get() == 0 { Err(Fault::TooCostly) } else { Ok(()) }
    }

    /// Runs `inner` one level down, and charges for the step.
    pub(super) fn deeper<T>(&self, inner: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        self.charge(if self.depth.get() < DEEPEST { 1 } else { BUDGET })?;
        self.depth.update(|depth| depth + 1);
        let outcome = inner();
        self.depth.update(|depth| depth - 1);
        outcome
    }

    pub(super) fn eval(&self, node: &'a Node, locals: Locals<'_, 'a>) -> Outcome<'a> {
        self.deeper(|| match node {
            Node::Constant(value) | Node::Folded(value, _) => Ok(value.into()),
            Node::Uint(number) => Ok(Val::Uint(*number)),
            Node::Bytes(bytes) => {
                self.charge(bytes.len() / 16)?;
                Ok(Foreign::Bytes(bytes.clone()).into())
            }
            Node::Dyn(inner) => self.eval(inner, locals),
            Node::Type(name) => Ok(Val::Type(name)),
            Node::Name(name) => self.named(name),
            Node::Variable(name) => self.variable(name),
            Node::Local(distance) => {
                let local = std::iter::successors(locals, |local| local.1).nth(*distance);
                Ok(local.expect("locals are resolved when compiling").0.clone())
            }
            Node::Select(operand, field, how) => {
                self.select(&self.eval(operand, locals)?, &Val::Str(field), *how)
            }
            Node::Index(parts, how) => {
                self.both(parts, locals, |operand, key| self.select(operand, key, *how))
            }
            Node::List(items) => self.list(items, locals),
            Node::Map(entries) => self.map(entries, locals),
            Node::Not(operand) => self.test(operand, locals).map(|holds| Val::Bool(!holds)),
            Node::Logic(sides, decides) => {
                decide(sides.iter().map(|side| self.test(side, locals)), *decides)
            }
            Node::Choose(parts) => self.choose(parts, locals),
            // Kubernetes does not compute what it would look for in `[]`.
            Node::Binary(Operator::In, sides)
                if sides[1].constant() == Some(&Value::Array(Vec::new())) =>
            {
                Ok(Val::Bool(false))
            }
            Node::Binary(operator, sides) => {
                self.both(sides, locals, |left, right| self.apply(*operator, left, right))
            }
            Node::Loop(each) => self.each(each, locals),
            Node::Bind(parts, binding) => self.bind(parts, *binding, locals),
            Node::Call(call) => self.call(call, locals),
        })
    }

    pub(super) fn test(&self, node: &'a Node, locals: Locals<'_, 'a>) -> Result<bool, Fault> {
        self.eval(node, locals)?.as_bool()
    }

    fn choose(
        &self,
        [test, then, otherwise]: &'a [Node; 3],
        locals: Locals<'_, 'a>,
    ) -> Outcome<'a> {
        let branch = if self.test(test, locals)? { then } else { otherwise };
        let Node::Select(operand, field, Selection::Test) = branch else {
            return self.eval(branch, locals);
        };
        // As a whole branch, `has(a.?b.c)` gives Kubernetes an optional in place of a bool.
        let operand = self.eval(operand, locals)?;
        let found = self.select(&operand, &Val::Str(field), Selection::Test)?;
        Ok(if matches!(operand, Val::Optional(_)) { Val::optional(Some(found)) } else { found })
    }

    fn both(
        &self,
        [first, second]: &'a [Node; 2],
        locals: Locals<'_, 'a>,
        combine: impl FnOnce(&Val<'a>, &Val<'a>) -> Outcome<'a>,
    ) -> Outcome<'a> {
        combine(&self.eval(first, locals)?, &self.eval(second, locals)?)
    }

    fn named(&self, name: &str) -> Outcome<'a> {
        if name == "authorizer" {
            return Err(Fault::ServerOnly("authorizer"));
        }
        let found = self.names.iter().find(|(known, _)| *known == name);
        found.map(|(_, value)| (*value).into()).ok_or_else(|| Fault::NoSuchKey(name.into()))
    }

    fn variable(&self, name: &str) -> Outcome<'a> {
        let index = self.variables.iter().position(|variable| variable.name == name);
        let index = index.ok_or_else(|| Fault::NoSuchKey(name.into()))?;
        if let Some(known) = self.computed[index].get() {
            return known.clone();
        }
        let outcome = self.value(&self.variables[index].expression);
        self.computed[index].get_or_init(|| outcome).clone()
    }

    /// Once a selection is optional, so is the rest of its chain.
    fn select(&self, operand: &Val<'a>, key: &Val<'a>, how: Selection) -> Outcome<'a> {
        let (found, how) = match operand {
            Val::Optional(inner) => {
                let found =
                    inner.as_ref().map(|inner| self.member(inner, key)).transpose()?.flatten();
                (found, if how == Selection::Test { how } else { Selection::Optional })
            }
            _ => (self.member(operand, key)?, how),
        };
        match how {
            Selection::Test => Ok(Val::Bool(found.is_some())),
            Selection::Optional => Ok(Val::optional(found)),
            Selection::Plain => found.ok_or_else(|| match key {
                Val::Int(index) => Fault::Other(format!("index out of bounds: {index}")),
                _ => Fault::NoSuchKey(crate::domain::clipped(
                    key.as_str().unwrap_or(key.type_name()),
                    100,
                )),
            }),
        }
    }

    /// Null and other scalars have no members.
    pub(super) fn member(
        &self,
        operand: &Val<'a>,
        key: &Val<'a>,
    ) -> Result<Option<Val<'a>>, Fault> {
        Ok(match (operand, key) {
            (Val::Map(map), _) => {
                let Some(key) = key.as_str() else { return Ok(None) };
                self.charge(key.len() / 16)?;
                map.get(key).map(Val::from)
            }
            (Val::MadeMap(entries), _) => {
                for (known, value) in entries.iter() {
                    if self.equal(known, key)? {
                        return Ok(Some(value.clone()));
                    }
                }
                None
            }
            (_, Val::Int(index)) if operand.is_list() => {
                usize::try_from(*index).ok().and_then(|at| operand.item(at))
            }
            (_, Val::Uint(index)) if operand.is_list() => {
                usize::try_from(*index).ok().and_then(|at| operand.item(at))
            }
            (_, Val::Double(index)) if operand.is_list() && index.fract() == 0.0 => {
                operand.item(*index as usize).filter(|_| *index >= 0.0)
            }
            _ if operand.is_list() => {
                return Err(Fault::NoSuchOverload(format!(
                    "a list is indexed by int, not by {}",
                    key.type_name()
                )));
            }
            _ => None,
        })
    }

    /// None for an optional item that is absent.
    fn part(
        &self,
        node: &'a Node,
        optional: bool,
        locals: Locals<'_, 'a>,
    ) -> Result<Option<Val<'a>>, Fault> {
        Ok(match self.eval(node, locals)? {
            Val::Optional(inner) if optional => inner.as_deref().cloned(),
            other if optional => return Err(no_optional(&other)),
            value => Some(value),
        })
    }

    fn list(&self, items: &'a [(Node, bool)], locals: Locals<'_, 'a>) -> Outcome<'a> {
        let items = items
            .iter()
            .filter_map(|(item, optional)| self.part(item, *optional, locals).transpose());
        Ok(Val::MadeList(Rc::new(items.collect::<Result<_, _>>()?)))
    }

    fn map(&self, entries: &'a [(Node, Node, bool)], locals: Locals<'_, 'a>) -> Outcome<'a> {
        let mut made: Vec<(Val<'a>, Val<'a>)> = Vec::new();
        for (key, value, optional) in entries {
            let key = self.eval(key, locals)?;
            let value = self.part(value, *optional, locals)?;
            // Of two entries with one key, the later counts.
            if let Some(earlier) = self.position(made.iter().map(|(key, _)| key.clone()), &key)? {
                made.remove(earlier);
            }
            made.extend(value.map(|value| (key, value)));
        }
        Ok(Val::MadeMap(made.into()))
    }

    fn bind(
        &self,
        [value, body]: &'a [Node; 2],
        binding: Binding,
        locals: Locals<'_, 'a>,
    ) -> Outcome<'a> {
        let with = |value| self.eval(body, Some(&Local(value, locals)));
        match (binding, self.eval(value, locals)?) {
            (Binding::Plain, value) => with(value),
            (_, Val::Optional(None)) => Ok(Val::Optional(None)),
            (Binding::OptionalMap, Val::Optional(Some(inner))) => {
                Ok(Val::optional(Some(with((*inner).clone())?)))
            }
            (_, Val::Optional(Some(inner))) => with((*inner).clone()),
            (_, other) => Err(no_optional(&other)),
        }
    }
}

fn no_optional(value: &Val<'_>) -> Fault {
    Fault::NoSuchOverload(format!("an optional is needed, not {}", value.type_name()))
}

/// One deciding answer outweighs errors, whichever came first.
pub(super) fn decide<'a>(
    answers: impl Iterator<Item = Result<bool, Fault>>,
    decides: bool,
) -> Outcome<'a> {
    let mut fault = None;
    for answer in answers {
        match answer {
            Ok(answer) if answer == decides => return Ok(Val::Bool(decides)),
            Ok(_) => {}
            Err(Fault::TooCostly) => return Err(Fault::TooCostly),
            Err(found) => fault = fault.or(Some(found)),
        }
    }
    fault.map_or(Ok(Val::Bool(!decides)), Err)
}
