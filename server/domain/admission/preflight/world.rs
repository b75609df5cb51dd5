//! What a write finds: namespaces with their limits and quotas, policies, and the objects that
//! exist.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{placed, quota::Demand, with_api_defaults};
use crate::domain::{
    admission::{
        self, GROUP, Identity, KUBERNETES_MINOR, POLICY, Rules, guardrail::MINOR_VARIABLE, install,
        naming, params, shipped,
    },
    listed,
    manifest::{Catalog, Manifest, ManifestError, Object, items, text},
    values::labels,
};

/// Namespace, kind, group and name.
type Key = [String; 4];

pub struct World {
    pub user: Identity,
    /// It enforces Pod Security labels.
    pub pod_security: bool,
    /// The objects include every ServiceAccount, and the one namespace that may be written to.
    pub complete: bool,
    pub notes: Vec<String>,
    /// It is Kubernetes 1.`minor`.
    pub(super) minor: u32,
    pub(super) demand: Demand,
    pub(super) rules: Rules,
    pub(crate) catalog: Catalog,
    objects: BTreeMap<Key, Value>,
    expected_accounts: BTreeSet<Key>,
}

fn key(object: &Value) -> Key {
    let group = text(&object["apiVersion"]).split_once('/').map_or("", |(group, _)| group);
    [
        text(&object["metadata"]["namespace"]),
        text(&object["kind"]),
        group,
        text(&object["metadata"]["name"]),
    ]
    .map(String::from)
}

impl World {
    /// Every object of `rules` is taken to exist. Those that name no namespace are in `namespace`.
    pub fn new(rules: &Manifest, namespace: &str) -> Result<Self, ManifestError> {
        Self::at_minor(rules, namespace, Self::minor_in(rules))
    }

    /// The rules of a namespace's page say which version they were rendered for.
    pub(crate) fn minor_in(rules: &Manifest) -> u32 {
        let variables =
            rules.of_kind(GROUP, POLICY).flat_map(|it| items(&it.value()["spec"]["variables"]));
        let minors = variables.filter(|variable| variable["name"] == MINOR_VARIABLE);
        minors
            .filter_map(|it| text(&it["expression"]).parse().ok())
            .max()
            .unwrap_or(KUBERNETES_MINOR)
    }

    /// On a cluster that runs Kubernetes 1.`minor`.
    pub(crate) fn at_minor(
        rules: &Manifest,
        namespace: &str,
        minor: u32,
    ) -> Result<Self, ManifestError> {
        let (policies, mut notes) = with_shipped(rules, minor)?;
        let compiled = Rules::read(&policies)?;
        let unbound = compiled.unbound();
        notes.extend(
            unbound.map(|name| format!("The policy {name} has no binding, so it has no effect.")),
        );
        Ok(Self { notes, minor, rules: compiled, ..Self::without_policies(rules, namespace) })
    }

    /// Enough to see what becomes of an object before policies judge it.
    pub(crate) fn without_policies(rules: &Manifest, namespace: &str) -> Self {
        let mut world = Self {
            user: Identity::tenant(),
            pod_security: true,
            complete: false,
            notes: Vec::new(),
            minor: KUBERNETES_MINOR,
            demand: Demand::default(),
            rules: Rules::default(),
            catalog: Catalog::of(rules),
            objects: BTreeMap::new(),
            expected_accounts: BTreeSet::new(),
        };
        for object in placed(rules, namespace).into_iter().filter(|object| object.group() != GROUP)
        {
            world.store(with_api_defaults(object.into_value()));
        }
        world
    }

    /// Why no API server would take its policies, if so.
    pub(crate) fn refused_rules(&self) -> Option<String> {
        self.rules.refused_by(self.minor.max(KUBERNETES_MINOR))
    }

    /// The namespace that `rules` are about, if they show just one.
    pub fn namespace_in(rules: &Manifest) -> Option<&str> {
        let limits = rules
            .objects
            .iter()
            .filter(|object| object.is("", "LimitRange") || object.is("", "ResourceQuota"));
        let names = rules
            .of_kind("", "Namespace")
            .map(Object::name)
            .chain(limits.filter_map(Object::namespace));
        let names: BTreeSet<_> = names.collect();
        names.first().copied().filter(|_| names.len() == 1)
    }

