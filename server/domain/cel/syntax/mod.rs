//! Reads an expression's text into a tree, with its names, loops and functions resolved.

mod calls;
mod parser;
mod source;
mod tokens;
mod tree;

pub use parser::{Syntax, parse};
pub use source::{literal, with_name_replaced};
pub use tree::{Binding, Call, Fold, Loop, Node, Reads, Selection};
