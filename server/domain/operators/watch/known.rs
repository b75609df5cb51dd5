//! Recognises the operators in `known.yaml` by their images.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;
use serde_json::Value;

use super::{Setting, Takes, setting::words};
use crate::domain::manifest::text;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub name: String,
    image: String,
    runs: Option<String>,
    #[serde(default)]
    not_running: Vec<String>,
    setting: Option<Setting>,
    #[serde(default)]
    pub takes: Takes,
    since: Option<String>,
    because: Option<String>,
    #[serde(default)]
    pub also: Vec<String>,
    #[serde(default)]
    pub instead_of: Vec<Setting>,
    pub remark: Option<String>,
    #[serde(default)]
    parts: BTreeMap<String, Vec<String>>,
}

static KNOWN: LazyLock<Vec<Known>> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("known.yaml")).expect("known.yaml is valid")
});

/// The resources that only this part of a known operator needs.
pub fn part(name: &str) -> Option<&'static [String]> {
    KNOWN.iter().find_map(|known| known.parts.get(name)).map(Vec::as_slice)
}

impl Known {
    pub fn of(container: &Value) -> Option<&'static Self> {
        let (repository, _) = image(container);
        let mentions = |word: &String| {
            repository.contains(word) || words(container).any(|it| it.contains(word))
        };
        KNOWN.iter().find(|known| {
            let named = repository
                .strip_suffix(&known.image)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
            let ruled_out =
                words(container).any(|word| known.not_running.iter().any(|it| it == word));
            named && known.runs.iter().all(mentions) && !ruled_out
        })
    }

    /// Or why this container has none. A tag that is no version is taken to be recent.
    pub fn setting(&self, container: &Value) -> Result<&Setting, String> {
        let (_, tag) = image(container);
        let because = || self.because.clone().unwrap_or_default();
        let setting = self.setting.as_ref().ok_or_else(because)?;
        match self
            .since
            .as_deref()
            .filter(|since| numbers(tag).is_some_and(|found| Some(found) < numbers(since)))
        {
            Some(since) => Err(format!(
                "{} takes {setting} only from version {since}, and this is {tag}",
                self.name
            )),
            None => Ok(setting),
        }
    }
}

/// The repository and the tag.
fn image(container: &Value) -> (&str, &str) {
    let reference = text(&container["image"]).trim().split('@').next().unwrap_or_default();
    reference.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((reference, ""))
}

fn numbers(version: &str) -> Option<[u32; 3]> {
    let mut parts =
        version.trim_start_matches('v').split(['.', '-', '+']).map(|part| part.parse().ok());
    Some([parts.next()??, parts.next()??, parts.next()??])
}
