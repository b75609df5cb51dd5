//! Calls Kubernetes' CEL function library, which takes copies of its arguments.

use std::{collections::HashMap, sync::LazyLock};

use kube_cel::{
    KubeCelExt,
    cel::{
        self, ExecutionError, IdedExpr,
        common::ast::{CallExpr, Expr},
        objects::{Key, OptionalValue},
    },
};

use super::{
    Fault, Run, Val, limits,
    operators::Operator,
    run::{Locals, Outcome},
    tree::Node,
};
use crate::domain::clipped;

static LIBRARY: LazyLock<cel::Context<'static>> =
    LazyLock::new(|| cel::Context::default().with_all());
/// What a call costs besides its arguments and its result.
const CALL_COST: usize = 8;
/// Far above any one quantity, and far below where the library's sums would overflow.
const LARGEST_SUM: f64 = 1e25;

/// A call whose arguments are the variables `0`, `1` and so on.
#[derive(Debug)]
pub struct Call {
    name: String,
    parsed: IdedExpr,
}

impl Call {
    pub fn new(name: &str, has_receiver: bool, count: usize) -> Self {
        let mut args =
            (0..count).map(|index| IdedExpr { id: 0, expr: Expr::Ident(index.to_string()) });
        let target = if has_receiver { args.next().map(Box::new) } else { None };
        let call = CallExpr { func_name: name.into(), target, args: args.collect() };
        Self { name: name.into(), parsed: IdedExpr { id: 0, expr: Expr::Call(call) } }
    }

    /// The library has no list of its functions, but says when it is asked for one that it lacks.
    pub fn exists(name: &str) -> bool {
        let outcome = Self::new(name, false, 1).with(vec![cel::Value::Null]);
        !matches!(outcome, Err(ExecutionError::UndeclaredReference(_)))
    }

    /// Some of the library's functions panic on arguments that they do not expect.
    fn with(&self, args: Vec<cel::Value>) -> Result<cel::Value, ExecutionError> {
        let call = std::panic::AssertUnwindSafe(|| {
            let mut scope = LIBRARY.new_inner_scope();
            args.into_iter()
                .enumerate()
                .for_each(|(index, arg)| scope.add_variable_from_value(index.to_string(), arg));
            scope.resolve(&self.parsed)
        });
        std::panic::catch_unwind(call).unwrap_or(Err(ExecutionError::NoSuchOverload))
    }

