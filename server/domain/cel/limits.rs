//! Keeps from the function library the arguments on which it would panic, overflow or fill memory.

use std::mem::discriminant;

use kube_cel::cel::{Value, objects::OptionalValue};

use super::Fault;
use crate::domain::quota::quantity::Quantity;

/// The most digits that a clause such as `%.3f` asks for.
const MOST_PRECISION: usize = 1000;

/// How many digits the clauses of a format ask for in all.
pub fn digits_of_format(format: &str) -> Result<usize, Fault> {
    let mut digits = 0;
    let mut rest = format;
    while let Some((_, clause)) = rest.split_once('%') {
        rest = clause.strip_prefix('%').unwrap_or(clause);
        let Some(precision) = clause.strip_prefix('.') else { continue };
        let length = precision.bytes().take_while(u8::is_ascii_digit).count();
        match precision[..length].parse::<usize>() {
            Ok(precision @ ..=MOST_PRECISION) => digits += precision,
            Ok(_) | Err(_) => {
                let why = format!("format() takes a precision from 0 to {MOST_PRECISION}");
                return Err(Fault::Other(why));
            }
        }
    }
    Ok(digits)
}

/// The library would print the insides of a URL or a quantity, which Kubernetes refuses to format.
pub fn can_be_formatted(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().all(can_be_formatted),
        Value::Map(map) => map.map.values().all(can_be_formatted),
        Value::Opaque(_) => <&OptionalValue>::try_from(value).is_ok_and(|it| it.value().is_none()),
        _ => true,
    }
}

/// The library compares quantities in 128 bits at their finest scale, and `1e40` would wrap round.
/// So each is first rounded up to whole nanos, as Kubernetes does, and held to 2^63 - 1.
pub fn bounded_quantity(text: &str) -> Option<String> {
    let (sign, amount) = match text.strip_prefix('-') {
        Some(amount) if !amount.starts_with('+') => ("-", amount),
        Some(_) | None => ("", text),
    };
    let amount: Quantity = amount.parse().ok()?;
    Some(format!("{sign}{}", amount.canonical()))
}

/// Whether a quantity's exponent is near what 32 bits hold, where the library's arithmetic ends.
pub fn has_vast_exponent(text: &str) -> bool {
    let exponent = text.trim().rsplit_once(['e', 'E']).map(|(_, exponent)| exponent.parse::<i64>());
    matches!(exponent, Some(Ok(exponent)) if exponent.unsigned_abs() >= 1_000_000_000)
}

/// In a release build the library's sum would wrap round, and a large total pass for a small one.
pub fn sum_overflows(items: &[Value]) -> bool {
    let mut signed = Some(0_i64);
    let mut unsigned = Some(0_u64);
    for item in items {
        match item {
            Value::Int(number) => signed = signed.and_then(|sum| sum.checked_add(*number)),
            Value::UInt(number) => unsigned = unsigned.and_then(|sum| sum.checked_add(*number)),
            _ => {}
        }
    }
    signed.is_none() || unsigned.is_none()
}

/// Sorting panics without a total order, which NaN and mixed types do not have.
pub fn can_be_sorted(items: &[Value]) -> bool {
    let [first, _, ..] = items else { return true };
    // Past 2^53 an integer equals a double that its neighbour also equals.
    let is_exact = |item: &Value| match item {
        Value::Int(number) => number.unsigned_abs() <= 1 << 53,
        Value::UInt(number) => *number <= 1 << 53,
        other => matches!(other, Value::Float(_)),
    };
    let is_uniform = items.iter().all(|item| discriminant(item) == discriminant(first));
    let is_comparable = items.iter().all(|item| item.partial_cmp(first).is_some());
    is_comparable && (is_uniform || items.iter().all(is_exact))
}

/// Kubernetes holds a duration in 64 bits of nanoseconds, which is about 292 years.
pub fn is_vast_duration(value: &Value) -> bool {
    matches!(value, Value::Duration(duration) if duration.num_nanoseconds().is_none())
}
