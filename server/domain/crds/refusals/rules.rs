//! The CEL rules of a schema: whether they compile, and what they are estimated to cost.

use serde_json::Value;

use super::{
    Code,
    Form::*,
    Report,
    schema::{Place, field_at},
};
use crate::domain::{
    cel::{
        Expression,
        check::{Declared, Environment, Type},
    },
    manifest::{items, text},
};

const RULE_BUDGET: u64 = 10_000_000;
const SCHEMA_BUDGET: u64 = 100_000_000;
const REASONS: [&str; 4] =
    ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"];
const CHEAPER: &str = "Set maxItems, maxProperties and maxLength on what it reads, and on the lists \
                       and maps that it is in";

/// Returns their cost together.
pub(super) fn check(node: &Value, place: &Place, report: &mut Report<'_>) -> u64 {
    let rules = items(&node["x-kubernetes-validations"]);
    if rules.is_empty() {
        return 0;
    }
    let Some(own) = Declared::of(node, place.is_resource) else {
        report.refuse(
            Code::RuleRefused,
            &place.path,
            "has rules, but no type that they could read",
        );
        return 0;
    };
    let mut total = 0_u64;
    for (index, written) in rules.iter().enumerate() {
        let path = format!("{}.x-kubernetes-validations[{index}]", place.path);
        check_fields(written, node, &path, report);
        let rule = Rule { written, own: &own, place, minor: report.version.minor };
        for (field, estimate) in [("rule", rule.test()), ("messageExpression", rule.message())] {
            let path = format!("{path}.{field}");
            match estimate {
                Ok(cost) if cost > RULE_BUDGET => too_costly(cost, RULE_BUDGET, &path, report),
                Ok(cost) => total = total.saturating_add(cost),
                Err(why) => report.refuse(Code::RuleRefused, &path, why.trim_end_matches('.')),
            }
        }
    }
    total
}

pub(super) fn check_total(cost: u64, path: &str, report: &mut Report<'_>) {
    if cost > SCHEMA_BUDGET {
        too_costly(cost, SCHEMA_BUDGET, path, report);
    }
}

fn too_costly(cost: u64, budget: u64, path: &str, report: &mut Report<'_>) {
    let factor = match cost as f64 / budget as f64 {
        100.0.. => "over 100".into(),
        factor => format!("{factor:.2}"),
    };
    let what = format!("is estimated to cost {factor} times the budget for CEL. {CHEAPER}");
    report.refuse(Code::RuleTooCostly, path, &what);
}

fn check_fields(rule: &Value, node: &Value, path: &str, report: &mut Report<'_>) {
    let fields = [
        ("rule", Text),
        ("message", Text),
        ("messageExpression", Text),
        ("reason", Text),
        ("fieldPath", Text),
        ("optionalOldSelf", Flag),
    ];
    report.only(rule, path, &fields);
    report.one_of(&rule["reason"], &format!("{path}.reason"), &REASONS);
    let has_lines = |field: &str| text(&rule[field]).trim().contains(['\n', '\r']);
    let message = text(&rule["message"]);
    let is_blank = message.trim().is_empty() && (!message.is_empty() || has_lines("rule"));
    let what = "must be one line of text, and a rule of several lines needs one";
    report.unless(!is_blank && !has_lines("message"), &format!("{path}.message"), what);
    let field = text(&rule["fieldPath"]);
    let is_found = field.is_empty() || field_at(node, field).is_some();
    report.unless(
        is_found,
        &format!("{path}.fieldPath"),
        "must name a field below the rule, such as .size",
    );
}

struct Rule<'r> {
    written: &'r Value,
    own: &'r Declared,
    place: &'r Place,
    minor: u32,
}

impl Rule<'_> {
    /// The cost of the rule, for all the values that it may judge in one object.
    fn test(&self) -> Result<u64, String> {
        let (cost, reads_old_self) = self.compile("rule", Type::BOOL)?;
        if reads_old_self && !self.place.has_old_self {
            return Err(
                "reads oldSelf inside a list that has no x-kubernetes-list-type: map".into()
            );
        } else if !reads_old_self && !self.written["optionalOldSelf"].is_null() {
            return Err("has optionalOldSelf, and does not read oldSelf".into());
        }
        Ok(cost.saturating_mul(self.place.count.unwrap_or(self.own.most_in_a_request())))
    }

    fn message(&self) -> Result<u64, String> {
        match text(&self.written["messageExpression"]) {
            "" => Ok(0),
            _ => self.compile("messageExpression", Type::STRING).map(|(cost, _)| cost),
        }
    }

    /// Returns its cost, and whether it reads `oldSelf`.
    fn compile(&self, field: &str, result: Type) -> Result<(u64, bool), String> {
        let own = self.own.of.clone();
        let is_optional = self.written["optionalOldSelf"] == true;
        let old = if is_optional { Type::optional(own.clone()) } else { own.clone() };
        let names = [("self".into(), own), ("oldSelf".into(), old)].into();
        let environment = Environment { minor: self.minor, names, ..Environment::default() };
        let refused = |why: String| format!("does not compile. {why}");
        let expression = Expression::parse(text(&self.written[field])).map_err(refused)?;
        let checked = environment.check(&expression).map_err(refused)?;
        checked.gives(&[result]).map_err(refused)?;
        Ok((checked.cost(self.own), expression.reads().names.contains("oldSelf")))
    }
}