    pub fn store(&mut self, mut object: Value) {
        if object["kind"] == "Namespace" {
            let name = json!({"metadata": {"labels": {labels::NAME: object["metadata"]["name"]}}});
            json_patch::merge(&mut object, &name);
        }
        self.objects.insert(key(&object), object);
    }

    pub(super) fn existing(&self, object: &Value) -> Option<&Value> {
        self.objects.get(&key(object)).filter(|_| object["metadata"]["name"].is_string())
    }

    pub(super) fn get(&self, namespace: &str, kind: &str, name: &str) -> Option<&Value> {
        self.objects.get(&[namespace, kind, "", name].map(String::from))
    }

    /// The objects of a kind in the core group.
    pub(super) fn all(&self, namespace: &str, kind: &str) -> Vec<Value> {
        self.each(namespace, kind).cloned().collect()
    }

    pub(super) fn each(&self, namespace: &str, kind: &str) -> impl Iterator<Item = &Value> {
        let [first, end] = ["", "\0"].map(|group| [namespace, kind, group, ""].map(String::from));
        self.objects.range(first..end).map(|(_, object)| object)
    }

    /// The objects of a kind at cluster scope, whatever its group.
    pub(super) fn classes(&self, kind: &str) -> impl Iterator<Item = &Value> {
        let [first, end] = [kind.to_owned(), format!("{kind}\0")]
            .map(|kind| [String::new(), kind, String::new(), String::new()]);
        self.objects.range(first..end).map(|(_, object)| object)
    }

    pub(super) fn expect_accounts(&mut self, objects: impl Iterator<Item = Object>) {
        let accounts = objects.filter(|object| object.is("", "ServiceAccount"));
        self.expected_accounts.extend(accounts.map(|account| key(account.value())));
    }

    pub(super) fn expects_account(&self, namespace: &str, name: &str) -> bool {
        self.expected_accounts.contains(&[namespace, "ServiceAccount", "", name].map(String::from))
    }
}

/// A bundle names its guardrails in labels only. Those that the rules do not define are taken as
/// they ship.
fn with_shipped(rules: &Manifest, minor: u32) -> Result<(Manifest, Vec<String>), ManifestError> {
    let (mut all, mut assumed, mut unknown) = (rules.clone(), BTreeSet::new(), BTreeSet::new());
    let mut variants = params::variants(rules.of_kind("", "Namespace").map(Object::value));
    for namespace in rules.of_kind("", "Namespace") {
        let site = namespace.label(labels::GUARDED_BY).unwrap_or_default();
        for (name, enforcement) in admission::chosen(namespace.value()) {
            if rules
                .of_kind(GROUP, POLICY)
                .any(|policy| policy.name() == naming::policy(site, name))
            {
                continue;
            }
            let Some(guardrail) = shipped::named(name) else {
                unknown.insert(name);
                continue;
            };
            let variants = variants.entry(name.into()).or_default();
            let actions = [enforcement].into();
            let objects = install::policy_with_variants(
                site,
                &guardrail.installed_on(minor),
                &actions,
                variants,
                &Default::default(),
            );
            let objects = Manifest::from_values(objects)?.objects.into_iter();
            let new: Vec<_> = objects.filter(|object| !all.objects.contains(object)).collect();
            all.objects.extend(new);
            assumed.insert(name);
        }
    }
    let how = "The namespace's page offers its rules with every guardrail as it is set there.";
    let notes = [
        (assumed, "are taken as they ship"),
        (unknown, "were not checked, since the rules do not define them"),
    ];
    let notes = notes.into_iter().filter(|(names, _)| !names.is_empty());
    Ok((
        all,
        notes
            .map(|(names, what)| format!("These guardrails {what}: {}. {how}", listed(names)))
            .collect(),
    ))
}
