//! Runs the API server's admission chain on a manifest, without a cluster, and keeps every refusal.

mod api_defaults;
mod chain;
mod edit;
mod expand;
mod limits;
mod quota;
mod report;
mod world;

pub use api_defaults::with_api_defaults;
pub use limits::give_defaults;
pub use report::{Checked, Denial, Report, Step, StepOutcome, Traced};
use serde_json::Value;
pub use world::World;

use super::{Attempt, Identity};
use crate::domain::manifest::{Catalog, KindScope, Manifest, ManifestError, Object};

pub const MOST_OBJECTS: usize = 2000;

/// The objects as `kubectl -n namespace` would send them.
pub fn placed(manifest: &Manifest, namespace: &str) -> Vec<Object> {
    let catalog = Catalog::of(manifest);
    let place = |mut object: Object| {
        match (catalog.scope_of(&object), object.namespace()) {
            (Some(KindScope::Cluster), _) => drop(
                object.fields_mut()["metadata"].as_object_mut().map(|it| it.remove("namespace")),
            ),
            (_, None) => object.set_namespace(namespace),
            _ => {}
        }
        object
    };
    manifest.objects.iter().cloned().map(place).collect()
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
    world.catalog.learn(manifest);
    let (mut own, mut made) = (Vec::new(), Vec::new());
    let objects = placed(manifest, namespace);
    // A controller tries again, so its pods also find what comes later in the file.
    world.expect_accounts(&objects);
    for object in objects {
        let old = world.existing(object.value()).cloned().unwrap_or_default();
        let attempt = Attempt::write(
            with_api_defaults(edit::applied(&old, object.into_value())),
            old,
            &world.user,
            &world.catalog,
        );
        let (checked, attempt) = chain::admit(attempt, None, &mut world);
        for part in expand::parts(&attempt.object, &attempt.old) {
            let by = Identity::controller(part.controller);
            let attempt =
                Attempt::write(with_api_defaults(part.object), Value::Null, &by, &world.catalog);
            let batch = expand::Batch { stored: checked.allowed, ..part.batch };
            made.push(chain::admit(attempt, Some(batch), &mut world).0);
        }
        if checked.allowed {
            world.store(attempt.object);
        }
        own.push(checked);
    }
    own.extend(made);
    Ok(Report { objects: own, notes: world.notes })
}
