//! Whether an API server would compile a policy. Leasehold's own evaluator runs more than that.

use std::{collections::BTreeMap, sync::LazyLock};

use super::{Policy, policy::Role};
use crate::{
    domain::{
        cel::check::{Declared, Environment, Type},
        formats::yaml,
    },
    error::FieldError,
};

/// The version by which a policy is judged where no cluster is in question.
pub(crate) const KUBERNETES_MINOR: u32 = 34;

static NAMES: LazyLock<BTreeMap<String, Type>> = LazyLock::new(|| {
    let schemas = yaml::read(include_str!("names.yaml")).expect("the file is fixed").remove(0);
    let declared = |name: &str| Declared::of(&schemas[name], false).expect("it has a type").of;
    let names = [
        ("object", Type::Dyn),
        ("oldObject", Type::Dyn),
        ("request", declared("request")),
        ("namespaceObject", declared("namespaceObject")),
    ];
    names.into_iter().map(|(name, of)| (name.into(), of)).collect()
});

impl Policy {
    /// What Kubernetes 1.`minor` refuses in it, each at its field.
    pub fn refused_by(&self, minor: u32, has_params: bool) -> Vec<FieldError> {
        let mut environment = Environment { minor, names: NAMES.clone(), ..Environment::default() };
        if has_params || self.param_kind.is_some() {
            environment.names.insert("params".into(), Type::Dyn);
        }
        let mut faults = Vec::new();
        for (field, role, expression) in self.all_expressions() {
            match role {
                Role::Message => environment.names.remove("authorizer"),
                _ => environment.names.insert("authorizer".into(), Type::plain("Authorizer")),
            };
            let checked = environment.check(expression);
            if let Role::Variable(name) = role {
                let of = checked.as_ref().map_or(Type::Dyn, |it| it.result().as_variable());
                environment.variables.insert(name.into(), of);
            }
            let outcome = checked.and_then(|checked| match role {
                Role::Variable(_) => Ok(()),
                Role::Test => checked.gives(&[Type::BOOL]),
                Role::Message => checked.gives(&[Type::STRING]),
                Role::Annotation => checked.gives(&[Type::STRING, Type::NULL]),
            });
            faults.extend(outcome.err().map(|why| FieldError::new(field, why)));
        }
        faults
    }
}
