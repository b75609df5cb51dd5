//! Keeps a condition from ordering quantities and durations as text, by which 16 is less than 8.

use crate::domain::{
    cel::{Comparison, Fault, Operand, Relation},
    quota::quantity::Quantity,
    values::span::Span,
};

/// For a comparison as it is written. The refusal shows the right form.
pub(super) fn check(comparison: &Comparison) -> Result<(), String> {
    if comparison.relation != Relation::Order {
        return Ok(());
    }
    let mut field = Vec::new();
    let mut literal = None;
    for side in [&comparison.left, &comparison.right] {
        match side {
            Operand::Field(path) => field = path.iter().map(String::as_str).collect(),
            Operand::Literals(texts) => literal = texts.first().map(String::as_str),
            Operand::Computed => {}
        }
    }
    match (&field[..], literal) {
        (["request", "expires_in"], _) | (["request", "expires_in_seconds"], Some(_)) => {
            Err(as_seconds(literal))
        }
        (["request", amounts @ ("quota" | "resulting_quota" | "budget"), key], _) => {
            Err(as_quantities(&format!("request.{amounts}['{key}']"), literal))
        }
        (_, Some(text)) if is_amount(text) => Err(as_quantities("…", literal)),
        _ => Ok(()),
    }
}

/// For a comparison as it runs, which also meets what was stored unchecked or is computed.
pub(super) fn refuse_as_text(left: &str, right: &str) -> Result<(), Fault> {
    if is_amount(left) || is_amount(right) {
        return Err(Fault::Other("it orders an amount as text, where it needs quantity()".into()));
    }
    Ok(())
}

fn is_amount(text: &str) -> bool {
    text.parse::<Quantity>().is_ok() || text.parse::<Span>().is_ok()
}

fn as_quantities(field: &str, literal: Option<&str>) -> String {
    let limit = literal.filter(|text| text.parse::<Quantity>().is_ok()).unwrap_or("8");
    format!(
        "This orders a quantity as text, by which '16' is less than '8'. Write \
         quantity({field}).isGreaterThan(quantity('{limit}')), or use isLessThan or compareTo."
    )
}

fn as_seconds(literal: Option<&str>) -> String {
    let limit = literal.and_then(|text| text.parse().ok()).unwrap_or(Span::minutes(8 * 60));
    format!(
        "This orders a duration as text, by which '30d' is less than '8h'. Compare seconds, as in \
         request.expires_in_seconds > {}.",
        limit.seconds()
    )
}
