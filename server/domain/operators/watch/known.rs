//! Recognises the operators in `known.yaml` by their images.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;
use serde_json::Value;

use super::{Recipe, Setting, Takes, setting::words};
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
    takes: Takes,
    since: Option<String>,
    earlier: Option<Earlier>,
    because: Option<String>,
    #[serde(default)]
    pub with: Recipe,
    #[serde(default)]
    features: Vec<Setting>,
    #[serde(default)]
    ignored_with: Vec<Setting>,
    pub remark: Option<String>,
    #[serde(default)]
    parts: BTreeMap<String, Vec<String>>,
}

/// The setting of the versions before `since`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Earlier {
    setting: Setting,
    takes: Takes,
}

/// How one container of a known operator is limited.
pub struct Way {
    pub setting: Setting,
    pub takes: Takes,
    pub recipe: Recipe,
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
    pub fn way(&self, container: &Value) -> Result<Way, String> {
        let name = &self.name;
        let because = || self.because.clone().unwrap_or_default();
        let setting = self.setting.clone().ok_or_else(because)?;
        if let Some(rival) = self.ignored_with.iter().find(|rival| rival.is_in(container)) {
            return Err(format!(
                "{name} ignores {setting} when it has {rival}, so name the namespaces in that \
                 configuration"
            ));
        }
        let (_, tag) = image(container);
        let is_later =
            |since: &&str| numbers(tag).is_some_and(|found| Some(found) < numbers(since));
        match (self.since.as_deref().filter(is_later), &self.earlier) {
            (None, _) => Ok(self.for_features(setting, container)),
            (Some(_), Some(Earlier { setting, takes })) => {
                Ok(Way { setting: setting.clone(), takes: *takes, recipe: Recipe::default() })
            }
            (Some(since), None) => {
                Err(format!("{name} takes {setting} only from version {since}, and this is {tag}"))
            }
        }
    }

    /// A feature's setting would turn that feature on, so only those in use get theirs.
    fn for_features(&self, usual: Setting, container: &Value) -> Way {
        let is_in_use = |setting: &&Setting| {
            let feature = setting.name().rsplit_once('.').unwrap_or_default().0;
            let is_off = |word: &str| word.eq_ignore_ascii_case(&format!("{feature}=false"));
            words(container).any(|word| word.to_lowercase().starts_with(feature))
                && !words(container).any(is_off)
        };
        let mut in_use = self.features.iter().filter(is_in_use).cloned();
        let mut recipe = self.with.clone();
        let setting = in_use.next().inspect(|_| recipe.also = in_use.collect()).unwrap_or(usual);
        Way { setting, takes: self.takes, recipe }
    }
}

/// The repository and the tag.
fn image(container: &Value) -> (&str, &str) {
    let reference = text(&container["image"]).trim().split('@').next().unwrap_or_default();
    reference.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((reference, ""))
}

/// The first version in a tag, such as `v1.3.2` or `ubi8-5.6.0-0`.
fn numbers(tag: &str) -> Option<[u32; 3]> {
    tag.split(['-', '+']).find_map(|part| {
        let mut numbers = part.trim_start_matches('v').split('.').map(|it| it.parse().ok());
        Some([numbers.next()??, numbers.next()??, numbers.next()??])
    })
}
