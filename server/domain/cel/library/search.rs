//! Regular expressions.

use super::{Args, pattern, strings::at_most};
use crate::domain::cel::{Val, run::Outcome, syntax::Node};

/// What compiling a pattern during a run costs.
const PATTERN_COST: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Function {
    Matches,
    Find,
    FindAll,
}

/// Compiles, once, each pattern that is written out.
pub fn compile_patterns(root: &Node) -> Result<(), String> {
    for call in root.calls() {
        let written = call.args.get(1).and_then(Node::constant).and_then(|text| text.as_str());
        if let (super::Function::Search(_), Some(text)) = (call.function, written) {
            let compiled =
                pattern::compile(text).map_err(|why| format!("This does not compile: {why}."))?;
            call.pattern.get_or_init(|| compiled);
        }
    }
    Ok(())
}

pub fn call<'a>(function: Function, args: &Args<'_, 'a>) -> Outcome<'a> {
    let (text, written) = (args.text(0)?, args.text(1)?);
    let regex = match args.call.pattern.get() {
        Some(regex) => regex,
        None => {
            args.run.charge(PATTERN_COST + written.len() * 8)?;
            &pattern::compile(written)?
        }
    };
    args.run.charge(text.len() / 16 * (written.len() / 16))?;
    match function {
        Function::Matches => Ok(Val::Bool(regex.is_match(text))),
        Function::Find => Ok(Val::text(regex.find(text).map_or("", |found| found.as_str()))),
        Function::FindAll => {
            let mut all = Vec::new();
            for found in regex.find_iter(text).take(at_most(args, 2)?) {
                args.run.charge(4)?;
                all.push(Val::text(found.as_str()));
            }
            Ok(Val::list(all))
        }
    }
}
