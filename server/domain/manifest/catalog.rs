//! Which resources exist and which of them live in a namespace, without asking a cluster.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use super::{Manifest, Object, items, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KindScope {
    Namespaced,
    Cluster,
}

#[derive(Clone, Debug)]
struct Entry {
    scope: KindScope,
    subresources: Vec<String>,
}

type Groups = BTreeMap<String, BTreeMap<String, Entry>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Listing {
    namespaced: Vec<String>,
    cluster: Vec<String>,
    authorized: Vec<String>,
}

struct Shipped {
    built_in: Groups,
    add_ons: Groups,
}

static SHIPPED: LazyLock<Shipped> = LazyLock::new(|| {
    let mut file: BTreeMap<String, BTreeMap<String, Listing>> =
        serde_saphyr::from_str(include_str!("resources.yaml")).expect("resources.yaml is valid");
    let mut section = |name: &str| -> Groups {
        file.remove(name)
            .into_iter()
            .flatten()
            .map(|(group, listing)| (group, entries(&listing)))
            .collect()
    };
    Shipped { built_in: section("built_in"), add_ons: section("add_ons") }
});

fn entries(listing: &Listing) -> BTreeMap<String, Entry> {
    let namespaced = listing.namespaced.iter().map(|line| (line, KindScope::Namespaced));
    let cluster =
        listing.cluster.iter().chain(&listing.authorized).map(|line| (line, KindScope::Cluster));
    let words = namespaced
        .chain(cluster)
        .flat_map(|(line, scope)| line.split(' ').map(move |word| (word, scope)));
    words
        .map(|(word, scope)| {
            let mut parts = word.split('/').map(str::to_owned);
            (parts.next().unwrap_or_default(), Entry { scope, subresources: parts.collect() })
        })
        .collect()
}

/// The resources of Kubernetes, of common add-ons, and of one manifest's CRDs.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    own: Groups,
    /// The resource of each group and kind.
    own_kinds: BTreeMap<(String, String), String>,
}

impl Catalog {
    pub fn of(manifest: &Manifest) -> Self {
        let mut catalog = Self::default();
        catalog.learn(manifest);
        catalog
    }

    /// A CRD in a built-in group is passed over, or a manifest could call ClusterRoles its own
    /// kind.
    pub fn learn(&mut self, manifest: &Manifest) {
        for crd in manifest.of_kind("apiextensions.k8s.io", "CustomResourceDefinition") {
            let spec = &crd.value()["spec"];
            let (group, plural) = (text(&spec["group"]), text(&spec["names"]["plural"]));
            if Self::is_built_in(group)
                || group == "*"
                || plural.is_empty()
                || plural.contains(['*', '/'])
            {
                continue;
            }
            let scope =
                if spec["scope"] == "Cluster" { KindScope::Cluster } else { KindScope::Namespaced };
            let scales = items(&spec["versions"])
                .iter()
                .chain([spec])
                .any(|it| it["subresources"]["scale"].is_object());
            let subresources =
                ["finalizers", "status"].into_iter().chain(scales.then_some("scale"));
            let entry = Entry { scope, subresources: subresources.map(str::to_owned).collect() };
            self.own.entry(group.into()).or_default().insert(plural.into(), entry);
            self.own_kinds
                .insert((group.into(), text(&spec["names"]["kind"]).into()), plural.into());
        }
    }

    pub fn is_built_in(group: &str) -> bool {
        SHIPPED.built_in.contains_key(group)
    }

    /// Whether every resource of the group is taken to be known.
    pub fn lists_all_of(&self, group: &str) -> bool {
        Self::is_built_in(group) || self.own.contains_key(group)
    }

    /// Whether one of the manifest's CRDs defines the resource.
    pub fn is_own(&self, group: &str, resource: &str) -> bool {
        self.own.get(group).is_some_and(|resources| resources.contains_key(parent(resource)))
    }

    /// A subresource has the scope of its parent.
    pub fn scope(&self, group: &str, resource: &str) -> Option<KindScope> {
        self.sources()
            .find_map(|groups| groups.get(group)?.get(parent(resource)))
            .map(|entry| entry.scope)
    }

    pub fn scope_of(&self, object: &Object) -> Option<KindScope> {
        self.scope(object.group(), &self.resource_of(object.group(), object.kind()))
    }

    /// For a kind that is not known, the usual plural.
    pub fn resource_of(&self, group: &str, kind: &str) -> String {
        let own = self.own_kinds.get(&(group.to_owned(), kind.to_owned())).cloned();
        let kind = kind.to_lowercase();
        let usual =
            match kind.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
                Some(stem) => format!("{stem}ies"),
                None if ["s", "x", "ch", "sh"].iter().any(|end| kind.ends_with(end)) => {
                    format!("{kind}es")
                }
                None => format!("{kind}s"),
            };
        let known = [format!("{kind}s"), kind]
            .into_iter()
            .find(|plural| self.scope(group, plural).is_some());
        own.or(known).unwrap_or(usual)
    }

    /// Each resource of `group`, or of every group for `*`, as its group, name and subresources.
    pub fn resources<'a>(
        &'a self,
        group: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str, &'a [String])> {
        let groups = self.sources().flat_map(move |groups| {
            let all = (group == "*").then(|| groups.iter()).into_iter().flatten();
            all.chain(groups.get_key_value(group))
        });
        groups.flat_map(|(group, resources)| {
            resources
                .iter()
                .map(|(name, entry)| (group.as_str(), name.as_str(), entry.subresources.as_slice()))
        })
    }

    fn sources(&self) -> impl Iterator<Item = &Groups> {
        [&SHIPPED.built_in, &self.own, &SHIPPED.add_ons].into_iter()
    }
}

fn parent(resource: &str) -> &str {
    resource.split_once('/').map_or(resource, |(parent, _)| parent)
}
