//! Manifests for the commands that need no server: the project's own, and public operators' from
//! outside it.

use std::path::PathBuf;

use leasehold::domain::manifest::Manifest;
use serde_json::Value;

pub fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/operators/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// The path of an input in the shape of a public report.
pub fn case(name: &str) -> String {
    format!("{}/tests/fixtures/cases/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn samples_dir() -> PathBuf {
    PathBuf::from(
        std::env::var_os("LEASEHOLD_SAMPLES").expect("LEASEHOLD_SAMPLES names the samples"),
    )
    .join("operators")
}

pub fn sample_names() -> Vec<String> {
    let names = std::fs::read_dir(samples_dir())
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name.contains(".yaml")).collect();
    names.sort();
    names
}

pub fn sample(name: &str) -> String {
    let unpacked = std::process::Command::new("gzip")
        .arg("-dcf")
        .arg(samples_dir().join(name))
        .output()
        .unwrap();
    assert!(unpacked.status.success(), "{name} cannot be read");
    String::from_utf8(unpacked.stdout).unwrap()
}

pub fn objects(text: &str) -> Vec<Value> {
    Manifest::read(text.as_bytes())
        .unwrap()
        .objects
        .into_iter()
        .map(|object| object.into_value())
        .collect()
}

/// For `kubectl apply`.
pub fn list(objects: impl IntoIterator<Item = Value>) -> String {
    Manifest::from_values(objects).unwrap().into_list().to_string()
}
