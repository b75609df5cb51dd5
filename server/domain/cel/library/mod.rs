//! The functions that an expression can call, each as Go computes it in the API server.

mod basics;
mod extensions;
pub(super) mod format;
mod lists;
mod named_formats;
mod network;
mod optionals;
pub(crate) mod pattern;
mod quantity;
mod search;
mod strings;
pub(super) mod time;
mod url;
mod versions;

pub use lists::sorted_by_key;
pub use named_formats::NamedFormat;
pub use quantity::Quantity;
pub use search::compile_patterns;
pub use url::Url;

use super::{
    Fault, Run, Val,
    foreign::Foreign,
    run::{Locals, Outcome},
    syntax::Call,
};

const OF_THE_AUTHORIZER: &str = "path group serviceAccount resource subresource namespace name \
                                 fieldSelector labelSelector check allowed reason errored error";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Basic(basics::Function),
    Optional(optionals::Function),
    String(strings::Function),
    Search(search::Function),
    List(lists::Function),
    Time(time::Function),
    Quantity(quantity::Function),
    Url(url::Function),
    Network(network::Function),
    Version(versions::Function),
    NamedFormat(named_formats::Function),
    Extension(extensions::Function),
    Authorizer,
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        let is_authorizers = OF_THE_AUTHORIZER.split(' ').any(|known| known == name);
        let candidates = [
            name.parse().ok().map(Self::Basic),
            name.parse().ok().map(Self::Optional),
            name.parse().ok().map(Self::String),
            name.parse().ok().map(Self::Search),
            name.parse().ok().map(Self::List),
            name.parse().ok().map(Self::Time),
            name.parse().ok().map(Self::Quantity),
            name.parse().ok().map(Self::Url),
            name.parse().ok().map(Self::Network),
            name.parse().ok().map(Self::Version),
            named_formats::Function::named(name).map(Self::NamedFormat),
            extensions::Function::named(name).map(Self::Extension),
            is_authorizers.then_some(Self::Authorizer),
        ];
        candidates.into_iter().flatten().next()
    }
}

/// The values of a call's arguments, the receiver first.
pub struct Args<'c, 'a> {
    run: &'c Run<'c, 'a>,
    call: &'c Call,
    values: Vec<Val<'a>>,
}

impl<'a> Args<'_, 'a> {
    fn unfit(&self) -> Fault {
        let types = crate::domain::listed(self.values.iter().take(4).map(Val::type_name));
        Fault::NoSuchOverload(format!("{}({types})", self.call.name))
    }

    fn value(&self, index: usize) -> Result<&Val<'a>, Fault> {
        self.values.get(index).ok_or_else(|| self.unfit())
    }

    fn text(&self, index: usize) -> Result<&str, Fault> {
        self.value(index)?.as_str().ok_or_else(|| self.unfit())
    }

    fn int(&self, index: usize) -> Result<i64, Fault> {
        if let Val::Int(number) = self.value(index)? { Ok(*number) } else { Err(self.unfit()) }
    }

    /// None for a last argument that was left out.
    fn int_if_given(&self, index: usize) -> Result<Option<i64>, Fault> {
        (index < self.values.len()).then(|| self.int(index)).transpose()
    }

    fn list(&self, index: usize) -> Result<&Val<'a>, Fault> {
        Some(self.value(index)?).filter(|value| value.is_list()).ok_or_else(|| self.unfit())
    }

    fn foreign(&self, index: usize) -> Result<&Foreign, Fault> {
        self.value(index)?.foreign().ok_or_else(|| self.unfit())
    }
}

impl<'a> Run<'_, 'a> {
    /// A call pays for one pass over its arguments. A function that does more pays the rest itself,
    /// before it does it.
    pub(super) fn call(&self, call: &'a Call, locals: Locals<'_, 'a>) -> Outcome<'a> {
        if let Function::Optional(function) = call.function {
            return optionals::call(self, function, call, locals);
        }
        let values = call.args.iter().map(|arg| self.eval(arg, locals));
        let args = Args { run: self, call, values: values.collect::<Result<_, _>>()? };
        if !matches!(call.function, Function::Basic(basics::Function::Size)) {
            self.charge(args.values.iter().map(Val::weight).sum())?;
        }
        match call.function {
            Function::Basic(function) => basics::call(function, &args),
            Function::String(function) => strings::call(function, &args),
            Function::Search(function) => search::call(function, &args),
            Function::List(function) => lists::call(function, &args),
            Function::Time(function) => time::call(function, &args),
            Function::Quantity(function) => quantity::call(function, &args),
            Function::Url(function) => url::call(function, &args),
            Function::Network(function) => network::call(function, &args),
            Function::Version(function) => versions::call(function, &args),
            Function::NamedFormat(function) => named_formats::call(function, &args),
            Function::Extension(function) => extensions::call(function, &args),
            Function::Optional(_) | Function::Authorizer => Err(args.unfit()),
        }
    }
}
