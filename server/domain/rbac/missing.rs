//! Lists what an original manifest allows and a narrowed one does not.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Holder, Holding, Policy, Right, Rights, Rule};
use crate::domain::manifest::KindScope;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Missing {
    /// As the original names it.
    #[serde(rename = "account")]
    pub holder: Holder,
    /// Where it is lacking. Empty for cluster-scoped resources, and where the narrowed account has
    /// no namespace.
    pub namespaces: Vec<String>,
    #[serde(flatten)]
    pub rule: Rule,
}

/// A namespaced right that was cluster-wide is looked for where the narrowed account works, not
/// everywhere.
pub fn missing(narrowed: &Policy, original: &Policy) -> Vec<Missing> {
    let counterparts = Counterparts::of(narrowed, original);
    let mut missing = Vec::new();
    for (holder, holdings) in &original.holdings {
        let (held, home) = counterparts.find(holder);
        let moved = |namespace: &'_ str| if holder.home() == Some(namespace) { home } else { None };
        let old: BTreeSet<&str> =
            holdings.iter().flat_map(|it| &it.namespaces).map(String::as_str).collect();
        let mut lacking: BTreeMap<Vec<&str>, Rights> = BTreeMap::new();
        for holding in holdings {
            let wanted = original.rights(&holding.roles).expanded(&original.catalog);
            let mut wanted = wanted.live(!holding.namespaces.is_empty(), &original.catalog);
            let mut places: Vec<&str> =
                holding.namespaces.iter().map(|it| moved(it).unwrap_or(it)).collect();
            if holding.namespaces.is_empty() {
                let outside = |it: &Right| {
                    original.catalog.scope(&it.group, &it.resource) == Some(KindScope::Cluster)
                };
                let mut cluster: Rights = wanted.resources.extract_if(.., outside).collect();
                cluster.urls = std::mem::take(&mut wanted.urls);
                lacking.entry(Vec::new()).or_default().add(&held.lacks(&cluster, None));
                places = held.working_namespaces(|namespace| {
                    Some(namespace) == home || old.contains(namespace)
                });
            }
            for (alike, namespaces) in held.by_holding(places) {
                lacking.entry(namespaces).or_default().add(&held.lacks(&wanted, alike));
            }
        }
        for (namespaces, rights) in lacking {
            let namespaces: Vec<String> = namespaces.into_iter().map(str::to_owned).collect();
            let rules = rights.rules().into_iter();
            missing.extend(rules.map(|rule| Missing {
                holder: holder.clone(),
                namespaces: namespaces.clone(),
                rule,
            }));
        }
    }
    missing
}

/// Finds the narrowed account that stands for an original one, which may have moved or been
/// renamed.
struct Counterparts<'a> {
    narrowed: &'a Policy,
    by_name: BTreeMap<&'a str, &'a Holder>,
    /// Whether the narrowed file's rights are all taken as one account's, since no account is in
    /// both.
    pooled: bool,
}

impl<'a> Counterparts<'a> {
    fn of(narrowed: &'a Policy, original: &Policy) -> Self {
        let by_name: BTreeMap<_, _> =
            narrowed.holdings.keys().filter_map(|it| Some((account_name(it)?, it))).collect();
        let in_both = |it| {
            narrowed.holdings.contains_key(it)
                || account_name(it).is_some_and(|it| by_name.contains_key(it))
        };
        let by_roles = narrowed.bindings.is_empty() || original.bindings.is_empty();
        let pooled = (by_roles || !original.holdings.keys().any(in_both))
            && original.holdings.len() <= MOST_POOLED;
        Self { narrowed, by_name, pooled }
    }

    /// Its rights, and its own namespace.
    fn find(&self, holder: &Holder) -> (Held<'a>, Option<&'a str>) {
        let all = &self.narrowed.holdings;
        let same = all.get_key_value(holder).map(|(same, _)| same);
        let counterpart = same.or_else(|| self.by_name.get(account_name(holder)?).copied());
        let (holdings, home) = match counterpart {
            _ if self.pooled => {
                (all.values().flatten().collect(), self.by_name.values().find_map(|it| it.home()))
            }
            Some(counterpart) => (self.narrowed.holdings_of(counterpart), counterpart.home()),
            None => (self.narrowed.holdings_of(holder), None),
        };
        (Held::new(self.narrowed, &holdings), home)
    }
}

/// Pooling costs the whole narrowed file for each original account, so it is for small files only.
const MOST_POOLED: usize = 50;

fn account_name(holder: &Holder) -> Option<&str> {
    if let Holder::Account { name, .. } = holder { Some(name) } else { None }
}

/// What a narrowed account has, cluster-wide and in each namespace.
struct Held<'a> {
    cluster: Rights,
    holdings: Vec<Rights>,
    /// For each namespace, the places in `holdings` of what holds there.
    namespaces: BTreeMap<&'a str, Vec<usize>>,
}

impl<'a> Held<'a> {
    fn new(policy: &Policy, holdings: &[&'a Holding]) -> Self {
        let (wide, local): (Vec<&Holding>, Vec<&Holding>) =
            holdings.iter().partition(|it| it.namespaces.is_empty());
        let mut namespaces: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, holding) in local.iter().enumerate() {
            holding
                .namespaces
                .iter()
                .for_each(|namespace| namespaces.entry(namespace).or_default().push(index));
        }
        let cluster = policy.rights(wide.iter().flat_map(|holding| &holding.roles));
        Self {
            cluster,
            holdings: local.iter().map(|holding| policy.rights(&holding.roles)).collect(),
            namespaces,
        }
    }

    /// The namespaces that were granted to it, or failing those all that it has rights in.
    fn working_namespaces(&self, had_before: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let (old, granted): (Vec<&str>, Vec<&str>) =
            self.namespaces.keys().partition(|it| had_before(it));
        if granted.is_empty() { old } else { granted }
    }

    /// Groups namespaces in which it holds the same. No namespaces make one empty group.
    fn by_holding<'n>(&self, namespaces: Vec<&'n str>) -> BTreeMap<Option<&[usize]>, Vec<&'n str>> {
        let mut groups: BTreeMap<_, Vec<&str>> =
            namespaces.is_empty().then_some((None, Vec::new())).into_iter().collect();
        for namespace in namespaces {
            groups
                .entry(self.namespaces.get(namespace).map(Vec::as_slice))
                .or_default()
                .push(namespace);
        }
        groups
    }

    fn lacks(&self, wanted: &Rights, holdings: Option<&[usize]>) -> Rights {
        let local = || holdings.into_iter().flatten().map(|index| &self.holdings[*index]);
        let mut lacking = wanted.clone();
        lacking
            .resources
            .retain(|right| !self.cluster.allows(right) && !local().any(|held| held.allows(right)));
        lacking.urls.retain(|right| !self.cluster.allows_url(right));
        lacking
    }
}
