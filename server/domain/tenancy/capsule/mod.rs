//! Turns Capsule's Tenants into tenants and profiles, and lists what has no place in either.

mod fields;
mod people;
mod policies;
mod resources;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use self::fields::Fields;
pub use self::fields::Gap;
use super::declared::{Declared, Kind, MOST_OBJECTS};
use crate::domain::{
    manifest::{Manifest, ManifestError, Object, items, text},
    values::names::{TenantName, UserName},
};

const GROUP: &str = "capsule.clastix.io";
const VERSION: &str = "capsule.clastix.io/v1beta2";

#[derive(Default)]
pub struct Options {
    /// Owns each tenant that no user owns in Capsule.
    pub owner: Option<UserName>,
    /// What the cluster puts before the names of people and of groups.
    pub user_prefix: String,
    pub group_prefix: String,
}

#[derive(Default)]
pub struct Import {
    pub tenants: Vec<Imported>,
    /// By the object that each is in.
    pub gaps: Vec<(String, Gap)>,
}

pub struct Imported {
    pub name: TenantName,
    /// Its Tenant and its Profile, which `apply` has been asked to read.
    pub objects: Vec<Value>,
    /// Those that Capsule reports it to have.
    pub namespaces: Vec<String>,
}

/// One Tenant while it is carried over.
struct Conversion<'a> {
    options: &'a Options,
    /// What is left of its `spec`.
    source: Fields,
    /// The specs that are being written.
    tenant: Value,
    profile: Value,
}

pub fn import(manifest: &Manifest, options: &Options) -> Result<Import, ManifestError> {
    if manifest.objects.len() > MOST_OBJECTS / 2 {
        return Err(ManifestError::TooMany { limit: MOST_OBJECTS / 2, what: "objects" });
    }
    let mut import = Import::default();
    let mut names = BTreeSet::new();
    for object in &manifest.objects {
        let mut gaps = Vec::new();
        if !object.is(GROUP, "Tenant") {
            gaps.push(Gap::of_all("Only Capsule's Tenants are carried over."));
        } else if object.api_version() != VERSION {
            let advice =
                "is not v1beta2. Get it with kubectl get tenants.v1beta2.capsule.clastix.io";
            return Err(object.invalid(advice));
        } else if !names.insert(object.name()) {
            return Err(object.invalid("is in the file twice"));
        } else {
            match convert(object, options, &mut gaps) {
                Ok(tenant) => import.tenants.push(tenant),
                Err(why) => gaps = vec![Gap::of_all(why)],
            }
        }
        let title = format!("{} {}", object.kind(), object.name());
        import.gaps.extend(gaps.into_iter().map(|gap| (title.clone(), gap)));
    }
    Ok(import)
}

fn convert(object: &Object, options: &Options, gaps: &mut Vec<Gap>) -> Result<Imported, String> {
    let name: TenantName =
        object.name().parse().map_err(|why| format!("Its name cannot be used. {why}"))?;
    let mut conversion = Conversion {
        options,
        source: Fields::of(&object.value()["spec"]),
        tenant: json!({}),
        profile: json!({"description": "Carried over from Capsule", "tenants": [name]}),
    };
    conversion.owners()?;
    conversion.role_bindings();
    conversion.quotas();
    conversion.limit_ranges();
    conversion.metadata();
    conversion.nodes();
    conversion.classes();
    conversion.images();
    conversion.services();
    conversion.network();
    let Conversion { source, tenant, profile, .. } = conversion;
    gaps.extend(source.into_gaps());

    let objects =
        vec![Kind::Tenant.object(&name, tenant), Kind::Profile.object(&profile_of(&name), profile)];
    let written = Manifest::from_values(objects.clone()).map_err(|why| why.to_string())?;
    Declared::all(&written).map_err(|why| format!("What it would become is refused: {why}."))?;
    let namespaces = items(&object.value()["status"]["namespaces"]);
    let namespaces = namespaces.iter().map(|namespace| text(namespace).into()).collect();
    Ok(Imported { name, objects, namespaces })
}

/// It must not replace a profile that exists, as it would for a tenant named `small`.
pub fn profile_of(tenant: &TenantName) -> String {
    format!("capsule-{tenant}")
}
