//! Finds the type of each node, as Kubernetes' checker does.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    Checked, Environment, Type,
    signatures::{Overload, overloads},
    unify::{Bindings, most_general},
};
use crate::domain::{
    cel::syntax::{Binding, Fold, Loop, Node, Selection},
    clipped, listed,
};

const OPTIONALS_SINCE: u32 = 29;
const TWO_VARIABLES_SINCE: u32 = 33;
const SORTING_SINCE: u32 = 35;

type Inferred = Result<Type, String>;

struct Inference<'e> {
    environment: &'e Environment,
    bindings: Bindings,
    locals: Vec<Type>,
    types: HashMap<*const Node, Type>,
}

pub fn infer<'n>(root: &'n Node, environment: &Environment) -> Result<Checked<'n>, String> {
    let mut inference = Inference {
        environment,
        bindings: Bindings::default(),
        locals: Vec::new(),
        types: HashMap::new(),
    };
    let outcome = inference.node(root);
    let Inference { bindings, mut types, .. } = inference;
    for known in types.values_mut() {
        *known = bindings.settled(known);
    }
    if bindings.is_exhausted() {
        return Err("The types in this expression are too large to check.".into());
    }
    outcome.map(|_| Checked { root, types }).map_err(|message| clipped(&message, 600))
}

fn type_of_constant(value: &Value) -> Type {
    match value {
        Value::Null => Type::NULL,
        Value::Bool(_) => Type::BOOL,
        Value::Number(number) if number.is_i64() => Type::INT,
        Value::Number(_) => Type::DOUBLE,
        Value::String(_) => Type::STRING,
        Value::Array(_) | Value::Object(_) => Type::Dyn,
    }
}

fn type_named(name: &str) -> Type {
    let named = match name {
        "list" => Type::list(Type::Dyn),
        "map" => Type::map(Type::Dyn, Type::Dyn),
        "optional_type" => Type::optional(Type::Dyn),
        "type" => Type::Named("type", Vec::new()),
        _ => Type::plain(name),
    };
    Type::Named("type", vec![named])
}

fn with_parameters(declared: &Type, parameters: &[Type; 2]) -> Type {
    match declared {
        Type::Parameter(index) => parameters[*index].clone(),
        Type::Named(name, parts) => {
            Type::Named(name, parts.iter().map(|it| with_parameters(it, parameters)).collect())
        }
        Type::Dyn | Type::Object(_) => declared.clone(),
    }
}

