//! The most that the API server expects an expression to cost, which decides whether it takes a
//! CRD's rule.

use serde_json::Value;

use super::{Checked, Declared, Type};
use crate::domain::cel::{
    operators::Operator,
    syntax::{Binding, Call, Fold, Loop, Node, Selection},
};

const UNBOUNDED: u64 = u64::MAX;
const NEW_LIST: u64 = 10;
const NEW_MAP: u64 = 30;

/// What the estimator knows of where a value comes from.
#[derive(Clone, Copy)]
enum Origin<'d> {
    /// It was computed. The API server takes any part of such a value for `self`.
    Computed,
    Schema(&'d Declared),
    /// The key of a map, which counts as empty.
    Key,
    Lost,
}

#[derive(Clone, Copy)]
struct Estimate<'d> {
    cost: u64,
    /// Where the operation itself shows it.
    size: Option<u64>,
    origin: Origin<'d>,
}

impl Estimate<'_> {
    fn new(cost: u64, size: Option<u64>) -> Self {
        Self { cost, size, origin: Origin::Computed }
    }
}

struct Estimator<'c> {
    checked: &'c Checked<'c>,
    own: &'c Declared,
    locals: Vec<Estimate<'c>>,
}

/// An argument, as the cost of a call depends on it.
struct Operand<'c> {
    node: &'c Node,
    of: &'c Type,
    size: u64,
    origin: Origin<'c>,
}

impl Checked<'_> {
    /// `own` is what `self` and `oldSelf` are.
    pub fn cost(&self, own: &Declared) -> u64 {
        Estimator { checked: self, own, locals: Vec::new() }.node(self.root).cost
    }
}

fn total(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, u64::saturating_add)
}

