//! CSV that a spreadsheet opens as text, whatever users typed into it.

use serde::Serialize;
use serde_json::Value;

use crate::domain::listed;

pub fn header(columns: &[&str]) -> Vec<u8> {
    format!("{}\r\n", columns.join(",")).into_bytes()
}

/// One row for each item, from its fields of these names.
pub fn rows<T: Serialize>(columns: &[&str], items: &[T]) -> Vec<u8> {
    // Quotes keep a cell whole also where the spreadsheet splits at semicolons.
    let mut builder = csv::WriterBuilder::new();
    let mut writer = builder
        .terminator(csv::Terminator::CRLF)
        .quote_style(csv::QuoteStyle::Always)
        .from_writer(Vec::new());
    for item in items {
        let fields = serde_json::to_value(item).unwrap_or_default();
        writer
            .write_record(columns.iter().map(|column| inert(text(&fields[column]))))
            .expect("memory takes every write");
    }
    writer.into_inner().expect("memory takes every write")
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => listed(items.iter().map(text)),
        other => other.to_string(),
    }
}

/// A leading apostrophe keeps a cell from being run as a formula.
fn inert(cell: String) -> String {
    let formula = cell.starts_with(['\t', '\r', '\n'])
        || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if formula { format!("'{cell}") } else { cell }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_formula_stays_text() {
        let items =
            [json!({"a": "=1+1", "b": ["x", "y"]}), json!({"a": " @SUM(A1)", "b": "say \"é\";=1"})];
        let written = String::from_utf8(super::rows(&["a", "b"], &items)).unwrap();
        assert_eq!(written, "\"'=1+1\",\"x, y\"\r\n\"' @SUM(A1)\",\"say \"\"é\"\";=1\"\r\n");
    }
}
