//! Lists, and lists taken as sets.

use std::cmp::Ordering;

use super::{Args, strings};
use crate::domain::cel::{
    Fault, Run, Val,
    check::Type,
    foreign::Foreign,
    operators::{Operator, compare},
    run::Outcome,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Function {
    IsSorted,
    Sum,
    Min,
    Max,
    IndexOf,
    LastIndexOf,
    Join,
    #[strum(serialize = "sets.contains")]
    Contains,
    #[strum(serialize = "sets.equivalent")]
    Equivalent,
    #[strum(serialize = "sets.intersects")]
    Intersects,
}

pub fn call<'a>(function: Function, args: &Args<'_, 'a>) -> Outcome<'a> {
    let run = args.run;
    match function {
        Function::IsSorted => is_sorted(args),
        Function::Sum => sum(args),
        Function::Min => extreme(args, Ordering::Less),
        Function::Max => extreme(args, Ordering::Greater),
        Function::IndexOf | Function::LastIndexOf => {
            index_of(args, function == Function::LastIndexOf)
        }
        Function::Join => join(args),
        Function::Contains => contains(run, args.list(0)?, args.list(1)?).map(Val::Bool),
        Function::Equivalent => {
            let (left, right) = (args.list(0)?, args.list(1)?);
            Ok(Val::Bool(contains(run, left, right)? && contains(run, right, left)?))
        }
        Function::Intersects => {
            let (left, right) = (args.list(0)?, args.list(1)?);
            for item in left.items() {
                if run.position(right.items(), &item)?.is_some() {
                    return Ok(Val::Bool(true));
                }
            }
            Ok(Val::Bool(false))
        }
    }
}

fn contains<'a>(run: &Run<'_, 'a>, whole: &Val<'a>, part: &Val<'a>) -> Result<bool, Fault> {
    for item in part.items() {
        if run.position(whole.items(), &item)?.is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The items to compare. Kubernetes passes over a pair that has no order, such as 1 and 'a'.
fn comparable<'a>(args: &Args<'_, 'a>) -> Result<Vec<Val<'a>>, Fault> {
    let items = match &args.values[..] {
        [_, _, ..] => args.values.clone(),
        _ => args.list(0)?.items().collect(),
    };
    args.run.charge(items.iter().map(Val::weight).sum())?;
    let has_order =
        |item: &Val<'a>| matches!(item, Val::Double(_)) || compare(item, item).is_some();
    if items.iter().all(has_order) { Ok(items) } else { Err(args.unfit()) }
}

fn is_sorted<'a>(args: &Args<'_, 'a>) -> Outcome<'a> {
    let in_order =
        |first: &Val<'a>, next: &Val<'a>| compare(first, next) != Some(Ordering::Greater);
    Ok(Val::Bool(comparable(args)?.is_sorted_by(in_order)))
}

pub fn extreme<'a>(args: &Args<'_, 'a>, wanted: Ordering) -> Outcome<'a> {
    let further = |best, item| if compare(&item, &best) == Some(wanted) { item } else { best };
    let found = comparable(args)?.into_iter().reduce(further);
    found.ok_or_else(|| Fault::Other(format!("{} called on empty list", args.call.name)))
}

fn sum<'a>(args: &Args<'_, 'a>) -> Outcome<'a> {
    let list = args.list(0)?;
    let declared = args.call.summand.get().and_then(Type::name);
    let zero = match declared.or(list.item(0).map(|first| first.type_name())) {
        None | Some("int") => Val::Int(0),
        Some("uint") => Val::Uint(0),
        Some("double") => Val::Double(0.0),
        Some("google.protobuf.Duration") => Foreign::Duration(0).into(),
        Some(_) => return Err(args.unfit()),
    };
    list.items().try_fold(zero, |sum, item| args.run.apply(Operator::Add, &sum, &item))
}

fn index_of<'a>(args: &Args<'_, 'a>, backwards: bool) -> Outcome<'a> {
    if args.value(0)?.as_str().is_some() {
        return strings::index_of(args, backwards);
    }
    let (list, wanted) = (args.list(0)?, args.value(1)?);
    let found = if backwards {
        let items = (0..list.count()).rev().filter_map(|index| list.item(index));
        args.run.position(items, wanted)?.map(|from_end| list.count() - 1 - from_end)
    } else {
        args.run.position(list.items(), wanted)?
    };
    Ok(Val::Int(found.map_or(-1, |index| index as i64)))
}

fn join<'a>(args: &Args<'_, 'a>) -> Outcome<'a> {
    let separator = if args.values.len() > 1 { args.text(1)? } else { "" };
    let items: Vec<_> = args.list(0)?.items().collect();
    let texts: Option<Vec<_>> = items.iter().map(Val::as_str).collect();
    let texts = texts.ok_or_else(|| args.unfit())?;
    args.run.charge(texts.iter().map(|text| text.len() + separator.len()).sum::<usize>() / 16)?;
    Ok(Val::text(&texts.join(separator)))
}

/// Takes each item with its key.
pub fn sorted_by_key<'a>(run: &Run<'_, 'a>, mut keyed: Vec<(Val<'a>, Val<'a>)>) -> Outcome<'a> {
    run.charge(keyed.iter().map(|(_, key)| 8 + 8 * key.weight()).sum())?;
    let [(_, first), _, ..] = &keyed[..] else {
        return Ok(Val::list(keyed.into_iter().map(|(item, _)| item)));
    };
    // Sorting needs a total order. Past 2^53 an integer equals a double that its neighbour equals.
    let is_exact = |key: &Val<'a>| match key {
        Val::Int(number) => number.unsigned_abs() <= 1 << 53,
        Val::Uint(number) => *number <= 1 << 53,
        other => matches!(other, Val::Double(_)),
    };
    let keys = || keyed.iter().map(|(_, key)| key);
    let is_uniform = keys().all(|key| key.type_name() == first.type_name());
    if keys().any(|key| compare(key, first).is_none()) || !(is_uniform || keys().all(is_exact)) {
        return Err(Fault::because("sorting needs values of one ordered type"));
    }
    keyed.sort_by(|(_, left), (_, right)| compare(left, right).unwrap_or(Ordering::Equal));
    Ok(Val::list(keyed.into_iter().map(|(item, _)| item)))
}
