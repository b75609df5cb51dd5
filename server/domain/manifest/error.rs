//! Why a manifest cannot be used. No message quotes a value, since a manifest may hold Secrets.

use super::MOST_BYTES;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ManifestError {
    #[error("The file is too large: the limit is {} MiB.", MOST_BYTES >> 20)]
    TooLarge,
    #[error("The file is too large: the limit is {limit} {what}.")]
    TooMany { limit: usize, what: &'static str },
    #[error(
        "The file is not UTF-8 text. If it is compressed, unpack it; otherwise save it as UTF-8."
    )]
    NotText,
    #[error(
        "The file is empty: it holds no Kubernetes objects. If a command made it, check that \
         command's errors."
    )]
    Empty,
    #[error(
        "This is an unrendered Helm template: line {line} holds a template action. Run `helm \
         template` first."
    )]
    Template { line: usize },
    #[error("This is not valid YAML at line {line}, column {column}: {cause}.")]
    Syntax { line: usize, column: usize, cause: String },
    /// `object` names it as well as it can be named, and `fault` completes the sentence.
    #[error("{object} {fault}.")]
    Invalid { object: String, fault: String },
    #[error(
        "{object} names no namespace, and the file does not show one. Pass --operator-namespace."
    )]
    NoNamespace { object: String },
}
