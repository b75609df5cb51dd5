//! Changes to a manifest's RBAC objects, gathered first and made at once so that their places hold
//! meanwhile.

use std::collections::{BTreeMap, BTreeSet};

use super::{Mark, objects};
use crate::domain::{
    manifest::{MOST_OBJECTS, Manifest, ManifestError, Object, RBAC_GROUP},
    rbac::Rights,
};

pub struct Edits {
    removed: BTreeSet<usize>,
    rules: BTreeMap<usize, Rights>,
    added_after: BTreeMap<usize, Vec<Object>>,
    count: usize,
    /// For each kind and name, the last number that set a new name apart from it.
    names: BTreeMap<(String, String), usize>,
}

impl Edits {
    pub fn new(manifest: &Manifest) -> Self {
        // The copies of a grant are written anew, and claim their name again then.
        let named = manifest
            .objects
            .iter()
            .filter(|it| it.group() == RBAC_GROUP && Mark::of_grant(it).is_none());
        Self {
            removed: BTreeSet::new(),
            rules: BTreeMap::new(),
            added_after: BTreeMap::new(),
            count: manifest.objects.len(),
            names: named.map(|object| ((object.kind().into(), object.name().into()), 1)).collect(),
        }
    }

    pub fn remove(&mut self, index: usize) {
        self.count -= usize::from(self.removed.insert(index));
    }

    pub fn set_rules(&mut self, index: usize, rights: &Rights) {
        self.rules.insert(index, rights.clone());
    }

    pub fn add_after(&mut self, index: usize, object: Object) -> Result<(), ManifestError> {
        self.count += 1;
        if self.count > MOST_OBJECTS {
            return Err(ManifestError::TooMany {
                limit: MOST_OBJECTS,
                what: "objects, with a binding for each namespace",
            });
        }
        self.added_after.entry(index).or_default().push(object);
        Ok(())
    }

    /// `wanted`, or that with a number if an object of the kind has the name in any namespace.
    pub fn claim(&mut self, kind: &str, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.names.contains_key(&(kind.into(), name.clone())) {
            let number = self.names.entry((kind.into(), wanted.into())).or_default();
            *number += 1;
            name = format!("{wanted}-{number}");
        }
        self.names.insert((kind.into(), name.clone()), 1);
        name
    }

    pub fn apply(mut self, manifest: Manifest) -> Manifest {
        let mut objects = Vec::with_capacity(self.count);
        for (index, mut object) in manifest.objects.into_iter().enumerate() {
            if let Some(rights) = self.rules.remove(&index) {
                // An aggregated role would be filled again with all that was taken out.
                object.fields_mut().retain(|key, _| key != "aggregationRule");
                object.fields_mut().insert("rules".into(), objects::rules(&rights));
            }
            objects.extend((!self.removed.contains(&index)).then_some(object));
            objects.extend(self.added_after.remove(&index).into_iter().flatten());
        }
        Manifest { objects }
    }
}
