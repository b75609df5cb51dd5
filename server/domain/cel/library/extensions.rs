//! Functions of CEL's extensions, which workflow conditions may call. Kubernetes 1.34 has none of
//! them, so a guardrail that is saved may not.

use std::cmp::Ordering;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};

use super::{
    Args,
    basics::overflow,
    lists::{extreme, sorted_by_key},
};
use crate::domain::cel::{Fault, Run, Val, foreign::Foreign, run::Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Reverse,
    Slice,
    Sort,
    Flatten,
    Distinct,
    Range,
    Encode,
    Decode,
    EscapeKey,
    Math(Math),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Math {
    Abs,
    Sign,
    Ceil,
    Floor,
    Round,
    Trunc,
    Sqrt,
    IsInf,
    #[strum(serialize = "isNaN")]
    IsNan,
    IsFinite,
    BitAnd,
    BitOr,
    BitXor,
    BitNot,
    BitShiftLeft,
    BitShiftRight,
    Greatest,
    Least,
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "reverse" => Self::Reverse,
            "slice" => Self::Slice,
            "sort" => Self::Sort,
            "flatten" => Self::Flatten,
            "distinct" => Self::Distinct,
            "lists.range" => Self::Range,
            "base64.encode" => Self::Encode,
            "base64.decode" => Self::Decode,
            "jsonpatch.escapeKey" => Self::EscapeKey,
            _ => Self::Math(name.strip_prefix("math.")?.parse().ok()?),
        })
    }
}

pub fn call<'a>(function: Function, args: &Args<'_, 'a>) -> Outcome<'a> {
    let count = |number: i64| usize::try_from(number).map_err(|_| args.unfit());
    let items = || Ok::<Vec<_>, Fault>(args.list(0)?.items().collect());
    Ok(match function {
        Function::Reverse => match args.value(0)?.as_str() {
            Some(text) => Val::text(&text.chars().rev().collect::<String>()),
            None => Val::list(items()?.into_iter().rev()),
        },
        Function::Slice => {
            let range = count(args.int(1)?)?..count(args.int(2)?)?;
            Val::list(items()?.get(range).ok_or(Fault::because("slice out of range"))?.to_vec())
        }
        Function::Sort => sorted_by_key(
            args.run,
            items()?.into_iter().map(|item| (item.clone(), item)).collect(),
        )?,
        Function::Flatten => {
            let mut flat = Vec::new();
            flatten(
                args.run,
                args.list(0)?,
                count(args.int_if_given(1)?.unwrap_or(1))?,
                &mut flat,
            )?;
            Val::list(flat)
        }
        Function::Distinct => {
            let mut distinct: Vec<Val<'a>> = Vec::new();
            for item in items()? {
                if args.run.position(distinct.iter().cloned(), &item)?.is_none() {
                    distinct.push(item);
                }
            }
            Val::list(distinct)
        }
        Function::Range => {
            args.run.charge(count(args.int(0)?)?)?;
            Val::list((0..args.int(0)?).map(Val::Int))
        }
        Function::Encode => Val::text(
            &BASE64_STANDARD.encode(args.value(0)?.as_bytes().ok_or_else(|| args.unfit())?),
        ),
        Function::Decode => {
            let bytes = BASE64_STANDARD_NO_PAD.decode(args.text(0)?.trim_end_matches('='));
            Foreign::Bytes(bytes.map_err(|_| Fault::because("this is not base64"))?).into()
        }
        Function::EscapeKey => Val::text(&args.text(0)?.replace('~', "~0").replace('/', "~1")),
        Function::Math(function) => math(function, args)?,
    })
}

fn flatten<'a>(
    run: &Run<'_, 'a>,
    list: &Val<'a>,
    levels: usize,
    flat: &mut Vec<Val<'a>>,
) -> Result<(), Fault> {
    run.charge(list.count())?;
    for item in list.items() {
        if levels > 0 && item.is_list() {
            run.deeper(|| flatten(run, &item, levels - 1, flat))?;
        } else {
            flat.push(item);
        }
    }
    Ok(())
}

fn math<'a>(function: Math, args: &Args<'_, 'a>) -> Outcome<'a> {
    let shift =
        || Some(args.int(1)?).filter(|bits| (0..64).contains(bits)).ok_or_else(|| args.unfit());
    Ok(match (function, args.value(0)?) {
        (Math::Greatest | Math::Least, only) if args.values.len() == 1 && !only.is_list() => {
            only.clone()
        }
        (Math::Greatest, _) => extreme(args, Ordering::Greater)?,
        (Math::Least, _) => extreme(args, Ordering::Less)?,
        (Math::Abs, Val::Int(number)) => Val::Int(number.checked_abs().ok_or_else(overflow)?),
        (Math::Abs, Val::Uint(number)) => Val::Uint(*number),
        (Math::Abs, Val::Double(number)) => Val::Double(number.abs()),
        (Math::Sign, Val::Int(number)) => Val::Int(number.signum()),
        (Math::Sign, Val::Uint(number)) => Val::Uint(1.min(*number)),
        (Math::Sign, Val::Double(0.0)) => Val::Double(0.0),
        (Math::Sign, Val::Double(number)) => Val::Double(number.signum()),
        (Math::Ceil, Val::Double(number)) => Val::Double(number.ceil()),
        (Math::Floor, Val::Double(number)) => Val::Double(number.floor()),
        (Math::Round, Val::Double(number)) => Val::Double(number.round()),
        (Math::Trunc, Val::Double(number)) => Val::Double(number.trunc()),
        (Math::Sqrt, Val::Double(number)) => Val::Double(number.sqrt()),
        (Math::IsInf, Val::Double(number)) => Val::Bool(number.is_infinite()),
        (Math::IsNan, Val::Double(number)) => Val::Bool(number.is_nan()),
        (Math::IsFinite, Val::Double(number)) => Val::Bool(number.is_finite()),
        (Math::BitAnd, Val::Int(number)) => Val::Int(number & args.int(1)?),
        (Math::BitOr, Val::Int(number)) => Val::Int(number | args.int(1)?),
        (Math::BitXor, Val::Int(number)) => Val::Int(number ^ args.int(1)?),
        (Math::BitNot, Val::Int(number)) => Val::Int(!number),
        (Math::BitShiftLeft, Val::Int(number)) => Val::Int(number << shift()?),
        (Math::BitShiftRight, Val::Int(number)) => Val::Int(number >> shift()?),
        _ => return Err(args.unfit()),
    })
}
