//! Replies as tables and reports for people, or as they came for scripts.

use std::io::Write;

use anyhow::Result;
use serde_json::Value;
use tabwriter::TabWriter;

use crate::{
    cli::{
        offline::{self, Format, Text},
        print,
    },
    domain::{
        listed,
        manifest::{items, text},
        values::visible,
    },
};

/// A heading, and the JSON pointer to its cell.
pub type Columns = &'static [(&'static str, &'static str)];

/// Other people's text on one line, so that it cannot pass for a row or a line of a report.
pub fn printable(text: &str) -> String {
    visible::joined(text)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => printable(text),
        Value::Array(all) => listed(all.iter().map(cell)),
        Value::Object(map) => {
            listed(map.iter().map(|(key, value)| format!("{}={}", printable(key), cell(value))))
        }
        other => other.to_string(),
    }
}

pub fn list(page: &Value, columns: Columns, format: Format) -> Result<()> {
    if format == Format::Json {
        return print(&offline::json(page)?);
    }
    let (rows, mut table) = (items(&page["items"]), TabWriter::new(Vec::new()).padding(3));
    if rows.is_empty() {
        return offline::print_aside("There are none.\n");
    }
    writeln!(
        table,
        "{}",
        columns.iter().map(|(heading, _)| *heading).collect::<Vec<_>>().join("\t")
    )?;
    for row in rows {
        let cells = columns.iter().map(|(_, at)| {
            row.pointer(at).map(cell).filter(|it| !it.is_empty()).unwrap_or("-".into())
        });
        writeln!(table, "{}", cells.collect::<Vec<_>>().join("\t"))?;
    }
    print(&String::from_utf8(table.into_inner()?)?)?;
    if page["next"].is_string() {
        offline::print_aside("There are more: raise --limit, or add a filter.\n")?;
    }
    Ok(())
}

/// A request, or the preview of one, as its approver should read it.
pub fn report(request: &Value) -> String {
    let (mut report, summary) = (Text::default(), text(&request["summary"]));
    match request["id"].as_i64() {
        Some(id) => {
            report.line(0, format!("Request {id} is {}: {summary}", text(&request["state"])));
            let asked = format!(
                "{} asked for {}: {}",
                text(&request["author"]),
                text(&request["tenant"]),
                text(&request["reason"])
            );
            report.line(1, printable(&asked));
        }
        None => report.line(0, format!("It would ask: {summary}")),
    }
    items(&request["details"])
        .iter()
        .for_each(|detail| report.line(1, format!("- {}", text(detail))));
    items(&request["warnings"])
        .iter()
        .for_each(|warning| report.line(1, format!("Warning: {}", text(warning))));
    let errors =
        items(&request["errors"]).iter().map(|error| &error["message"]).chain([&request["error"]]);
    errors.filter_map(Value::as_str).for_each(|error| report.line(1, format!("Problem: {error}")));
    for stage in items(&request["stages"]) {
        let given = items(&stage["approved_by"]);
        let by = if given.is_empty() {
            String::new()
        } else {
            format!(", by {}", cell(&stage["approved_by"]))
        };
        report.line(
            1,
            format!(
                "Stage {}: {} of {} approvals{by}",
                text(&stage["name"]),
                given.len(),
                stage["required"]
            ),
        );
    }
    if request["state"] == "pending" {
        report.line(1, format!("Digest: {}", text(&request["digest"])));
    }
    let answers = items(&request["timeline"]).iter().filter(|entry| entry["comment"].is_string());
    for entry in answers {
        // A comment is prose, often pasted from a terminal, and approves nothing.
        let comment = text(&entry["comment"]).replace(char::is_control, " ");
        report.line(1, format!("{}: {comment}", text(&entry["actor"])));
    }
    report.0
}

pub fn request(request: &Value, format: Format) -> Result<()> {
    print(&if format == Format::Json { offline::json(request)? } else { report(request) })
}
