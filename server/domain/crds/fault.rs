//! The faults that a CRD can have: whom each hurts, on which versions, and what its repair does.

use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::{clipped, manifest::ManifestError, values::severity::Severity};

/// Paths are as long as a schema is deep, and each fault repeats its own.
const LONGEST_PATH: usize = 2000;
const MOST_FAULTS: usize = 100_000;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = CrdFaultCode)]
pub enum Code {
    PreserveBreaksKubectl,
    PreserveDropsData,
    PreserveInSpec,
    #[serde(rename = "v1beta1_removed")]
    #[strum(serialize = "v1beta1_removed")]
    V1beta1Removed,
    NotStructural,
    ListKeyOptional,
    FeatureIgnored,
    TooLargeToApply,
    ConversionPointsNowhere,
    SetNotAtomic,
    ProtectedGroup,
    InvalidDefault,
    PatternNotRe2,
    RuleRefused,
    RuleTooCostly,
    /// Any other field that the API server refuses.
    Invalid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hurts {
    /// Everyone who uses the cluster.
    Everyone,
    /// Whoever applies the CRD.
    Installer,
    /// Whoever uses its objects.
    Users,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Repair {
    pub action: &'static str,
    pub changes_stored_data: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[schema(as = CrdFault)]
pub struct Fault {
    pub code: Code,
    pub severity: Severity,
    pub crd: String,
    pub path: String,
    pub message: String,
    pub hurts: Hurts,
    pub versions: &'static str,
    /// Null where only a person can choose the repair.
    pub repair: Option<Repair>,
}

/// What all faults of one kind share.
#[derive(Clone, Copy)]
pub struct Kind {
    pub code: Code,
    pub severity: Severity,
    pub hurts: Hurts,
    pub versions: &'static str,
    pub effect: &'static str,
    pub repair: Option<Repair>,
}

impl Kind {
    /// A CRD that no version takes.
    pub const fn refused(code: Code, action: &'static str) -> Self {
        let effect = "The API server refuses the CRD.";
        Self {
            code,
            severity: Severity::High,
            hurts: Hurts::Installer,
            versions: "all",
            effect,
            repair: safely(action),
        }
    }

    pub const PRESERVE_IN_SPEC: Self = Self::refused(
        Code::PreserveInSpec,
        "keep unknown fields in each object of the schema instead",
    );
}

/// A repair after which objects are stored as before.
pub const fn safely(action: &'static str) -> Option<Repair> {
    Some(Repair { action, changes_stored_data: false })
}

/// The faults of one CRD.
pub struct Faults {
    crd: String,
    found: Vec<Fault>,
}

impl Faults {
    pub fn new(crd: &str) -> Self {
        Self { crd: clipped(crd, 253), found: Vec::new() }
    }

    pub fn move_to(mut self, all: &mut Vec<Fault>) -> Result<(), ManifestError> {
        all.append(&mut self.found);
        if all.len() > MOST_FAULTS {
            Err(ManifestError::TooMany { limit: MOST_FAULTS, what: "faults in CRDs" })
        } else {
            Ok(())
        }
    }

    /// `what` completes a sentence about the field at `path`.
    pub fn add(&mut self, kind: &Kind, path: &str, what: &str) {
        if self.found.len() > MOST_FAULTS {
            return;
        }
        let Kind { code, severity, hurts, versions, effect, repair } = *kind;
        let (crd, path, message) =
            (self.crd.clone(), clipped(path, LONGEST_PATH), format!("It {what}. {effect}"));
        self.found.push(Fault { code, severity, crd, path, message, hurts, versions, repair });
    }
}
