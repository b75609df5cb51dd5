//! Gives a namespace to the objects that name none, as `kubectl -n` does.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Catalog, KindScope, Manifest, Object, RBAC_GROUP, items, text};

/// What [`Manifest::place`] changed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub objects: usize,
    /// The namespaces in which bindings looked for ServiceAccounts that are now elsewhere.
    pub corrected: BTreeSet<String>,
}

impl Manifest {
    /// The first object that needs a namespace and names none. A kind that is not known is taken to
    /// need one.
    pub fn unplaced(&self) -> Option<&Object> {
        let catalog = Catalog::of(self);
        self.objects.iter().find(|object| lacks_namespace(object, &catalog))
    }

    /// The namespace of each ServiceAccount and workload that names one.
    pub fn homes(&self) -> impl Iterator<Item = &str> {
        let running =
            self.objects.iter().filter(|it| it.is("", "ServiceAccount") || it.pod_spec().is_some());
        running.filter_map(Object::namespace)
    }

    /// The namespace that the manifest was written for, if it shows exactly one.
    pub fn implied_namespace(&self) -> Option<&str> {
        let loose = self.loose_accounts();
        let subjects = || self.objects.iter().flat_map(account_subjects);
        let hints: [BTreeSet<&str>; 4] = [
            subjects()
                .filter(|it| loose.contains(text(&it["name"])))
                .map(|it| text(&it["namespace"]))
                .collect(),
            self.homes().collect(),
            self.of_kind("", "Namespace").map(Object::name).collect(),
            subjects().map(|subject| text(&subject["namespace"])).collect(),
        ];
        let hint = hints.into_iter().find_map(|mut hint| {
            hint.remove("");
            (!hint.is_empty()).then_some(hint)
        })?;
        hint.first().copied().filter(|_| hint.len() == 1)
    }

    /// Bindings follow the ServiceAccounts that this moves: install files name a placeholder
    /// namespace for them.
    pub fn place(&mut self, namespace: &str) -> Placement {
        let catalog = Catalog::of(self);
        let loose: BTreeSet<String> =
            self.loose_accounts().into_iter().map(str::to_owned).collect();
        let accounts = self.of_kind("", "ServiceAccount");
        let fixed: BTreeSet<(String, String)> = accounts
            .filter_map(|account| Some((account.namespace()?.into(), account.name().into())))
            .collect();
        let mut placement = Placement::default();
        for object in &mut self.objects {
            if lacks_namespace(object, &catalog) {
                object.set_namespace(namespace);
                placement.objects += 1;
            }
            if object.group() != RBAC_GROUP {
                continue;
            }
            let cluster_wide = object.kind() == "ClusterRoleBinding";
            let subjects = object.fields_mut().get_mut("subjects").and_then(Value::as_array_mut);
            for subject in
                subjects.into_iter().flatten().filter(|subject| subject["kind"] == "ServiceAccount")
            {
                let (named, name) =
                    (text(&subject["namespace"]).to_owned(), text(&subject["name"]).to_owned());
                if named.is_empty() && cluster_wide {
                    subject["namespace"] = namespace.into();
                } else if !named.is_empty() && named != namespace && loose.contains(&name) {
                    let id = (named, name);
                    if !fixed.contains(&id) {
                        subject["namespace"] = namespace.into();
                        placement.corrected.insert(id.0);
                    }
                }
            }
        }
        placement
    }

    /// Charts often give a namespace to cluster-scoped objects, which the API server ignores.
    pub fn drop_idle_namespaces(&mut self) {
        let catalog = Catalog::of(self);
        for object in self
            .objects
            .iter_mut()
            .filter(|object| catalog.scope_of(object) == Some(KindScope::Cluster))
        {
            if let Some(metadata) = object.fields_mut()["metadata"].as_object_mut() {
                metadata.retain(|key, _| key != "namespace");
            }
        }
    }

    fn loose_accounts(&self) -> BTreeSet<&str> {
        self.of_kind("", "ServiceAccount")
            .filter(|account| account.namespace().is_none())
            .map(Object::name)
            .collect()
    }
}

fn lacks_namespace(object: &Object, catalog: &Catalog) -> bool {
    object.namespace().is_none() && catalog.scope_of(object) != Some(KindScope::Cluster)
}

fn account_subjects(object: &Object) -> impl Iterator<Item = &Value> {
    let subjects =
        if object.group() == RBAC_GROUP { items(&object.value()["subjects"]) } else { &[] };
    subjects.iter().filter(|subject| subject["kind"] == "ServiceAccount")
}