fn scaled(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

/// What one pass over a string costs.
fn pass(size: u64) -> u64 {
    scaled(size, 0.1)
}

fn written_length(node: &Node) -> Option<u64> {
    node.constant().and_then(Value::as_str).map(|text| text.chars().count() as u64)
}

fn largest_written_item(literal: &Node) -> Option<u64> {
    let size = |item: &Value| item.as_str().map_or(1, |text| text.chars().count() as u64);
    match literal.constant()? {
        Value::Array(items) => items.iter().map(size).max(),
        Value::Object(entries) => entries.values().map(size).max(),
        _ => None,
    }
}

impl<'c> Estimator<'c> {
    fn node(&mut self, node: &'c Node) -> Estimate<'c> {
        match node {
            Node::Constant(_) | Node::Uint(_) => Estimate::new(0, written_length(node).or(Some(1))),
            Node::Bytes(bytes) => Estimate::new(0, Some(bytes.len() as u64)),
            Node::Folded(_, literal) => self.node(literal),
            Node::Type(_) | Node::Name(_) | Node::Variable(_) => {
                Estimate { cost: 1, size: None, origin: Origin::Schema(self.own) }
            }
            Node::Local(distance) => {
                Estimate { cost: 1, ..self.locals[self.locals.len() - 1 - distance] }
            }
            Node::Select(operand, field, how) => self.select(operand, field, *how),
            Node::Index(parts, how) => {
                let (cost, operands) = self.operands(node);
                let is_tracked = *how == Selection::Plain
                    && self.checked.type_of(&parts[0]).name() != Some("optional");
                let origin =
                    if is_tracked { self.element(operands[0].origin) } else { Origin::Computed };
                Estimate { cost: total([cost, 1]), size: largest_written_item(&parts[0]), origin }
            }
            Node::List(items) => {
                Estimate::new(total([self.operands(node).0, NEW_LIST]), Some(items.len() as u64))
            }
            Node::Map(entries) => {
                Estimate::new(total([self.operands(node).0, NEW_MAP]), Some(entries.len() as u64))
            }
            Node::Not(_) => Estimate::new(total([self.operands(node).0, 1]), None),
            Node::Logic(..) => Estimate::new(self.operands(node).0, None),
            Node::Dyn(inner) => {
                let (cost, operand) = self.operand(inner);
                Estimate::new(total([cost, 1]), Some(operand.size))
            }
            Node::Choose(parts) => {
                let [test, then, otherwise] = parts.each_ref().map(|part| self.operand(part));
                Estimate::new(
                    total([test.0, then.0.max(otherwise.0)]),
                    Some(then.1.size.max(otherwise.1.size)),
                )
            }
            Node::Binary(operator, _) => {
                let (cost, operands) = self.operands(node);
                let own = binary(*operator, &operands[0], &operands[1]);
                Estimate::new(total([cost, own.cost]), own.size)
            }
            Node::Loop(each) => self.each(each),
            Node::Bind(parts, binding) => self.bind(parts, *binding),
            Node::Call(call) => {
                let (cost, operands) = self.operands(node);
                let own = self.call(call, &operands);
                Estimate::new(total([cost, own.cost]), own.size)
            }
        }
    }

    /// With what it costs to compute.
    fn operand(&mut self, node: &'c Node) -> (u64, Operand<'c>) {
        let (estimate, of) = (self.node(node), self.checked.type_of(node));
        let size = estimate.size.unwrap_or_else(|| size(estimate.origin, of));
        (estimate.cost, Operand { node, of, size, origin: estimate.origin })
    }

    fn operands(&mut self, node: &'c Node) -> (u64, Vec<Operand<'c>>) {
        let (costs, operands): (Vec<_>, _) =
            node.children().into_iter().map(|child| self.operand(child)).unzip();
        (total(costs), operands)
    }

    fn part(
        &self,
        whole: Origin<'c>,
        find: impl FnOnce(&'c Declared) -> Option<Origin<'c>>,
    ) -> Origin<'c> {
        match whole {
            Origin::Computed => Origin::Schema(self.own),
            Origin::Schema(declared) => find(declared).unwrap_or(Origin::Lost),
            Origin::Key | Origin::Lost => Origin::Lost,
        }
    }

    fn element(&self, whole: Origin<'c>) -> Origin<'c> {
        self.part(whole, |declared| declared.element.as_deref().map(Origin::Schema))
    }

    fn select(&mut self, operand: &'c Node, field: &str, how: Selection) -> Estimate<'c> {
        let (cost, whole) = self.operand(operand);
        match how {
            Selection::Test => Estimate::new(cost, None),
            Selection::Optional => Estimate::new(total([cost, 1]), None),
            Selection::Plain => {
                let has_fields = matches!(whole.of, Type::Object(_) | Type::Named("map", _));
                let origin =
                    self.part(whole.origin, |it| it.fields.get(field).map(|it| Origin::Schema(it)));
                Estimate { cost: total([cost, has_fields.into()]), size: None, origin }
            }
        }
    }

    /// The API server writes a loop out as a start, a step for each item, and an end.
    fn each(&mut self, each: &'c Loop) -> Estimate<'c> {
        let (range_cost, range) = self.operand(&each.range);
        let is_list = range.of.name() == Some("list");
        let key = self.part(range.origin, |it| it.of.parts_if("map").map(|_| Origin::Key));
        let origins = match (each.pairs, is_list) {
            (true, _) => vec![key, self.element(range.origin)],
            (false, true) => vec![self.element(range.origin)],
            (false, false) => vec![key],
        };
        let outer = self.locals.len();
        self.locals.extend(origins.into_iter().map(|origin| Estimate {
            cost: 0,
            size: None,
            origin,
        }));
        let filter = each.filter.as_ref().map_or(0, |filter| self.node(filter).cost);
        let body = self.node(&each.body).cost;
        self.locals.truncate(outer);
        let (start_and_end, step, size) = match each.fold {
            Fold::All => (1, 3, 1),
            Fold::Exists => (1, 4, 1),
            Fold::ExistsOne => (2, 2, 1),
            Fold::List | Fold::SortBy => (NEW_LIST + 1, NEW_LIST + 2, range.size),
            Fold::Map => (NEW_MAP + 1, 3, range.size),
            Fold::MapEntries => (NEW_MAP + 1, 2, range.size),
        };
        let steps = range.size.saturating_mul(total([filter, body, step]));
        Estimate::new(total([range_cost, start_and_end, steps]), Some(size))
    }

    /// The API server writes the optional out twice: once to test it, and once to take its value.
    fn bind(&mut self, [value, body]: &'c [Node; 2], binding: Binding) -> Estimate<'c> {
        let value = self.node(value).cost;
        self.locals.push(Estimate::new(0, None));
        let body = self.node(body).cost;
        self.locals.pop();
        let wrapping = u64::from(binding == Binding::OptionalMap);
        Estimate::new(total([value, value, 2, NEW_LIST, body, wrapping]), None)
    }

    fn call(&self, call: &Call, operands: &[Operand<'c>]) -> Estimate<'c> {
        let Some(first) = operands.first() else { return Estimate::new(1, None) };
        let (text, other) = (first.size, operands.get(1).map_or(0, |second| second.size));
        let item = match first.of.parts_if("list") {
            Some([of]) if matches!(first.origin, Origin::Computed) => {
                Some((of, size(Origin::Lost, of)))
            }
            Some([of]) => Some((of, size(self.element(first.origin), of))),
            _ => None,
        };
        let searching = pass(total([text, 1])).saturating_mul(scaled(other, 0.25));
        let is_of = |wanted: Type| *first.of == wanted || *first.of == Type::Dyn;
        let (cost, size) = match call.name.as_str() {
            "startsWith" | "endsWith" => (pass(other), None),
            "contains" => (pass(text).saturating_mul(pass(other)), None),
            "matches" if call.has_receiver => (searching, None),
            "find" | "findAll" => (searching, Some(text)),
            "lowerAscii" | "upperAscii" | "substring" | "trim" | "url" => (pass(text), Some(text)),
            "replace" => (scaled(text, 0.2), Some(replaced_size(operands))),
            "split" => {
                let limit = call.args.get(2).and_then(Node::constant).and_then(Value::as_i64);
                (scaled(text, 0.2), Some(limit.map_or(text, i64::cast_unsigned)))
            }
            "join" => {
                let items = text.saturating_mul(item.map_or(0, |(_, size)| size));
                let joined = total([items, other.saturating_mul(text.saturating_sub(1))]);
                (pass(joined), Some(joined))
            }
            "isSorted" | "sum" | "max" | "min" | "indexOf" | "lastIndexOf" => match item {
                Some((Type::Named("string" | "bytes", _), size)) => {
                    (text.saturating_mul(total([1, pass(size)])), None)
                }
                Some(_) => (text, None),
                None => (pass(text), None),
            },
            "format" | "quantity" | "isQuantity" | "cidr" | "isCIDR" | "isIP" | "semver"
            | "isSemver" => (pass(text), None),
            "ip" if !call.has_receiver => (pass(text), None),
            "ip.isCanonical" => (scaled(text, 0.2), None),
            "containsIP" | "containsCIDR" => {
                let reading = if operands[1].of.is_of_kubernetes() { 0 } else { pass(other) };
                (total([if call.name == "containsIP" { 4 } else { 7 }, reading]), None)
            }
            "validate" => (pass(other).saturating_mul(32), None),
            "strings.quote" => (pass(text), Some(total([text, text, 2]))),
            "bytes" if is_of(Type::STRING) => (pass(text), Some(text.saturating_mul(4))),
            "string" if is_of(Type::BYTES) => {
                (pass(text).max((*first.of == Type::Dyn).into()), Some(text))
            }
            "sets.contains" | "sets.intersects" => (total([1, text.saturating_mul(other)]), None),
            "sets.equivalent" => (total([1, text.saturating_mul(other).saturating_mul(2)]), None),
            _ => (1, None),
        };
        Estimate::new(cost, size)
    }
}

fn size(origin: Origin<'_>, of: &Type) -> u64 {
    let of = of.parts_if("optional").map_or(of, |parts| &parts[0]);
    let is_scalar = of.is_time() || matches!(of.name(), Some("bool" | "int" | "uint" | "double"));
    match origin {
        Origin::Schema(declared) => declared.most,
        Origin::Key => 0,
        Origin::Computed | Origin::Lost if is_scalar => 1,
        Origin::Computed | Origin::Lost => UNBOUNDED,
    }
}

fn replaced_size(operands: &[Operand<'_>]) -> u64 {
    let (text, new) = (operands[0].size, operands[2].size);
    match written_length(operands[1].node).unwrap_or(0) {
        0 => total([total([text, 1]).saturating_mul(new), text]),
        old if new <= old => text,
        old => text.div_ceil(old).saturating_mul(new),
    }
}

/// Where an operand is `dyn`, the dearest overload that could apply counts.
fn binary<'d>(operator: Operator, left: &Operand<'_>, right: &Operand<'_>) -> Estimate<'d> {
    use Operator::*;
    let may_be = |names: &[&str]| {
        [left, right].iter().all(|it| it.of.name().is_none_or(|name| names.contains(&name)))
    };
    let are_text = may_be(&["string", "bytes"]);
    let are_unknown = may_be(&[]);
    let shorter = pass(left.size.min(right.size));
    let both = total([left.size, right.size]);
    match operator {
        Equal if left.of.is_of_kubernetes() && left.of == right.of => Estimate::new(1, None),
        Equal | Unequal => Estimate::new(shorter, None),
        Less | AtMost | Greater | AtLeast if are_text => {
            Estimate::new(shorter.max(are_unknown.into()), None)
        }
        In if right.of.name() != Some("map") => Estimate::new(right.size, None),
        Add if are_text => Estimate::new(pass(both), Some(both)),
        Add if may_be(&["list"]) => Estimate::new(1, Some(both)),
        _ => Estimate::new(1, None),
    }
}
