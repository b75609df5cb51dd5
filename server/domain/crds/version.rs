//! A Kubernetes version as clusters report it and people type it.

use std::{fmt, ops::RangeInclusive, str::FromStr};

/// The first version with CRDs at `apiextensions.k8s.io/v1`.
const OLDEST_MINOR: u32 = 16;

/// Kubernetes 1.`minor`. Without a patch it stands for every patch, so a fault in any of them
/// counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub minor: u32,
    pub patch: Option<u32>,
}

impl Version {
    /// A vendor's suffix, as in `v1.27.3-gke.100` or `1.28+`, is passed over.
    pub fn of_any_age(text: &str) -> Result<Self, String> {
        let numbers =
            text.trim().trim_start_matches(['v', 'V']).split(['-', '+']).next().unwrap_or_default();
        let numbers: Result<Vec<u32>, _> =
            numbers.trim_end_matches(".x").split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[1, minor, ref patch @ ..]) if patch.len() < 2 => {
                Ok(Self { minor, patch: patch.first().copied() })
            }
            _ => Err("Write a Kubernetes version such as 1.34 or 1.18.8.".into()),
        }
    }

    pub(super) fn is_in(self, minor: u32, patches: RangeInclusive<u32>) -> bool {
        self.minor == minor && self.patch.is_none_or(|patch| patches.contains(&patch))
    }

    pub(super) fn lacks_v1beta1(self) -> bool {
        self.minor >= 22
    }
}

impl FromStr for Version {
    type Err = String;

    /// A version whose CRDs can be judged.
    fn from_str(text: &str) -> Result<Self, String> {
        match Self::of_any_age(text)? {
            old if old.minor < OLDEST_MINOR => {
                Err(format!("Use Kubernetes 1.{OLDEST_MINOR} or later."))
            }
            version => Ok(version),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
    }
}
