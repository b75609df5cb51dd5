//! Turns text into objects, within the limits, and names the cause when it cannot.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor},
};
use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, Error, Spanned, budget::BudgetBreach};

use super::{
    Bounds, MOST_DEPTH, MOST_OBJECTS, ManifestError, Object, compact::Compact, template, text,
};
use crate::domain::formats::json_size;

const REPEATED: &str = "a top-level key is repeated, so a `---` may be missing between two objects";
const NOT_A_MAP: &str = "a document must be a map with apiVersion and kind";
/// How many lines around an error are searched for what a paste leaves behind.
const PASTE_REACH: usize = 8;
/// The parser keeps a copy of what stands under an anchor, once for each anchor around it.
const MOST_ANCHORED: usize = 1_000_000;

pub fn objects(text: &str, bounds: Bounds) -> Result<Vec<Object>, ManifestError> {
    let mut objects = Vec::new();
    for (value, line) in documents(text, bounds)? {
        unpack(value, line, &mut objects)
            .map_err(|error| diagnose(text, line.unwrap_or(1), error))?;
    }
    if objects.iter().any(template::shows_in) {
        return Err(ManifestError::Template { line: template::first_action(text) });
    }
    if objects.is_empty() { Err(ManifestError::Empty) } else { Ok(objects) }
}

fn documents(text: &str, bounds: Bounds) -> Result<Vec<(Value, Option<usize>)>, ManifestError> {
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        emit_comments: false,
        // Charts often repeat a label, and kubectl keeps the last.
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: bounds.aliased },
        budget: serde_saphyr::budget! {
            max_depth: MOST_DEPTH,
            max_nodes: bounds.nodes,
            max_events: 3 * bounds.nodes,
            max_aliases: bounds.nodes,
            max_anchors: bounds.nodes,
            max_merge_keys: bounds.nodes,
            max_documents: bounds.nodes,
            max_total_scalar_bytes: bounds.text_bytes,
            max_recorded_anchor_events: bounds.nodes.min(MOST_ANCHORED),
            max_recorded_anchor_bytes: 2 * bounds.text_bytes,
            enforce_alias_anchor_ratio: false,
        },
    };
    match serde_saphyr::from_multiple_with_options::<Spanned<Document>>(text, options) {
        Ok(documents) => Ok(documents
            .into_iter()
            .map(|it| (it.value.0, usize::try_from(it.referenced.line()).ok()))
            .collect()),
        Err(error) => match explain(&error, bounds) {
            error @ ManifestError::Syntax { line, .. } => {
                json_stream(text, bounds).ok_or_else(|| diagnose(text, line, error))
            }
            error => Err(error),
        },
    }
}

/// kubectl also takes JSON objects one after another, as `jq` prints them, which is not YAML.
fn json_stream(text: &str, bounds: Bounds) -> Option<Vec<(Value, Option<usize>)>> {
    fn is_shallow(value: &Value, depth: usize) -> bool {
        let mut inner =
            super::items(value).iter().chain(value.as_object().into_iter().flat_map(Map::values));
        depth <= MOST_DEPTH && inner.all(|value| is_shallow(value, depth + 1))
    }
    if json_size::count_values(text.as_bytes()) > bounds.nodes {
        return None;
    }
    let stream = serde_json::Deserializer::from_str(text).into_iter::<Document>();
    stream
        .map(|document| document.ok().filter(|it| is_shallow(&it.0, 0)).map(|it| (it.0, None)))
        .collect()
}

/// The parser's complaint at `line` is often only the symptom of a template, or of text copied from
/// a web page.
fn diagnose(text: &str, line: usize, error: ManifestError) -> ManifestError {
    if matches!(error, ManifestError::TooMany { .. }) {
        return error;
    }
    let pasted = (1..).zip(text.lines()).skip(line.saturating_sub(2)).take(PASTE_REACH).find_map(
        |(line, content)| {
            let before = content.split_once('\u{a0}').map(|(before, _)| before.trim());
            let cause = match before {
                _ if content.starts_with("```") => "remove the Markdown fence around the manifest",
                Some(before) if before.is_empty() || before.ends_with([':', '-']) => {
                    "a no-break space stands where YAML needs a space"
                }
                _ => return None,
            };
            Some(ManifestError::Syntax { line, column: 1, cause: cause.into() })
        },
    );
    template::blame(text, line, pasted.unwrap_or(error))
}

