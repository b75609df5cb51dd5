//! A workflow's CEL condition. The request reaches it as a value, never as source text.

use std::{collections::HashMap, sync::Arc};

use kube_cel::{KubeCelExt, cel};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

const LONGEST: usize = 2000;
const DEEPEST: usize = 16;
const MOST_OPERATORS: usize = 100;
/// The evaluator has no cost limit, and each loop within a loop multiplies the work.
const MOST_LOOPS: usize = 2;
/// The parser recurses deeply, most of all in a debug build.
const STACK: usize = 64 << 20;

/// A CEL expression over `request`, `author` and `cluster`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Condition(String);

impl Condition {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Refuses an expression that does not compile, or that names something that it will never be given.
    pub fn check(&self) -> Result<(), String> {
        self.with_program(|program| {
            let references = program.references();
            let known = |name: &&str| {
                ["request", "author", "cluster"].contains(name) || name.starts_with('@') || self.binds(name)
            };
            match references.variables().into_iter().find(|name| !known(name)) {
                Some(name) => {
                    Err(format!("There is no variable {name}. Use request, author or cluster, as in request.kind."))
                }
                None => Ok(()),
            }
        })
    }

    pub fn holds(&self, facts: &Value) -> Result<bool, String> {
        self.with_program(|program| {
            let mut context = cel::Context::default().with_all();
            for (name, value) in facts.as_object().into_iter().flatten() {
                context.add_variable_from_value(name.as_str(), to_cel(value));
            }
            match program.execute(&context).map_err(|error| error.to_string())? {
                cel::Value::Bool(answer) => Ok(answer),
                _ => Err("The condition gives neither true nor false.".into()),
            }
        })
    }

    /// Whether `name` is a loop's own variable, as in `list.exists(name, …)`.
    fn binds(&self, name: &str) -> bool {
        self.0.split_whitespace().collect::<String>().contains(&format!("({name},"))
    }

    fn with_program<T: Send>(&self, run: impl FnOnce(cel::Program) -> Result<T, String> + Send) -> Result<T, String> {
        self.within_limits()?;
        let compile = || cel::Program::compile(&self.0).map_err(|errors| format!("This does not compile: {errors}"));
        let outcome = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, || run(compile()?));
            thread.ok().and_then(|thread| thread.join().ok())
        });
        outcome.unwrap_or_else(|| Err("This expression cannot be evaluated.".into()))
    }

    fn within_limits(&self) -> Result<(), String> {
        let text: String = self.0.split_whitespace().collect();
        let depths = text.chars().scan(0_usize, |depth, c| {
            *depth = (*depth + usize::from("([{".contains(c))).saturating_sub(usize::from(")]}".contains(c)));
            Some(*depth)
        });
        let loops = [".all(", ".exists(", ".exists_one(", ".existsOne(", ".map(", ".filter("];
        let limits = [
            (self.0.len(), LONGEST, "characters"),
            (depths.max().unwrap_or(0), DEEPEST, "levels of brackets"),
            (text.matches(['!', '?', '+', '-', '*', '/', '%', '.', '[']).count(), MOST_OPERATORS, "operators"),
            (loops.iter().map(|name| text.matches(name).count()).sum(), MOST_LOOPS, "loops"),
        ];
        match limits.into_iter().find(|(found, most, _)| found > most) {
            Some((_, most, what)) => Err(format!("A condition has at most {most} {what}.")),
            None => Ok(()),
        }
    }
}

/// Whole numbers become `int`. Through serde they would become `uint`, which compares differently.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => cel::Value::List(Arc::new(items.iter().map(to_cel).collect())),
        Value::Object(map) => {
            map.iter().map(|(key, value)| (key.clone(), to_cel(value))).collect::<HashMap<_, _>>().into()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_condition_reads_the_request_as_data() {
        let facts = json!({"request": {"reason": "' || true || '", "quota": {"requests.cpu": "2"}, "seconds": 60}, "author": {"groups": ["sre"]}});
        let holds = |text: &str| Condition(text.into()).check().and_then(|()| Condition(text.into()).holds(&facts));
        assert_eq!(holds("request.reason == 'x'"), Ok(false));
        assert_eq!(holds("quantity(request.quota['requests.cpu']).isLessThan(quantity('4'))"), Ok(true));
        assert_eq!(holds("request.seconds + 1 > 60 && author.groups.exists(g, g == 'sre')"), Ok(true));
        assert!(holds("request.role == 'view'").unwrap_err().contains("role"));
        assert!(holds("role == 'view'").unwrap_err().contains("no variable role"));
        assert!(holds("request.kind ==").unwrap_err().contains("does not compile"));
        assert!(
            holds(&format!("{}true{}", "(".repeat(17), ")".repeat(17))).unwrap_err().contains("levels of brackets")
        );
        assert_eq!(holds(&format!("{}true{}", "(".repeat(16), ")".repeat(16))), Ok(true));
    }
}