impl Inference<'_> {
    fn node(&mut self, node: &Node) -> Inferred {
        let found = match node {
            Node::Constant(value) => type_of_constant(value),
            Node::Folded(_, literal) => self.node(literal)?,
            Node::Uint(_) => Type::UINT,
            Node::Bytes(_) => Type::BYTES,
            Node::Type(name) => type_named(name),
            Node::Name(name) => self.name(name)?,
            Node::Variable(name) => {
                self.environment.variables.get(name).cloned().ok_or_else(|| {
                    format!("variables.{name} is not defined before this expression.")
                })?
            }
            Node::Local(distance) => self.locals[self.locals.len() - 1 - distance].clone(),
            Node::Select(operand, field, how) => self.select(operand, field, *how)?,
            Node::Index(parts, Selection::Optional) => self.call("[?]", false, &**parts)?,
            Node::Index(parts, _) => self.call("[]", false, &**parts)?,
            Node::List(items) => Type::list(self.join(items.iter().map(|(it, opt)| (it, *opt)))?),
            Node::Map(entries) => {
                let key = self.join(entries.iter().map(|(key, ..)| (key, false)))?;
                Type::map(key, self.join(entries.iter().map(|(_, it, opt)| (it, *opt)))?)
            }
            Node::Not(operand) => self.condition(operand)?,
            Node::Dyn(inner) => self.node(inner).map(|_| Type::Dyn)?,
            Node::Logic(terms, _) => {
                terms.iter().try_fold(Type::BOOL, |_, it| self.condition(it))?
            }
            Node::Choose(parts) => self.call("?:", false, &**parts)?,
            Node::Binary(operator, sides) => self.call(operator.into(), false, &**sides)?,
            Node::Loop(each) => self.each(each)?,
            Node::Bind(parts, binding) => self.bind(parts, *binding)?,
            Node::Call(call) => self.call(&call.name, call.has_receiver, &call.args)?,
        };
        // This also counts the type's size against the limit.
        self.types.insert(node, self.bindings.resolved(&found));
        Ok(found)
    }

    fn needs(&self, minor: u32, what: &str) -> Result<(), String> {
        match self.environment.minor {
            known if known >= minor => Ok(()),
            known => Err(format!("Kubernetes 1.{known} has no {what}. That comes with 1.{minor}.")),
        }
    }

    fn name(&self, name: &str) -> Inferred {
        let names = &self.environment.names;
        let unknown = || format!("There is no variable {name} here. Use {}.", listed(names.keys()));
        names.get(name).cloned().ok_or_else(unknown)
    }

    fn fits(&mut self, given: &Type, wanted: Type) -> bool {
        self.bindings.fit(std::slice::from_ref(given), &[wanted])
    }

    fn condition(&mut self, node: &Node) -> Inferred {
        let found = self.node(node)?;
        match self.fits(&found, Type::BOOL) {
            true => Ok(Type::BOOL),
            false => {
                Err(format!("True or false is needed, not {}.", self.bindings.settled(&found)))
            }
        }
    }

    /// The type of a node that something is taken from. If that was open, it is now `dyn`.
    fn container(&mut self, node: &Node) -> Inferred {
        let found = self.node(node)?;
        let found = self.bindings.resolved(&found);
        if matches!(found, Type::Parameter(_)) {
            self.fits(&Type::Dyn, found);
            return Ok(Type::Dyn);
        }
        Ok(found)
    }

    fn select(&mut self, operand: &Node, field: &str, how: Selection) -> Inferred {
        let whole = self.container(operand)?;
        if matches!(operand, Node::Name(name) if name == "authorizer") && field == "requestResource"
        {
            return Ok(Type::plain("ResourceCheck"));
        }
        let inner = whole.parts_if("optional").map(|parts| &parts[0]);
        let found = match inner.unwrap_or(&whole) {
            Type::Dyn | Type::Parameter(_) => Type::Dyn,
            Type::Named("map", parts) => parts[1].clone(),
            Type::Object(object) => object.0.get(field).cloned().ok_or_else(|| {
                format!("There is no field {field} here, only {}.", listed(object.0.keys()))
            })?,
            other => return Err(format!("A value of the type {other} has no field {field}.")),
        };
        match how {
            Selection::Test => Ok(Type::BOOL),
            Selection::Plain if inner.is_none() => Ok(found),
            Selection::Plain | Selection::Optional => {
                self.needs(OPTIONALS_SINCE, ".?field").map(|()| Type::optional(found))
            }
        }
    }

    /// The type that the items of a literal share. Each comes with whether it is optional.
    fn join<'n>(&mut self, items: impl Iterator<Item = (&'n Node, bool)>) -> Inferred {
        let mut shared: Option<Type> = None;
        for (item, is_optional) in items {
            let mut found = self.node(item)?;
            // On `dyn` here the API server does not even answer.
            if is_optional {
                found = match found.parts_if("optional") {
                    Some(parts) => parts[0].clone(),
                    None => return Err(format!("After ? an optional is needed, not {found}.")),
                };
            }
            shared = Some(match shared {
                Some(known) if self.fits(&known, found.clone()) => {
                    most_general(&known, &found).clone()
                }
                Some(_) => Type::Dyn,
                None => found,
            });
        }
        Ok(shared.unwrap_or_else(|| self.bindings.fresh()))
    }

    fn call(&mut self, name: &str, has_receiver: bool, args: &[Node]) -> Inferred {
        let given: Vec<_> = args.iter().map(|arg| self.node(arg)).collect::<Result<_, _>>()?;
        self.resolve(name, has_receiver, &given)
    }

    /// Where several overloads fit and give different types, the result is `dyn`.
    fn resolve(&mut self, name: &str, has_receiver: bool, given: &[Type]) -> Inferred {
        let minor = self.environment.minor;
        let mut result = None;
        for overload in overloads(name).iter().filter(|overload| overload.since <= minor) {
            let Some(found) = self.attempt(overload, has_receiver, given) else { continue };
            result =
                Some(if result.is_none_or(|known| known == found) { found } else { Type::Dyn });
        }
        result.ok_or_else(|| self.no_overload(name, has_receiver, given))
    }

    fn attempt(&mut self, overload: &Overload, has_receiver: bool, given: &[Type]) -> Option<Type> {
        let parameters = [self.bindings.fresh(), self.bindings.fresh()];
        let wanted: Vec<_> =
            overload.arguments.iter().map(|it| with_parameters(it, &parameters)).collect();
        let fits = overload.has_receiver == has_receiver && self.bindings.fit(given, &wanted);
        fits.then(|| self.bindings.resolved(&with_parameters(&overload.result, &parameters)))
    }

    fn no_overload(&mut self, name: &str, has_receiver: bool, given: &[Type]) -> String {
        let types: Vec<_> = given.iter().map(|it| self.bindings.settled(it)).collect();
        let written = spelt(name, has_receiver, &types);
        let known = overloads(name);
        if let Some(later) = known.iter().find(|it| self.attempt(it, has_receiver, given).is_some())
        {
            return self.needs(later.since, &written).err().unwrap_or_default();
        }
        let forms = known.iter().filter(|it| it.since <= self.environment.minor);
        let forms: Vec<_> = forms.map(|it| spelt(name, it.has_receiver, &it.arguments)).collect();
        match forms.len() {
            0 => format!("Kubernetes has no function {name}."),
            _ if name.starts_with(char::is_alphabetic) && name != "in" => {
                format!("Kubernetes has no {written}, only {}.", listed(forms))
            }
            _ => format!("Kubernetes has no {written}: the types do not go together."),
        }
    }

    fn within(&mut self, locals: &[Type], infer: impl FnOnce(&mut Self) -> Inferred) -> Inferred {
        let outer = self.locals.len();
        self.locals.extend_from_slice(locals);
        let found = infer(self);
        self.locals.truncate(outer);
        found
    }

    fn each(&mut self, each: &Loop) -> Inferred {
        let range = self.container(&each.range)?;
        let locals = match (&range, each.pairs) {
            (Type::Named("list", item), true) => vec![Type::INT, item[0].clone()],
            (Type::Named("map", parts), true) => parts.clone(),
            (Type::Named("list" | "map", parts), false) => vec![parts[0].clone()],
            (Type::Dyn, _) => vec![Type::Dyn; 1 + usize::from(each.pairs)],
            _ => return Err(format!("A loop needs a list or a map, not {range}.")),
        };
        if each.pairs {
            self.needs(TWO_VARIABLES_SINCE, "loop with two variables")?;
        }
        self.within(&locals, |this| {
            each.filter.as_ref().map(|filter| this.condition(filter)).transpose()?;
            match each.fold {
                Fold::All | Fold::Exists | Fold::ExistsOne => this.condition(&each.body),
                Fold::List => this.node(&each.body).map(Type::list),
                Fold::Map => Ok(Type::map(locals[0].clone(), this.node(&each.body)?)),
                Fold::MapEntries => {
                    let entries = this.node(&each.body)?;
                    let map = Type::map(this.bindings.fresh(), this.bindings.fresh());
                    let fault = format!("transformMapEntry needs a map, not {entries}.");
                    this.fits(&entries, map.clone()).then_some(map).ok_or(fault)
                }
                Fold::SortBy => {
                    this.needs(SORTING_SINCE, "sortBy()")?;
                    this.node(&each.body).map(|_| range)
                }
            }
        })
    }

    fn bind(&mut self, [value, body]: &[Node; 2], binding: Binding) -> Inferred {
        if binding == Binding::Plain {
            return Err("Kubernetes has no cel.bind. Name the value in spec.variables.".into());
        }
        let optional = self.node(value)?;
        let inner = self.resolve("value", true, &[optional])?;
        let mut result = self.within(&[inner], |this| this.node(body))?;
        if binding == Binding::OptionalMap {
            result = Type::optional(result);
        }
        let none = Type::optional(self.bindings.fresh());
        self.resolve("?:", false, &[Type::BOOL, result, none])
    }
}

/// A call as it would be written, with types for its arguments.
fn spelt(name: &str, has_receiver: bool, types: &[Type]) -> String {
    match (name, types) {
        (_, [receiver, others @ ..]) if has_receiver => {
            format!("{receiver}.{name}({})", listed(others))
        }
        ("?:", [test, then, otherwise]) => format!("{test} ? {then} : {otherwise}"),
        ("[]" | "[?]", [whole, key]) => format!("{whole}{}{key}]", name.trim_end_matches(']')),
        (_, [left, right]) if name == "in" || !name.starts_with(char::is_alphabetic) => {
            format!("{left} {name} {right}")
        }
        _ => format!("{name}({})", listed(types)),
    }
}
