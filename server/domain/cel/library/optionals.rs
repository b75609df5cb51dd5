//! Values that may be absent.

use super::Args;
use crate::domain::cel::{
    Fault, Run, Val,
    foreign::Foreign,
    run::{Locals, Outcome},
    syntax::Call,
};

/// Go's zero time, the start of the year 1.
const ZERO_TIME: i64 = -62_135_596_800;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Function {
    #[strum(serialize = "optional.none")]
    None,
    #[strum(serialize = "optional.of")]
    Of,
    #[strum(serialize = "optional.ofNonZeroValue")]
    OfNonZero,
    #[strum(serialize = "optional.unwrap", serialize = "unwrapOpt")]
    Unwrap,
    HasValue,
    Value,
    Or,
    OrValue,
    First,
    Last,
}

/// The second argument of `or` and `orValue` is computed only where it is needed.
pub fn call<'a>(
    run: &Run<'_, 'a>,
    function: Function,
    call: &'a Call,
    locals: Locals<'_, 'a>,
) -> Outcome<'a> {
    let unfit = |values| Args { run, call, values }.unfit();
    let Some((first, others)) = call.args.split_first() else {
        return if function == Function::None {
            Ok(Val::Optional(None))
        } else {
            Err(unfit(vec![]))
        };
    };
    let value = run.eval(first, locals)?;
    match (function, &value, others) {
        (Function::Of, _, []) => Ok(Val::optional(Some(value))),
        (Function::OfNonZero, _, []) => Ok(Val::optional((!is_zero(&value)).then_some(value))),
        (Function::HasValue, Val::Optional(inner), []) => Ok(Val::Bool(inner.is_some())),
        (Function::Value | Function::OrValue, Val::Optional(Some(inner)), _) => {
            Ok((**inner).clone())
        }
        (Function::Value, Val::Optional(None), []) => {
            Err(Fault::because("optional.none() dereference"))
        }
        (Function::Or | Function::OrValue, Val::Optional(None), [other]) => run.eval(other, locals),
        // Kubernetes takes a value that is no optional for one that is present.
        (Function::Or | Function::OrValue, _, [_]) => Ok(value),
        (Function::First, list, []) if list.is_list() => Ok(Val::optional(list.item(0))),
        (Function::Last, list, []) if list.is_list() => {
            Ok(Val::optional(list.item(list.count().saturating_sub(1))))
        }
        (Function::Unwrap, list, []) if list.is_list() => {
            run.charge(list.count())?;
            let mut present = Vec::new();
            for item in list.items() {
                let Val::Optional(inner) = item else { return Err(unfit(vec![item])) };
                present.extend(inner.as_deref().cloned());
            }
            Ok(Val::list(present))
        }
        _ => Err(unfit(vec![value])),
    }
}

fn is_zero(value: &Val<'_>) -> bool {
    match (value, value.foreign()) {
        (Val::Null | Val::Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Double(0.0), _) => true,
        (_, Some(Foreign::Bytes(bytes))) => bytes.is_empty(),
        (_, Some(Foreign::Duration(nanos))) => *nanos == 0,
        (_, Some(Foreign::Timestamp(time))) => {
            (time.timestamp(), time.timestamp_subsec_nanos()) == (ZERO_TIME, 0)
        }
        _ if value.is_list() || value.is_map() => value.count() == 0,
        _ => value.as_str() == Some(""),
    }
}
