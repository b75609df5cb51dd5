//! Tells an unrendered Helm template from a manifest whose text merely holds braces, as alert rules
//! do.

use std::sync::LazyLock;

use regex::Regex;

use super::{ManifestError, Object, items, text};

static HELM_ACTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{(-\s|/\*|\s*((include|template|toYaml|tpl)\b|[^}]*\.(Values|Release|Chart|Capabilities)\b))")
        .expect("the pattern is valid")
});

fn numbered(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with('#'))
}

/// `error` at `line`, unless a template action there or earlier in its document is the likelier
/// cause.
pub fn blame(text: &str, line: usize, error: ManifestError) -> ManifestError {
    let mut action = None;
    for (number, content) in numbered(text).take_while(|(number, _)| *number <= line) {
        if content.starts_with("---") && number < line {
            action = None;
        } else if HELM_ACTION.is_match(content) || (number == line && content.contains("{{")) {
            action = action.or(Some(number));
        }
    }
    action.map_or(error, |line| ManifestError::Template { line })
}

/// A template whose actions are all quoted is valid YAML, but leaves braces where no name may have
/// them.
pub fn shows_in(object: &Object) -> bool {
    let value = object.value();
    let named =
        [&value["metadata"], &value["roleRef"]].into_iter().chain(items(&value["subjects"]));
    let containers = object.pod_spec().map_or(&[][..], |pod| items(&pod["containers"]));
    let names = named.flat_map(|part| [&part["name"], &part["namespace"]]);
    names
        .chain(containers.iter().map(|container| &container["image"]))
        .any(|name| text(name).contains("{{"))
}

pub fn first_action(text: &str) -> usize {
    let line = numbered(text).find(|(_, line)| HELM_ACTION.is_match(line));
    line.or_else(|| numbered(text).find(|(_, line)| line.contains("{{")))
        .map_or(1, |(number, _)| number)
}
