//! Equality, order, membership and arithmetic.

use std::cmp::Ordering;

use super::{Fault, Run, Val, foreign::Foreign, library::time, run::Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
pub enum Operator {
    #[strum(serialize = "==")]
    Equal,
    #[strum(serialize = "!=")]
    Unequal,
    #[strum(serialize = "<")]
    Less,
    #[strum(serialize = "<=")]
    AtMost,
    #[strum(serialize = ">")]
    Greater,
    #[strum(serialize = ">=")]
    AtLeast,
    #[strum(serialize = "in")]
    In,
    #[strum(serialize = "+")]
    Add,
    #[strum(serialize = "-")]
    Subtract,
    #[strum(serialize = "*")]
    Multiply,
    #[strum(serialize = "/")]
    Divide,
    #[strum(serialize = "%")]
    Remainder,
}

/// Numbers compare across their types.
pub fn compare(left: &Val<'_>, right: &Val<'_>) -> Option<Ordering> {
    let whole = |value: &Val<'_>| match value {
        Val::Int(number) => Some(i128::from(*number)),
        Val::Uint(number) => Some(i128::from(*number)),
        _ => None,
    };
    match (left, right) {
        (Val::Bool(left), Val::Bool(right)) => Some(left.cmp(right)),
        (Val::Double(left), Val::Double(right)) => left.partial_cmp(right),
        (Val::Double(left), _) => left.partial_cmp(&(whole(right)? as f64)),
        (_, Val::Double(right)) => (whole(left)? as f64).partial_cmp(right),
        (Val::Int(_) | Val::Uint(_), _) => Some(whole(left)?.cmp(&whole(right)?)),
        (Val::Foreign(left), Val::Foreign(right)) if !left.is_of_kubernetes() => left.order(right),
        _ => Some(left.as_str()?.cmp(right.as_str()?)),
    }
}

macro_rules! checked {
    ($operator:expr, $left:expr, $right:expr) => {
        match $operator {
            Operator::Add => $left.checked_add(*$right),
            Operator::Subtract => $left.checked_sub(*$right),
            Operator::Multiply => $left.checked_mul(*$right),
            Operator::Divide => $left.checked_div(*$right),
            _ => $left.checked_rem(*$right),
        }
        .ok_or_else(|| {
            Fault::Other(if *$right == 0 { "division by zero" } else { "integer overflow" }.into())
        })
    };
}

impl<'a> Run<'_, 'a> {
    pub(super) fn equal(&self, left: &Val<'a>, right: &Val<'a>) -> Result<bool, Fault> {
        if let Some(text) = left.as_str() {
            return self.charge(1 + text.len() / 64).map(|()| Some(text) == right.as_str());
        }
        self.deeper(|| match (left, right) {
            (Val::Null, Val::Null) | (Val::Optional(None), Val::Optional(None)) => Ok(true),
            (Val::Optional(Some(left)), Val::Optional(Some(right))) => self.equal(left, right),
            (Val::Type(left), Val::Type(right)) => Ok(left == right),
            (Val::Foreign(this), Val::Foreign(other)) => {
                self.charge(left.weight() + right.weight())?;
                Ok(this == other)
            }
            _ if (left.is_list() && right.is_list()) || (left.is_map() && right.is_map()) => {
                if left.count() != right.count() {
                    return Ok(false);
                }
                for (key, value) in left.entries() {
                    match self.member(right, &key)? {
                        Some(other) if self.equal(&value, &other)? => {}
                        _ => return Ok(false),
                    }
                }
                Ok(true)
            }
            _ => Ok(compare(left, right) == Some(Ordering::Equal)),
        })
    }

    /// Where the first item is that equals `wanted`.
    pub(super) fn position(
        &self,
        items: impl Iterator<Item = Val<'a>>,
        wanted: &Val<'a>,
    ) -> Result<Option<usize>, Fault> {
        for (index, item) in items.enumerate() {
            if self.equal(wanted, &item)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    pub(super) fn apply(&self, operator: Operator, left: &Val<'a>, right: &Val<'a>) -> Outcome<'a> {
        use Operator::*;
        let unfit = || {
            let sign = <&str>::from(operator);
            Fault::NoSuchOverload(format!("{} {sign} {}", left.type_name(), right.type_name()))
        };
        let order = |holds: fn(Ordering) -> bool| {
            self.charge(left.weight() / 4)?;
            if let (Some(left), Some(right)) = (left.as_str(), right.as_str()) {
                (self.check_text_order)(left, right)?;
            }
            compare(left, right).map(|order| Val::Bool(holds(order))).ok_or_else(unfit)
        };
        match (operator, left, right) {
            (Equal, Val::Foreign(value), _)
                if value.is_of_kubernetes()
                    && !matches!(right, Val::Null)
                    && left.type_name() != right.type_name() =>
            {
                Err(unfit())
            }
            (Equal | Unequal, ..) => Ok(Val::Bool(self.equal(left, right)? == (operator == Equal))),
            (Less, ..) => order(Ordering::is_lt),
            (AtMost, ..) => order(Ordering::is_le),
            (Greater, ..) => order(Ordering::is_gt),
            (AtLeast, ..) => order(Ordering::is_ge),
            (In, ..) if right.is_map() => Ok(Val::Bool(self.member(right, left)?.is_some())),
            (In, ..) if right.is_list() => {
                Ok(Val::Bool(self.position(right.items(), left)?.is_some()))
            }
            (In, ..) => Err(unfit()),
            (_, Val::Int(left), Val::Int(right)) => checked!(operator, left, right).map(Val::Int),
            (_, Val::Uint(left), Val::Uint(right)) => {
                checked!(operator, left, right).map(Val::Uint)
            }
            (Add, Val::Double(left), Val::Double(right)) => Ok(Val::Double(left + right)),
            (Subtract, Val::Double(left), Val::Double(right)) => Ok(Val::Double(left - right)),
            (Multiply, Val::Double(left), Val::Double(right)) => Ok(Val::Double(left * right)),
            (Divide, Val::Double(left), Val::Double(right)) => Ok(Val::Double(left / right)),
            (Add | Subtract, Val::Foreign(first), Val::Foreign(second)) => {
                match (&**first, &**second) {
                    (Foreign::Bytes(first), Foreign::Bytes(second)) if operator == Add => {
                        self.charge(left.weight() + right.weight())?;
                        Ok(Foreign::Bytes([&first[..], second].concat()).into())
                    }
                    (first, second) => time::apply(operator, first, second).ok_or_else(unfit)?,
                }
            }
            (Add, ..) if left.is_list() && right.is_list() => self.joined(left, right),
            (Add, ..) => {
                let (left, right) = left.as_str().zip(right.as_str()).ok_or_else(unfit)?;
                self.charge((left.len() + right.len()) / 16)
                    .map(|()| Val::text(&[left, right].concat()))
            }
            _ => Err(unfit()),
        }
    }

    fn joined(&self, left: &Val<'a>, right: &Val<'a>) -> Outcome<'a> {
        match (left.count(), right.count()) {
            (_, 0) => Ok(left.clone()),
            (0, _) => Ok(right.clone()),
            (first, second) => {
                self.charge(first + second).map(|()| Val::list(left.items().chain(right.items())))
            }
        }
    }
}
