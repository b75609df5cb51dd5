//! CEL as Kubernetes runs it, for workflow conditions and for admission.
//!
//! The `cel` crate parses, and `kube-cel` supplies Kubernetes' functions. The tree is walked here,
//! because that crate's own walk has no cost limit, copies each value that it selects, and reads
//! `.?field` and errors inside `all` and `exists` otherwise than the API server does.

mod functions;
mod inspect;
mod library;
mod limits;
mod loops;
mod lower;
mod operators;
mod pattern;
mod run;
mod source;
#[cfg(test)]
mod tests;
mod tree;
mod value;

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex},
};

pub(crate) use inspect::{Comparison, Operand, Relation};
use kube_cel::cel::parser::Parser;
pub use run::{Run, Variable};
pub use source::{literal, with_name_replaced};
pub use tree::Reads;
pub use value::Val;

use crate::domain::clipped;

/// The parser recurses deeply, most of all in a debug build.
const STACK: usize = 256 << 20;
/// Parsing costs a thousand times more than evaluating, and every cluster's policies repeat the
/// same expressions.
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

#[derive(Debug)]
pub struct Expression {
    source: String,
    root: tree::Node,
    reads: Reads,
}

impl Expression {
    /// `names` are the variables that it will be given.
    pub fn compile(source: &str, names: &[&str]) -> Result<Arc<Self>, String> {
        static KNOWN: LazyLock<Mutex<HashMap<String, Arc<Expression>>>> =
            LazyLock::new(Mutex::default);
        let known = || KNOWN.lock().expect("no holder panics");
        let remembered = known().get(source).cloned();
        let expression = remembered.map_or_else(|| Self::parse(source).map(Arc::new), Ok)?;
        let mut known = known();
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        known.insert(source.into(), expression.clone());
        match expression.reads.names.iter().find(|name| !names.contains(&name.as_str())) {
            Some(name) => {
                Err(format!("There is no variable {name}. Use {}.", super::listed(names)))
            }
            None => Ok(expression),
        }
    }

    fn parse(source: &str) -> Result<Self, String> {
        let prepared = source::prepared(source)?;
        let parse = || {
            let parsed = Parser::new()
                .enable_optional_syntax(true)
                .max_recursion_depth(200)
                .parse(&prepared);
            let parsed = parsed.map_err(|faults| match faults.errors.first() {
                Some(fault) => {
                    let (line, column) = fault.pos;
                    format!(
                        "This does not compile at line {line}, column {column}: {}",
                        clipped(&fault.msg, 200)
                    )
                }
                None => "This does not compile.".to_owned(),
            })?;
            lower::lower(&parsed)
        };
        let outcome = std::thread::scope(|scope| {
            std::thread::Builder::new()
                .stack_size(STACK)
                .spawn_scoped(scope, parse)
                .ok()?
                .join()
                .ok()
        });
        let (root, reads) = outcome.unwrap_or_else(|| Err("This does not compile.".into()))?;
        Ok(Self { source: source.into(), root, reads })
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