fn explain(error: &Error, bounds: Bounds) -> ManifestError {
    let too_many = |limit, what| ManifestError::TooMany { limit, what };
    let cause = match (error.budget_breach(), error.original_error()) {
        (Some(BudgetBreach::Depth { .. }), _) => return too_many(MOST_DEPTH, "levels of nesting"),
        (_, Error::ExternalMessage { msg, .. })
            if msg.contains("recursion limit") || msg.contains("nesting") =>
        {
            return too_many(MOST_DEPTH, "levels of nesting");
        }
        (Some(BudgetBreach::ScalarBytes { .. }), _) => {
            return too_many(bounds.text_bytes >> 20, "MiB with aliases expanded");
        }
        (Some(_), _) => return too_many(bounds.nodes, "keys and values"),
        (
            _,
            Error::AliasReplayLimitExceeded { .. } | Error::AliasReplayStackDepthExceeded { .. },
        ) => {
            return too_many(bounds.aliased, "keys and values that come from aliases");
        }
        // The scanner's messages quote at most one character. Most others quote the value.
        (_, Error::ExternalMessage { msg, .. }) => msg.as_str(),
        (_, Error::Message { msg, .. }) if msg == REPEATED => REPEATED,
        (_, Error::SerdeInvalidType { expected, .. }) if expected == NOT_A_MAP => NOT_A_MAP,
        (_, Error::UnknownAnchor { .. }) => {
            "an alias has no anchor; put a * that stands for everything in quotes"
        }
        (_, Error::NonFiniteFloat { .. }) => {
            "Kubernetes takes no infinite number; put it in quotes"
        }
        _ => "this is not a value that Kubernetes can take",
    };
    let (line, column) =
        error.location().map_or((1, 1), |at| (at.line() as usize, at.column() as usize));
    ManifestError::Syntax { line, column, cause: cause.into() }
}

/// Adds `value` to `objects`, or its items if it is a list.
pub fn unpack(
    mut value: Value,
    line: Option<usize>,
    objects: &mut Vec<Object>,
) -> Result<(), ManifestError> {
    let item_kind = text(&value["kind"]).strip_suffix("List").map(str::to_owned);
    let listed = value.get("items").is_some_and(|items| items.is_array() || items.is_null());
    let Some(item_kind) = item_kind.filter(|kind| listed || kind.is_empty()) else {
        if objects.len() == MOST_OBJECTS {
            return Err(ManifestError::TooMany { limit: MOST_OBJECTS, what: "objects" });
        }
        objects.push(Object::new(value, line)?);
        return Ok(());
    };
    let Value::Array(items) = value["items"].take() else { return Ok(()) };
    items.into_iter().filter(|item| !item.is_null()).try_for_each(|mut item| {
        // The API server leaves both out of the items of a typed list.
        if item.is_object() && item["kind"].is_null() {
            item["apiVersion"] = value["apiVersion"].clone();
            item["kind"] = item_kind.as_str().into();
        }
        unpack(item, line, objects)
    })
}

/// A map whose own keys may not repeat: the last would win, and a whole object would be lost
/// unseen.
struct Document(Value);

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DocumentVisitor)
    }
}

struct DocumentVisitor;

impl<'de> Visitor<'de> for DocumentVisitor {
    type Value = Document;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NOT_A_MAP)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Document, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            if map.contains_key(&key) {
                return Err(de::Error::custom(REPEATED));
            }
            let Compact(value) = entries.next_value()?;
            map.insert(key, value);
        }
        // A chart leaves `{}` where it has nothing to say.
        Ok(Document(if map.is_empty() { serde_json::json!({"kind": "List"}) } else { map.into() }))
    }
}
