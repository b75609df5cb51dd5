//! Says whether an API server would compile an expression, and what it estimates it to cost.

mod constants;
mod cost;
mod infer;
mod schema;
mod signatures;
mod types;
mod unify;

use std::collections::{BTreeMap, HashMap};

pub use schema::Declared;
pub use types::Type;

use super::{Expression, syntax::Node};

/// What an expression is compiled in.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// The API server is Kubernetes 1.`minor`.
    pub minor: u32,
    pub names: BTreeMap<String, Type>,
    /// The members of `variables`.
    pub variables: BTreeMap<String, Type>,
}

/// An expression that compiles, with the type of each of its nodes.
pub struct Checked<'e> {
    root: &'e Node,
    types: HashMap<*const Node, Type>,
}

impl Environment {
    pub fn check<'e>(&self, expression: &'e Expression) -> Result<Checked<'e>, String> {
        if let Some(why) = expression.not_in_kubernetes {
            return Err(why.into());
        }
        let checked = infer::infer(&expression.root, self)?;
        constants::check(&checked)?;
        Ok(checked)
    }
}

impl Checked<'_> {
    fn type_of(&self, node: &Node) -> &Type {
        self.types.get(&std::ptr::from_ref(node)).unwrap_or(&Type::Dyn)
    }

    pub fn result(&self) -> &Type {
        self.type_of(self.root)
    }

    /// Kubernetes wants the type to be known beforehand, so `dyn` will not do.
    pub fn gives(&self, wanted: &[Type]) -> Result<(), String> {
        let result = self.result();
        let advice = match result {
            _ if wanted.contains(result) => return Ok(()),
            Type::Dyn if wanted.contains(&Type::BOOL) => " Compare it with == true.",
            Type::Dyn => " Put string() around it.",
            _ => "",
        };
        Err(format!("This must be of the type {}, and is of the type {result}.{advice}", wanted[0]))
    }
}

/// Notes at each `sum()` what it adds up, where the expression alone shows that.
pub(super) fn mark_sums(expression: &Expression) {
    let calls = expression.root.calls();
    let mut sums = calls.iter().filter(|call| call.name == "sum").peekable();
    if sums.peek().is_none() {
        return;
    }
    let unknown = |name: &String| (name.clone(), Type::Dyn);
    let environment = Environment {
        minor: u32::MAX,
        names: expression.reads.names.iter().map(unknown).collect(),
        variables: expression.reads.variables.iter().map(unknown).collect(),
    };
    let Ok(checked) = infer::infer(&expression.root, &environment) else { return };
    for sum in sums {
        if let Some([item]) = checked.type_of(&sum.args[0]).parts_if("list") {
            sum.summand.get_or_init(|| item.clone());
        }
    }
}
