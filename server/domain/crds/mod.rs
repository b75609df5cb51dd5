//! Finds and repairs what in a CRD hurts one Kubernetes version.

mod conversion;
mod fault;
mod features;
mod layout;
mod preserve;
mod refusals;
mod size;
mod structural;
#[cfg(test)]
mod tests;
mod upgrade;
mod version;
mod walk;

pub use fault::{Code, Fault, Hurts, Repair};
use fault::{Faults, Kind};
pub use version::Version;

use crate::domain::manifest::{Manifest, ManifestError, Object};

const GROUP: &str = "apiextensions.k8s.io";
const KIND: &str = "CustomResourceDefinition";

/// Whether a CRD that is too large for client-side apply may lose its descriptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descriptions {
    Keep,
    DropIfTooLarge,
}

#[derive(Clone, Debug)]
pub struct Fixed {
    pub manifest: Manifest,
    pub repaired: Vec<Fault>,
    /// What a check of the repaired manifest finds.
    pub remaining: Vec<Fault>,
}

pub fn count(manifest: &Manifest) -> usize {
    manifest.of_kind(GROUP, KIND).count()
}

/// Conversion webhooks are looked for among the manifest's Services, so a scan of a cluster passes
/// those too.
pub fn check(manifest: &Manifest, version: Version) -> Result<Vec<Fault>, ManifestError> {
    let services = conversion::Services::of(manifest);
    let mut found = Vec::new();
    for crd in manifest.of_kind(GROUP, KIND) {
        let mut mended = crd.clone();
        let mut faults = mend(&mut mended, version)?;
        refusals::check(mended, version, &mut faults);
        size::check(crd, &mut faults);
        conversion::check(crd, &services, &mut faults);
        faults.move_to(&mut found)?;
    }
    Ok(found)
}

/// Changes only what hurts `version`, and nothing but CRDs.
pub fn fix(
    mut manifest: Manifest,
    version: Version,
    descriptions: Descriptions,
) -> Result<Fixed, ManifestError> {
    let repaired = repair(&mut manifest, version, descriptions)?;
    let remaining = check(&manifest, version)?;
    Ok(Fixed { manifest, repaired, remaining })
}

/// The same, without a look at what remains.
pub(crate) fn repair(
    manifest: &mut Manifest,
    version: Version,
    descriptions: Descriptions,
) -> Result<Vec<Fault>, ManifestError> {
    let mut repaired = Vec::new();
    for crd in manifest.objects.iter_mut().filter(|object| object.is(GROUP, KIND)) {
        let mut faults = mend(crd, version)?;
        if descriptions == Descriptions::DropIfTooLarge {
            size::shrink(crd, &mut faults);
        }
        faults.move_to(&mut repaired)?;
    }
    repaired.retain(|fault| fault.repair.is_some());
    Ok(repaired)
}

/// One pass both finds and repairs, so that `check` and `fix` cannot disagree. Paths are those of
/// the original.
fn mend(crd: &mut Object, version: Version) -> Result<Faults, ManifestError> {
    let (beta, mut faults) = (layout::is_beta(crd)?, Faults::new(crd.name()));
    let converts = beta && version.lacks_v1beta1();
    let prunes = !crd.value()["spec"]["preserveUnknownFields"].as_bool().unwrap_or(beta);
    let spec = &mut crd.fields_mut()["spec"];
    if !beta {
        upgrade::require_schemas(spec, &mut faults);
    }
    let (refused, kept_everything) = (!beta || converts || prunes, !prunes);
    for (path, schema) in walk::roots(spec) {
        walk::visit(schema, path, &mut |node, place| {
            structural::mend(node, place, refused, &mut faults);
            preserve::mend(node, place, version, &mut faults);
            features::mend_node(
                node,
                place,
                version,
                beta && kept_everything && !converts,
                &mut faults,
            );
        });
    }
    features::mend_versions(spec, version, &mut faults);
    if converts {
        upgrade::convert(crd, &mut faults);
    } else if !beta && kept_everything {
        faults.add(
            &Kind::PRESERVE_IN_SPEC,
            "spec.preserveUnknownFields",
            "is true, which v1 does not allow",
        );
    }
    if kept_everything && (converts || !beta) {
        preserve::keep_everything(&mut crd.fields_mut()["spec"]);
    }
    Ok(faults)
}
