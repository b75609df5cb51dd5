//! Sizes, signs, comparisons by name, and conversions between CEL's own types.

use super::{Args, time};
use crate::domain::cel::{Fault, Val, foreign::Foreign, run::Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Function {
    #[strum(serialize = "-")]
    Negate,
    Size,
    Type,
    Bool,
    Bytes,
    Double,
    Int,
    String,
    Uint,
    CompareTo,
    IsGreaterThan,
    IsLessThan,
}

pub fn call<'a>(function: Function, args: &Args<'_, 'a>) -> Outcome<'a> {
    let value = args.value(0)?;
    let order = || {
        let left = Some(args.foreign(0)?).filter(|left| left.is_of_kubernetes());
        let right = args.foreign(1)?;
        left.and_then(|left| left.order(right)).ok_or_else(|| args.unfit())
    };
    let converted = match function {
        Function::Negate => return negated(args),
        Function::Size => return size(args),
        Function::Type => return Ok(Val::Type(value.type_name())),
        Function::CompareTo => return Ok(Val::Int(order()? as i64)),
        Function::IsGreaterThan => return Ok(Val::Bool(order()?.is_gt())),
        Function::IsLessThan => return Ok(Val::Bool(order()?.is_lt())),
        Function::Bool => as_bool(value).map(Val::Bool),
        Function::Bytes => {
            let bytes = value.as_str().map(str::as_bytes).or(value.as_bytes());
            bytes.map(|bytes| Foreign::Bytes(bytes.into()).into())
        }
        Function::Double => as_double(value).map(Val::Double),
        Function::Int => as_int(value).map(Val::Int),
        Function::Uint => as_uint(value).map(Val::Uint),
        Function::String if value.as_str().is_some() => Some(value.clone()),
        Function::String => as_string(value).as_deref().map(Val::text),
    };
    converted.ok_or_else(|| {
        Fault::Other(format!(
            "this {} cannot be converted to {}",
            value.type_name(),
            args.call.name
        ))
    })
}

fn negated<'a>(args: &Args<'_, 'a>) -> Outcome<'a> {
    match args.value(0)? {
        Val::Int(number) => number.checked_neg().map(Val::Int).ok_or_else(overflow),
        Val::Double(number) => Ok(Val::Double(-number)),
        Val::Foreign(value) if let Foreign::Duration(nanos) = **value => {
            Ok(Foreign::Duration(nanos.checked_neg().ok_or_else(overflow)?).into())
        }
        _ => Err(args.unfit()),
    }
}

pub fn overflow() -> Fault {
    Fault::because("integer overflow")
}

fn size<'a>(args: &Args<'_, 'a>) -> Outcome<'a> {
    let value = args.value(0)?;
    let size = if let Some(text) = value.as_str() {
        args.run.charge(text.len() / 64)?;
        text.chars().count()
    } else if value.is_list() || value.is_map() {
        value.count()
    } else {
        value.as_bytes().ok_or_else(|| args.unfit())?.len()
    };
    Ok(Val::Int(size as i64))
}

fn as_bool(value: &Val<'_>) -> Option<bool> {
    match value.as_str() {
        Some("1" | "t" | "T" | "true" | "True" | "TRUE") => Some(true),
        Some("0" | "f" | "F" | "false" | "False" | "FALSE") => Some(false),
        _ => value.as_bool().ok(),
    }
}

pub fn as_double(value: &Val<'_>) -> Option<f64> {
    match value {
        Val::Double(number) => Some(*number),
        Val::Int(number) => Some(*number as f64),
        Val::Uint(number) => Some(*number as f64),
        _ => {
            let text = value.as_str()?;
            // Go lets an underscore stand between two digits.
            let groups: Vec<_> = text.split('_').collect();
            let is_digit = |character: char| character.is_ascii_digit();
            let are_joined = groups
                .windows(2)
                .all(|it| it[0].ends_with(is_digit) && it[1].starts_with(is_digit));
            let number: f64 = groups.concat().parse().ok().filter(|_| are_joined)?;
            let overflows = number.is_infinite() && text.contains(is_digit);
            let is_signed_nan = number.is_nan() && text.starts_with(['+', '-']);
            (!overflows && !is_signed_nan).then_some(number)
        }
    }
}

fn as_int(value: &Val<'_>) -> Option<i64> {
    match (value, value.foreign()) {
        (Val::Int(number), _) => Some(*number),
        (Val::Uint(number), _) => (*number).try_into().ok(),
        (Val::Double(number), _) => (number.abs() < i64::MAX as f64).then_some(*number as i64),
        (_, Some(Foreign::Duration(nanos))) => Some(*nanos),
        (_, Some(Foreign::Timestamp(time))) => Some(time.timestamp()),
        _ => value.as_str()?.parse().ok(),
    }
}

fn as_uint(value: &Val<'_>) -> Option<u64> {
    match value {
        Val::Uint(number) => Some(*number),
        Val::Int(number) => (*number).try_into().ok(),
        Val::Double(number) => (0.0..u64::MAX as f64).contains(number).then_some(*number as u64),
        _ => value.as_str().filter(|text| !text.starts_with('+'))?.parse().ok(),
    }
}

pub fn as_string(value: &Val<'_>) -> Option<String> {
    match value {
        Val::Bool(flag) => Some(flag.to_string()),
        Val::Int(number) => Some(number.to_string()),
        Val::Uint(number) => Some(number.to_string()),
        Val::Double(number) => Some(shortest(*number)),
        Val::Foreign(foreign) => match &**foreign {
            Foreign::Bytes(bytes) => String::from_utf8(bytes.clone()).ok(),
            Foreign::Duration(nanos) => Some(time::duration_text(*nanos)),
            Foreign::Timestamp(time) => Some(time::timestamp_text(time)),
            Foreign::Ip(address) => Some(address.to_string()),
            Foreign::Cidr(network) => Some(network.to_string()),
            Foreign::Quantity(_) | Foreign::Url(_) | Foreign::Semver(_) | Foreign::Format(_) => {
                None
            }
        },
        _ => value.as_str().map(String::from),
    }
}

/// Go's `%g`.
pub fn shortest(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "+Inf" } else { "-Inf" }.into();
    }
    let scientific = format!("{number:e}");
    let Some((digits, exponent)) = scientific.split_once('e') else { return scientific };
    match exponent.parse::<i32>().expect("Rust wrote it") {
        -4..=5 => number.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}