    /// What must be paid beforehand for the functions whose work or result can far exceed their
    /// arguments.
    fn price(&self, args: &[Val<'_>]) -> usize {
        let size = |index: usize| {
            args.get(index).map_or(0, |arg| arg.as_str().map_or(arg.count(), str::len))
        };
        match (self.name.as_str(), args) {
            ("lists.range", [Val::Int(count)]) => usize::try_from(*count).unwrap_or(0),
            ("replace", _) => (size(0) / size(1).max(1) + 1).saturating_mul(size(2)) / 16,
            ("join", _) => size(0).saturating_mul(size(1)) / 16,
            ("split", _) => size(0) / 4,
            ("indexOf" | "lastIndexOf", _) => size(0).saturating_mul(size(1)) / 64,
            ("distinct", _) => size(0).saturating_mul(size(0)) / 8,
            ("sets.contains" | "sets.equivalent" | "sets.intersects", _) => {
                size(0).saturating_mul(size(1)) / 4
            }
            _ => 0,
        }
    }
}

impl<'a> Run<'_, 'a> {
    pub(super) fn library(
        &self,
        call: &Call,
        args: &'a [Node],
        locals: Locals<'_, 'a>,
    ) -> Outcome<'a> {
        self.call(
            call,
            &args.iter().map(|arg| self.eval(arg, locals)).collect::<Result<Vec<_>, _>>()?,
        )
    }

    pub(super) fn foreign_operator(
        &self,
        operator: Operator,
        left: &Val<'a>,
        right: &Val<'a>,
    ) -> Outcome<'a> {
        self.call(&Call::new(operator.into(), false, 2), &[left.clone(), right.clone()])
    }

    pub(super) fn foreign_size(&self, value: &Val<'a>) -> Outcome<'a> {
        self.call(&Call::new("size", false, 1), std::slice::from_ref(value))
    }

    fn call(&self, call: &Call, args: &[Val<'a>]) -> Outcome<'a> {
        match (call.name.as_str(), args) {
            ("string", [Val::Bool(flag)]) => {
                return Ok(Val::Str(if *flag { "true" } else { "false" }));
            }
            ("string", [Val::Int(number)]) => return Ok(Val::text(&number.to_string())),
            ("string", [text @ (Val::Str(_) | Val::MadeStr(_))]) => return Ok(text.clone()),
            _ => self.charge(CALL_COST.saturating_add(call.price(args)))?,
        }
        let mut args = args.iter().map(|arg| self.copy(arg)).collect::<Result<Vec<_>, _>>()?;
        // The library's own message would quote the arguments, which may be a Secret's.
        let unfit =
            || Fault::Other(format!("{}() cannot take these arguments", clipped(&call.name, 100)));
        match (call.name.as_str(), args.as_mut_slice()) {
            ("format", [cel::Value::String(format), values]) => {
                self.charge(limits::digits_of_format(format)? / 16)?;
                if !limits::can_be_formatted(values) {
                    return Err(unfit());
                }
            }
            ("quantity", [cel::Value::String(text)]) => {
                *text = limits::bounded_quantity(text).ok_or_else(unfit)?.into();
            }
            ("isQuantity", [cel::Value::String(text)]) if limits::has_vast_exponent(text) => {
                return Err(unfit());
            }
            ("sum", [cel::Value::List(items)]) if limits::sum_overflows(items) => {
                return Err(Fault::Other("integer overflow".into()));
            }
            ("sort", [cel::Value::List(items)]) if !limits::can_be_sorted(items) => {
                return Err(unfit());
            }
            _ => {}
        }
        let result = call.with(args).map_err(|_| unfit())?;
        let is_sum = matches!(call.name.as_str(), "add" | "sub");
        if (is_sum && is_huge_quantity(&result)) || limits::is_vast_duration(&result) {
            return Err(unfit());
        }
        self.taken(&result)
    }

    fn copy(&self, value: &Val<'a>) -> Result<cel::Value, Fault> {
        self.deeper(|| {
            Ok(match value {
                Val::Null => cel::Value::Null,
                Val::Bool(flag) => (*flag).into(),
                Val::Int(number) => (*number).into(),
                Val::Uint(number) => (*number).into(),
                Val::Double(number) => {
                    // As text, 1e308 has 309 digits.
                    let digits = number.abs().log10().abs().min(324.0) as usize;
                    self.charge(digits / 16)?;
                    (*number).into()
                }
                Val::Type(name) => (*name).into(),
                Val::Str(_) | Val::MadeStr(_) => {
                    let text = value.as_str().unwrap_or_default();
                    self.charge(2 + text.len() / 16).map(|()| text.into())?
                }
                Val::List(_) | Val::MadeList(_) => cel::Value::List(
                    value
                        .items()
                        .map(|item| self.copy(&item))
                        .collect::<Result<Vec<_>, _>>()?
                        .into(),
                ),
                Val::Map(_) | Val::MadeMap(_) => {
                    let entry = |(key, value)| {
                        let key: Key = self
                            .copy(&key)?
                            .try_into()
                            .map_err(|_| Fault::NoSuchOverload("a key".into()))?;
                        Ok((key, self.copy(&value)?))
                    };
                    let map =
                        value.entries().map(entry).collect::<Result<HashMap<_, _>, Fault>>()?;
                    cel::Value::Map(cel::objects::Map { map: map.into() })
                }
                Val::Optional(None) => {
                    cel::Value::Opaque(std::sync::Arc::new(OptionalValue::none()))
                }
                Val::Optional(Some(inner)) => {
                    cel::Value::Opaque(std::sync::Arc::new(OptionalValue::of(self.copy(inner)?)))
                }
                Val::Foreign(value) => {
                    self.charge(if let cel::Value::Bytes(bytes) = &**value {
                        bytes.len() / 16
                    } else {
                        0
                    })?;
                    (**value).clone()
                }
            })
        })
    }

    fn taken(&self, value: &cel::Value) -> Outcome<'a> {
        self.charge(1)?;
        Ok(match value {
            cel::Value::Null => Val::Null,
            cel::Value::Bool(flag) => Val::Bool(*flag),
            cel::Value::Int(number) => Val::Int(*number),
            cel::Value::UInt(number) => Val::Uint(*number),
            cel::Value::Float(number) => Val::Double(*number),
            cel::Value::String(text) => self.charge(text.len() / 16).map(|()| Val::text(text))?,
            cel::Value::List(items) => Val::MadeList(
                items.iter().map(|item| self.taken(item)).collect::<Result<Vec<_>, _>>()?.into(),
            ),
            cel::Value::Map(map) => {
                let entry =
                    |(key, value): (&Key, _)| Ok((self.taken(&key.into())?, self.taken(value)?));
                Val::MadeMap(map.map.iter().map(entry).collect::<Result<Vec<_>, Fault>>()?.into())
            }
            other => match <&OptionalValue>::try_from(other) {
                Ok(optional) => {
                    Val::optional(optional.value().map(|inner| self.taken(inner)).transpose()?)
                }
                Err(_) => Val::Foreign(other.clone().into()),
            },
        })
    }
}

fn is_huge_quantity(value: &cel::Value) -> bool {
    let size = Call::new("asApproximateFloat", true, 1).with(vec![value.clone()]);
    matches!(size, Ok(cel::Value::Float(size)) if size.abs() > LARGEST_SUM)
}
