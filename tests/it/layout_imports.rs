//! Imports point one way, so that the rules can be read and tested without what surrounds them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    sync::LazyLock,
};

use regex::Regex;
use walkdir::WalkDir;

/// A module may use those of its own layer and of the layers below. Any may use `error`.
const LAYERS: [&[&str]; 6] = [
    &["cli"],
    &["web", "webhook", "gateway", "config"],
    &["app", "reconcile", "outbox"],
    &["access"],
    &["store", "cluster", "sandbox"],
    &["domain"],
];

/// No file of these folders leads back to itself through the others.
const WITHOUT_CIRCLES: [&str; 2] = ["app::requests", "reconcile"];

fn layer(path: &str) -> Option<usize> {
    let top = path.split("::").next()?;
    LAYERS.iter().position(|layer| layer.contains(&top))
}

/// Each file's source, by the path of its module, such as `app::requests::decide`.
fn modules() -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("server");
    let mut modules = BTreeMap::new();
    for entry in WalkDir::new(&root).min_depth(2) {
        let file = entry.unwrap().into_path();
        let relative = file.strip_prefix(&root).unwrap().to_str().unwrap();
        if let Some(stem) = relative.strip_suffix(".rs") {
            let module = stem.trim_end_matches("/mod").replace('/', "::");
            modules.insert(module, fs::read_to_string(&file).unwrap());
        }
    }
    modules
}

/// The paths that `source` imports, or names from `crate` or `super`, each from the crate's root.
fn imports(module: &str, source: &str) -> Vec<String> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\buse (\w)|[ (<&\[{!|](crate::|super::)").unwrap());
    let mut found = Vec::new();
    for captures in START.captures_iter(source) {
        let at = captures.get(1).or(captures.get(2)).unwrap().start();
        found.extend(leaves(&source[at..]).iter().map(|path| absolute(module, path)));
    }
    found
}

/// The paths of the tree that `text` starts with, such as `a::{b, c::d}`.
fn leaves(text: &str) -> Vec<Vec<&str>> {
    let mut found = Vec::new();
    let mut path = Vec::new();
    let mut depths = Vec::new();
    let mut expects_name = true;
    let mut rest = text;
    loop {
        rest = rest.trim_start();
        let name_length =
            rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        if name_length > 0 && (expects_name || !depths.is_empty()) {
            path.extend(expects_name.then_some(&rest[..name_length]));
            expects_name = false;
            rest = &rest[name_length..];
        } else if let Some(after) = rest.strip_prefix("::") {
            expects_name = true;
            rest = after;
        } else if expects_name && rest.starts_with('{') {
            depths.push(path.len());
            rest = &rest[1..];
        } else {
            let Some(&depth) = depths.last() else {
                found.extend(found.is_empty().then_some(path));
                return found;
            };
            if path.len() > depth || rest.starts_with('*') {
                found.push(path.clone());
            }
            path.truncate(depth);
            expects_name = rest.starts_with(',');
            if rest.starts_with('}') {
                depths.pop();
                path.truncate(depths.last().copied().unwrap_or(0));
            }
            rest = &rest[1..];
        }
    }
}

fn absolute(module: &str, path: &[&str]) -> String {
    let mut resolved: Vec<_> = module.split("::").collect();
    for name in path {
        match *name {
            "crate" => resolved.clear(),
            "super" => drop(resolved.pop()),
            "self" => {}
            name => resolved.push(name),
        }
    }
    resolved.join("::")
}

/// The file that defines or passes on what a path names.
fn file_of<'a>(path: &'a str, modules: &BTreeMap<String, String>) -> Option<&'a str> {
    let mut prefix = path;
    while !modules.contains_key(prefix) {
        prefix = prefix.rsplit_once("::")?.0;
    }
    Some(prefix)
}

#[test]
fn imports_are_read_as_rust_resolves_them() {
    let source = "use super::{self, b::{c, d as e}, f::*,};\n let g = crate::h::i(super::j);";
    let found: BTreeSet<_> = imports("top::a", source).into_iter().collect();
    let wanted = ["h::i", "top", "top::b::c", "top::b::d", "top::f", "top::j"];
    assert_eq!(found, wanted.map(String::from).into());
}

#[test]
fn no_module_uses_a_layer_above_it() {
    for (module, source) in modules() {
        let own = layer(&module).unwrap_or_else(|| panic!("{module} has no layer"));
        let mut above = imports(&module, &source);
        above.retain(|path| layer(path).is_some_and(|used| used < own));
        assert!(above.is_empty(), "{module} uses {above:?}");
    }
}

#[test]
fn the_files_of_the_core_form_no_circle() {
    let modules = modules();
    for folder in WITHOUT_CIRCLES {
        let mut uses = BTreeMap::new();
        for (module, source) in &modules {
            if module.starts_with(folder) && !module.ends_with("tests") {
                let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
                let paths = imports(module, code);
                let files = paths.iter().filter_map(|path| file_of(path, &modules));
                let others: BTreeSet<_> =
                    files.filter(|it| it != module).map(String::from).collect();
                uses.insert(module.clone(), others);
            }
        }
        assert!(uses.len() > 10, "{folder} has only {uses:?}");
        // Files that use none of the rest are taken away, until only circles could be left.
        let is_leaf = |uses: &BTreeMap<String, BTreeSet<String>>, module: &String| {
            uses[module].iter().all(|used| !uses.contains_key(used))
        };
        while let Some(leaf) = uses.keys().find(|module| is_leaf(&uses, module)).cloned() {
            uses.remove(&leaf);
        }
        assert!(uses.is_empty(), "these are in or above a circle: {:?}", uses.keys());
    }
}

#[test]
fn only_access_makes_a_callers_scope() {
    let modules = modules();
    let makers = modules.iter().filter(|(_, source)| source.contains("Scope::of_caller("));
    let makers: Vec<_> = makers.map(|(module, _)| module).collect();
    assert_eq!(makers, ["access::caller"]);
}
