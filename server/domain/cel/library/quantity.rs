//! Quantities, with their sign and at any size.

use std::{cmp::Ordering, sync::LazyLock};

use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive, Zero, num_bigint::BigInt};
use regex::Regex;

use super::Args;
use crate::domain::cel::{Fault, Val, foreign::Foreign, run::Outcome};

/// Of digits, and of an exponent. The API server has no limit, and can take minutes without one.
const LONGEST: usize = 1000;
const NANO: i64 = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Function {
    Quantity,
    IsQuantity,
    Sign,
    IsInteger,
    AsInteger,
    AsApproximateFloat,
    Add,
    Sub,
}

/// Kubernetes keeps the digits as they were written, so `1000m` equals `1` but is no integer.
#[derive(Clone, Debug)]
pub struct Quantity {
    amount: BigDecimal,
    /// Kubernetes holds it in 64 bits. No other form counts as an integer, and `1.5Gi` has another.
    is_small: bool,
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.amount == other.amount
    }
}

pub fn call<'a>(function: Function, args: &Args<'_, 'a>) -> Outcome<'a> {
    let quantity = |index| match args.foreign(index)? {
        Foreign::Quantity(quantity) => Ok(quantity),
        _ => Err(args.unfit()),
    };
    Ok(match function {
        Function::IsQuantity => Val::Bool(Quantity::parse(args.text(0)?)?.is_some()),
        Function::Quantity => {
            let unreadable = Fault::because("a quantity is written like 2, 500m or 1.5Gi");
            Foreign::Quantity(Quantity::parse(args.text(0)?)?.ok_or(unreadable)?).into()
        }
        Function::Sign => Val::Int(quantity(0)?.amount.cmp(&BigDecimal::zero()) as i64),
        Function::IsInteger => Val::Bool(quantity(0)?.as_integer().is_some()),
        Function::AsInteger => {
            let inexact = Fault::because("cannot convert value to integer");
            Val::Int(quantity(0)?.as_integer().ok_or(inexact)?)
        }
        Function::AsApproximateFloat => Val::Double(quantity(0)?.as_float()),
        Function::Add | Function::Sub => {
            let mut other = match args.value(1)? {
                Val::Int(number) => Quantity { amount: (*number).into(), is_small: true },
                _ => quantity(1)?.clone(),
            };
            if function == Function::Sub {
                other.amount = -other.amount;
            }
            Foreign::Quantity(quantity(0)?.plus(&other)).into()
        }
    })
}

impl Quantity {
    /// None for text that is no quantity.
    fn parse(text: &str) -> Result<Option<Self>, Fault> {
        static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
            let suffix = "(?<binary>[KMGTPE])i|[eE](?<exponent>[+-]?[0-9]+)|(?<metric>[numkMGTPE])";
            let number = r"(?<sign>[+-]?)(?<whole>[0-9]*)\.?(?<fraction>[0-9]*)";
            Regex::new(&format!("^{number}(?:{suffix})?$")).expect("the pattern is fixed")
        });
        let Some(parts) = SHAPE.captures(text).filter(|_| !text.is_empty()) else {
            return Ok(None);
        };
        let rank = |group, units: &str| units.find(parts.name(group)?.as_str()).map(|it| it as i64);
        let kibis = rank("binary", " KMGTPE");
        let tens = match parts.name("exponent").map(|exponent| exponent.as_str().parse()) {
            Some(Ok(exponent)) => exponent,
            Some(Err(_)) => return Ok(None),
            None => rank("metric", "num kMGTPE").map_or(0, |rank| rank * 3 - NANO),
        };
        if text.len() > LONGEST || tens.unsigned_abs() > LONGEST as u64 {
            return Err(Fault::Other(format!("a quantity has at most {LONGEST} digits")));
        }
        let (whole, fraction) = (parts["whole"].trim_start_matches('0'), &parts["fraction"]);
        let digits = format!("{}0{whole}{fraction}", &parts["sign"]).parse();
        let digits: BigInt = digits.expect("they are digits");
        let scale = fraction.len() as i64 - tens;
        let length = (whole.len().max(1) + fraction.len()) as i64;
        let is_small = match kibis {
            Some(kibis) => fraction.is_empty() && length + kibis * 3 <= 14,
            None => length <= 18 && scale <= NANO,
        };
        if !is_small && parts["whole"].is_empty() && fraction.is_empty() {
            return Ok(None);
        }
        let factor = 1_u64 << (10 * kibis.unwrap_or(0));
        let mut amount = BigDecimal::new(digits * factor, scale);
        if !is_small && !amount.is_zero() {
            amount = amount.with_scale_round(NANO, RoundingMode::Up);
        }
        if kibis.is_some() && amount.abs() > i64::MAX {
            amount = amount.signum() * BigDecimal::from(i64::MAX);
        }
        Ok(Some(Self { amount, is_small }))
    }

    pub fn order(&self, other: &Self) -> Ordering {
        self.amount.cmp(&other.amount)
    }

    pub fn digits(&self) -> usize {
        (self.amount.digits() + self.amount.fractional_digit_count().unsigned_abs()) as usize / 16
    }

    fn as_integer(&self) -> Option<i64> {
        self.amount.to_i64().filter(|_| self.is_small && self.amount.fractional_digit_count() <= 0)
    }

    /// Go multiplies by a power of ten, which is not always the nearest double.
    fn as_float(&self) -> f64 {
        let (digits, scale) = self.amount.as_bigint_and_scale();
        let power = |exponent: i64| format!("1e{exponent}").parse().unwrap_or(f64::NAN);
        let (coarse, fine) = (-scale / 32 * 32, scale.abs() % 32);
        let factor =
            if scale > 0 { power(coarse) / power(fine) } else { power(coarse) * power(fine) };
        digits.to_f64().unwrap_or(f64::NAN) * factor
    }

    fn plus(&self, other: &Self) -> Self {
        let are_small = self.is_small && other.is_small;
        if are_small && other.amount.is_zero() {
            return self.clone();
        } else if are_small && self.amount.is_zero() {
            return other.clone();
        }
        let scale = self.amount.fractional_digit_count().max(other.amount.fractional_digit_count());
        let (left, right) = (self.amount.with_scale(scale), other.amount.with_scale(scale));
        let amount = (&left + &right).with_scale(scale);
        let fits = |amount: &BigDecimal| amount.as_bigint_and_scale().0.to_i64().is_some();
        Self { is_small: are_small && [&left, &right, &amount].into_iter().all(fits), amount }
    }
}
