//! A workflow's CEL condition. The request reaches it as a value, never as source text.

mod amounts;
mod fields;
mod reference;
#[cfg(test)]
mod tests;
mod usual;

use std::sync::Arc;

pub(crate) use reference::Reference;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(crate) use usual::USUAL;
use utoipa::ToSchema;

use crate::domain::cel::{Expression, Run};

const NAMES: [&str; 3] = ["request", "author", "cluster"];

/// A CEL expression over `request`, `author` and `cluster`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Condition(String);

impl Condition {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Refuses an expression that does not compile, that reads or expects what no request has, or
    /// that orders amounts as text.
    pub fn check(&self) -> Result<(), String> {
        let inspection = self.compiled()?.inspect();
        for field in &inspection.fields {
            fields::check(field)?;
        }
        for comparison in &inspection.comparisons {
            amounts::check(comparison)?;
            fields::references_in_comparison(comparison)?;
        }
        Ok(())
    }

    /// The tenants, clusters and so on that it names.
    pub(crate) fn references(&self) -> Vec<Reference> {
        let Ok(expression) = self.compiled() else { return Vec::new() };
        let inspection = expression.inspect();
        let mut references = Vec::new();
        for field in &inspection.fields {
            references.extend(fields::reference_in_path(field));
        }
        for comparison in &inspection.comparisons {
            references.extend(fields::references_in_comparison(comparison).unwrap_or_default());
        }
        references
    }

    /// Fails where it would order two amounts as text, since its answer could not be trusted.
    pub fn holds(&self, facts: &Value) -> Result<bool, String> {
        let expression = self.compiled()?;
        let names = NAMES.map(|name| (name, &facts[name]));
        let run = Run::new(&names, &[]).checking_text_order(amounts::refuse_as_text);
        run.holds(&expression).map_err(|fault| fault.to_string())
    }

    fn compiled(&self) -> Result<Arc<Expression>, String> {
        Expression::compile(&self.0, &NAMES)
    }
}
