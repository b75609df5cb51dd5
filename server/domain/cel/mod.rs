//! CEL as Kubernetes runs it, for workflow conditions, for admission and for the rules of CRDs.
//!
//! `syntax` reads an expression, `check` says whether an API server would compile it, and [`Run`]
//! evaluates it with the functions of `library`. An expression that fails the check can still run,
//! so that a stored guardrail keeps working.

pub(crate) mod check;
mod foreign;
mod inspect;
mod library;
mod loops;
mod operators;
mod run;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex},
};

pub(crate) use inspect::{Comparison, Operand, Relation};
pub(crate) use library::{NamedFormat, pattern};
pub use run::{Run, Variable};
pub use syntax::{Reads, literal, with_name_replaced};
pub use value::Val;

/// Every cluster's policies repeat the same expressions, and compiled patterns are large.
const MOST_REMEMBERED: usize = 2048;

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("no such key: {0}")]
    NoSuchKey(String),
    #[error("no such overload: {0}")]
    NoSuchOverload(String),
    #[error("the expression exceeded its cost limit")]
    TooCostly,
    /// It needs something that only an API server has.
    #[error("{0} is known only to the API server")]
    ServerOnly(&'static str),
    #[error("{0}")]
    Other(String),
}

impl Fault {
    /// The reason never quotes a value, which may be a Secret's.
    fn because(reason: &str) -> Self {
        Self::Other(reason.into())
    }
}

#[derive(Debug)]
pub struct Expression {
    source: String,
    root: syntax::Node,
    reads: Reads,
    not_in_kubernetes: Option<&'static str>,
}

impl Expression {
    /// `names` are the variables that it will be given.
    pub fn compile(source: &str, names: &[&str]) -> Result<Arc<Self>, String> {
        let expression = Self::remembered(source)?;
        match expression.reads.names.iter().find(|name| !names.contains(&name.as_str())) {
            Some(name) => {
                Err(format!("There is no variable {name}. Use {}.", super::listed(names)))
            }
            None => Ok(expression),
        }
    }

    fn remembered(source: &str) -> Result<Arc<Self>, String> {
        static KNOWN: LazyLock<Mutex<HashMap<String, Arc<Expression>>>> =
            LazyLock::new(Mutex::default);
        let known = || KNOWN.lock().expect("no holder panics");
        if let Some(expression) = known().get(source) {
            return Ok(expression.clone());
        }
        let expression = Self::parse(source)?;
        library::compile_patterns(&expression.root)?;
        check::mark_sums(&expression);
        let expression = Arc::new(expression);
        let mut known = known();
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        known.insert(source.into(), expression.clone());
        Ok(expression)
    }

    /// Enough to check it, at a fraction of what `compile` costs.
    pub(crate) fn parse(source: &str) -> Result<Self, String> {
        let syntax::Syntax { root, reads, not_in_kubernetes } = syntax::parse(source)?;
        Ok(Self { source: source.into(), root, reads, not_in_kubernetes })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn reads(&self) -> &Reads {
        &self.reads
    }

    pub(crate) fn inspect(&self) -> inspect::Inspection {
        inspect::Inspection::of(&self.root)
    }
}
