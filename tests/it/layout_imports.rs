//! Imports point one way, so that the rules can be read and tested without what surrounds them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use regex::Regex;

/// A module may use those of its own layer and of the layers below. Any may use `error`.
const LAYERS: [&[&str]; 5] = [
    &["cli"],
    &["web", "webhook", "config"],
    &["app", "reconcile", "outbox"],
    &["access", "store", "cluster", "sandbox"],
    &["domain"],
];

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path())
}

fn sources(dir: &Path) -> Vec<PathBuf> {
    let found =
        entries(dir).flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// The first name of each path that starts at `crate`, also within braces.
fn imports(source: &str) -> Vec<&str> {
    let token = Regex::new(r"\w+|[{},]").unwrap();
    let mut found = Vec::new();
    for rest in source.split("crate::").skip(1) {
        let (mut depth, mut starts) = (0, true);
        for token in token.find_iter(rest).map(|token| token.as_str()) {
            match token {
                "{" => depth += 1,
                "}" => depth -= 1,
                name if starts => found.push(name),
                _ => {}
            }
            starts = depth == 1 && ["{", ","].contains(&token);
            if depth == 0 {
                break;
            }
        }
    }
    found
}

#[test]
fn no_module_uses_a_layer_above_it() {
    assert_eq!(imports("use crate::{a::{b, c}, d,}; crate::e::f()"), ["a", "d", "e"]);
    for dir in
        entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("server")).filter(|path| path.is_dir())
    {
        let module = dir.file_name().unwrap().to_str().unwrap();
        let own = layer(module).unwrap_or_else(|| panic!("{module} has no layer"));
        for file in sources(&dir) {
            let source = fs::read_to_string(&file).unwrap();
            let above: Vec<_> = imports(&source)
                .into_iter()
                .filter(|name| layer(name).is_some_and(|at| at < own))
                .collect();
            assert!(above.is_empty(), "{} uses {above:?}", file.display());
        }
    }
}
