//! The guardrails that come with Leasehold, from the folder `guardrails`.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Guardrail, GuardrailSpec};
use crate::domain::{
    formats::{input, yaml},
    manifest::items,
};

#[derive(rust_embed::Embed)]
#[folder = "guardrails"]
struct Folder;

fn read(path: &str) -> Value {
    let file = Folder::get(path).expect("the file ships");
    yaml::read(&String::from_utf8_lossy(&file.data)).expect("shipped files are YAML").remove(0)
}

/// A policy that names no resources is about pods, and starts from what all such policies share.
fn guardrail(name: &str, shared: &Value) -> Guardrail {
    let mut written = read(&format!("{name}/guardrail.yaml"));
    let policy = &mut written["policy"];
    if policy["matchConstraints"].is_null() {
        policy["matchConstraints"] = shared["matchConstraints"].clone();
        for list in ["matchConditions", "variables"] {
            policy[list] = [items(&shared[list]), items(&policy[list])].concat().into();
        }
    }
    let spec =
        input::read(written).and_then(GuardrailSpec::normal).expect("shipped guardrails are valid");
    Guardrail { name: name.parse().expect("their folders are well named"), revision: 1, spec }
}

pub fn all() -> &'static [Guardrail] {
    static ALL: LazyLock<Vec<Guardrail>> = LazyLock::new(|| {
        let shared = read("pods.yaml");
        Folder::iter()
            .filter_map(|path| Some(guardrail(path.strip_suffix("/guardrail.yaml")?, &shared)))
            .collect()
    });
    &ALL
}

pub fn named(name: &str) -> Option<&'static Guardrail> {
    all().iter().find(|guardrail| guardrail.name.as_str() == name)
}
