//! Reading and writing JSON, YAML and CSV.

pub mod input;
pub(crate) mod json;
pub(crate) mod json_size;
pub mod spreadsheet;
pub mod yaml;
