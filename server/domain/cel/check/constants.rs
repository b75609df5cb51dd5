//! What Kubernetes refuses in the parts of an expression that are written out.

use serde_json::Value;

use super::{Checked, Type};
use crate::domain::cel::{
    Run,
    library::{
        Function,
        format::{Piece, pieces},
        pattern,
    },
    syntax::{Call, Node},
};

const CONVERSIONS: [&str; 9] =
    ["bool", "bytes", "double", "duration", "int", "string", "timestamp", "type", "uint"];

pub fn check(checked: &Checked<'_>) -> Result<(), String> {
    visit(checked, checked.root, false)
}

/// The values of a `format()` may mix types, at any depth.
fn visit(checked: &Checked<'_>, node: &Node, in_format: bool) -> Result<(), String> {
    match unfolded(node) {
        Node::List(items) if !in_format => {
            one_type(checked, items.iter().map(|(item, optional)| (item, *optional)))?;
        }
        Node::Map(entries) if !in_format => {
            one_type(checked, entries.iter().map(|(key, ..)| (key, false)))?;
            one_type(checked, entries.iter().map(|(_, value, optional)| (value, *optional)))?;
        }
        Node::Local(_) if checked.type_of(node).name() == Some("type") => {
            return Err("In Kubernetes a loop's variable cannot hold a type.".into());
        }
        Node::Index(parts, _) if is_constant(&parts[1]) => key(&parts[1])?,
        Node::Call(call) => arguments(checked, node, call)?,
        _ => {}
    }
    let in_format = in_format || matches!(node, Node::Call(call) if call.name == "format");
    node.children().into_iter().try_for_each(|child| visit(checked, child, in_format))
}

fn unfolded(node: &Node) -> &Node {
    if let Node::Folded(_, literal) = node { literal } else { node }
}

fn one_type<'n>(
    checked: &Checked<'_>,
    items: impl Iterator<Item = (&'n Node, bool)>,
) -> Result<(), String> {
    let mut types = items.map(|(item, is_optional)| {
        let found = checked.type_of(item);
        found.parts_if("optional").filter(|_| is_optional).map_or(found, |parts| &parts[0])
    });
    let Some(first) = types.next() else { return Ok(()) };
    match types.find(|other| *other != first) {
        Some(other) => Err(format!(
            "In Kubernetes a list or map may not mix {first} and {other}. Put dyn() around each."
        )),
        None => Ok(()),
    }
}

/// Whether the API server computes it once, when it compiles.
fn is_constant(node: &Node) -> bool {
    let are_constant = || node.children().into_iter().all(is_constant);
    match node {
        Node::Constant(_) | Node::Folded(..) | Node::Uint(_) | Node::Bytes(_) | Node::Type(_) => {
            true
        }
        Node::Dyn(_) | Node::List(_) | Node::Map(_) => are_constant(),
        Node::Call(call) => CONVERSIONS.contains(&call.name.as_str()) && are_constant(),
        _ => false,
    }
}

fn key(constant: &Node) -> Result<(), String> {
    match Run::new(&[], &[]).eval(constant, None).map(|key| key.type_name()) {
        Ok("string" | "int" | "uint" | "double" | "bool") | Err(_) => Ok(()),
        Ok(other) => Err(format!("A value of the type {other} cannot be an index or a key.")),
    }
}

fn arguments(checked: &Checked<'_>, node: &Node, call: &Call) -> Result<(), String> {
    if is_constant(node) {
        let failed = Run::new(&[], &[]).eval(node, None).err();
        return failed.map_or(Ok(()), |fault| Err(format!("This does not compile: {fault}.")));
    }
    match (call.function, &call.args[..]) {
        (Function::Search(_), [subject, written, ..]) => {
            let is_valid =
                |node: &Node| node.constant().and_then(Value::as_str).is_none_or(pattern::is_valid);
            // In `matches(text, pattern)` Kubernetes takes the text for a pattern too.
            let is_mistaken = !call.has_receiver && matches!(subject, Node::Constant(_));
            match is_valid(written) && (!is_mistaken || is_valid(subject)) {
                true => Ok(()),
                false => Err("This has a regular expression that Go's RE2 syntax refuses.".into()),
            }
        }
        (_, [Node::Constant(Value::String(format)), values]) if call.name == "format" => {
            let Node::List(values) = unfolded(values) else { return Ok(()) };
            clauses(checked, format, values)
        }
        _ => Ok(()),
    }
}

fn clauses(checked: &Checked<'_>, format: &str, values: &[(Node, bool)]) -> Result<(), String> {
    let pieces = pieces(format).map_err(|fault| format!("This does not compile: {fault}."))?;
    let letter = |piece| if let Piece::Clause { letter, .. } = piece { Some(letter) } else { None };
    let letters: Vec<_> = pieces.into_iter().filter_map(letter).collect();
    if letters.len() != values.len() {
        return Err(format!(
            "The format takes {} values, and has {}.",
            letters.len(),
            values.len()
        ));
    }
    match letters.iter().zip(values).find(|(letter, (value, _))| !takes(checked, **letter, value)) {
        Some((letter, (value, _))) => {
            Err(format!("%{letter} cannot format this {}.", checked.type_of(value)))
        }
        None => Ok(()),
    }
}

fn takes(checked: &Checked<'_>, letter: char, value: &Node) -> bool {
    let found = checked.type_of(value);
    let names: &[&str] = match letter {
        _ if *found == Type::Dyn => return true,
        's' if matches!(unfolded(value), Node::List(_) | Node::Map(_)) => {
            return value.children().into_iter().all(|part| takes(checked, letter, part));
        }
        's' => {
            let is_opaque =
                found.is_of_kubernetes() || found.name().is_none_or(|it| it == "optional");
            return !is_opaque;
        }
        'f' | 'e' => &["double", "string"],
        'b' => &["int", "uint", "bool"],
        'x' | 'X' => &["int", "uint", "string", "bytes"],
        _ => &["int", "uint"],
    };
    found.name().is_some_and(|name| names.contains(&name))
}
