//! A workflow's CEL condition. The request reaches it as a value, never as source text.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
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

    /// Refuses an expression that does not compile, or that names something that it will never be
    /// given.
    pub fn check(&self) -> Result<(), String> {
        self.compiled().map(drop)
    }

    pub fn holds(&self, facts: &Value) -> Result<bool, String> {
        let (expression, names) = (self.compiled()?, NAMES.map(|name| (name, &facts[name])));
        Run::new(&names, &[]).holds(&expression).map_err(|fault| fault.to_string())
    }

    fn compiled(&self) -> Result<Arc<Expression>, String> {
        Expression::compile(&self.0, &NAMES)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_condition_reads_the_request_as_data() {
        let facts = json!({"request": {"reason": "' || true || '", "quota": {"requests.cpu": "2"}, "seconds": 60}, "author": {"groups": ["sre"]}});
        let holds = |text: &str| {
            Condition(text.into()).check().and_then(|()| Condition(text.into()).holds(&facts))
        };
        assert_eq!(holds("request.reason == 'x'"), Ok(false));
        assert_eq!(
            holds("quantity(request.quota['requests.cpu']).isLessThan(quantity('4'))"),
            Ok(true)
        );
        assert_eq!(
            holds("request.seconds + 1 > 60 && author.groups.exists(g, g == 'sre')"),
            Ok(true)
        );
        assert!(holds("request.role == 'view'").unwrap_err().contains("role"));
        assert!(holds("role == 'view'").unwrap_err().contains("no variable role"));
        assert!(holds("request.kind ==").unwrap_err().contains("does not compile"));
        assert!(
            holds(&format!("{}true{}", "(".repeat(33), ")".repeat(33)))
                .unwrap_err()
                .contains("levels of brackets")
        );
        assert_eq!(holds(&format!("{}true{}", "(".repeat(32), ")".repeat(32))), Ok(true));
    }
}
