//! Reading and writing JSON input, YAML and CSV.

pub mod input;
pub mod spreadsheet;
pub mod yaml;
