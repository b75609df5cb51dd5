//! Runs the API server's admission chain on a manifest, without a cluster, and keeps every refusal.

mod api_defaults;
mod apply;
mod chain;
mod creation;
pub(crate) mod dry_run;
mod edit;
mod expand;
mod growth;
mod limits;
mod mistakes;
mod plugins;
mod pod_security;
mod pod_spec;
mod quota;
mod report;
pub(crate) mod restart;
mod world;

pub use api_defaults::with_api_defaults;
pub(crate) use apply::{applied, as_sent};
pub(crate) use growth::check_object;
pub use limits::give_defaults;
pub use report::{Checked, Denial, Report, Step, StepOutcome, Traced};
use serde_json::Value;
pub use world::World;

use self::growth::Growth;
use super::{Attempt, Identity};
use crate::domain::manifest::{Catalog, KindScope, Manifest, ManifestError, Object};

pub const MOST_OBJECTS: usize = 2000;

/// The objects as `kubectl -n namespace` would send them.
pub fn placed(manifest: &Manifest, namespace: &str) -> Vec<Object> {
    place_each(manifest, namespace).collect()
}

/// The same, each copied only when it is asked for.
pub(crate) fn place_each(manifest: &Manifest, namespace: &str) -> impl Iterator<Item = Object> {
    let catalog = Catalog::of(manifest);
    let place = move |mut object: Object| {
        match (catalog.scope_of(&object), object.namespace()) {
            (Some(KindScope::Cluster), _) => drop(
                object.fields_mut()["metadata"].as_object_mut().map(|it| it.remove("namespace")),
            ),
            (_, None) => object.set_namespace(namespace),
            _ => {}
        }
        object
    };
    manifest.objects.iter().cloned().map(place)
}

/// The creation of an object by the world's user, as policies see it.
pub fn created(object: Value, world: &World) -> Attempt {
    let attempt =
        Attempt::write(with_api_defaults(object), Value::Null, &world.user, &world.catalog);
    as_validated(attempt, world)
}

fn as_validated(mut attempt: Attempt, world: &World) -> Attempt {
    let mut unread = Checked::of(&attempt);
    chain::mutate(&mut attempt, None, world, &mut unread);
    attempt
}

/// Takes the objects in order, so that each finds what the earlier ones made and used.
pub fn run(
    manifest: &Manifest,
    namespace: &str,
    mut world: World,
) -> Result<Report, ManifestError> {
    if manifest.objects.len() > MOST_OBJECTS {
        return Err(ManifestError::TooMany { limit: MOST_OBJECTS, what: "objects" });
    }
    manifest.objects.iter().try_for_each(check_object)?;
    let mut growth = Growth::for_objects(manifest.objects.len());
    world.catalog.learn(manifest);
    let (mut own, mut made) = (Vec::new(), Vec::new());
    // A controller tries again, so its pods also find what comes later in the file.
    world.expect_accounts(place_each(manifest, namespace));
    for object in place_each(manifest, namespace) {
        let old = world.existing(object.value()).cloned().unwrap_or_default();
        let attempt = Attempt::write(
            with_api_defaults(applied(&old, object.into_value())),
            old,
            &world.user,
            &world.catalog,
        );
        growth.check_write(&attempt, &world)?;
        let (checked, attempt) = chain::admit(attempt, None, &mut world);
        growth.add_to_report(&checked)?;
        for part in expand::parts(&attempt.object, &attempt.old) {
            let by = Identity::controller(part.controller);
            let attempt =
                Attempt::write(with_api_defaults(part.object), Value::Null, &by, &world.catalog);
            let batch = expand::Batch { stored: checked.allowed, ..part.batch };
            growth.check_write(&attempt, &world)?;
            let (part, _) = chain::admit(attempt, Some(batch), &mut world);
            growth.add_to_report(&part)?;
            made.push(part);
        }
        if checked.allowed {
            world.store(attempt.object);
        }
        own.push(checked);
    }
    own.extend(made);
    Ok(Report { objects: own, quota: world.demand.unmet(), notes: world.notes })
}
