//! Reads YAML as kubectl does, and writes it in a stable order.

use serde_json::Value;

/// The documents of `text` that are not empty. The error never quotes the text, which may hold a
/// credential.
pub fn read(text: &str) -> Result<Vec<Value>, String> {
    let options = serde_saphyr::options! { legacy_octal_numbers: true, with_snippet: false };
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
            let place = error
                .location()
                .map(|at| format!(" at line {}, column {}", at.line(), at.column()));
            format!("This is not valid YAML{}.", place.unwrap_or_default())
        })?;
    Ok(documents.into_iter().filter(|document| !document.is_null()).collect())
}

pub fn write(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    let options =
        serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: true };
    serde_saphyr::to_string_with_options(&sorted, options).expect("JSON values are valid YAML")
}

pub fn write_all<'a>(documents: impl IntoIterator<Item = &'a Value>) -> String {
    documents.into_iter().map(write).collect::<Vec<_>>().join("---\n")
}
