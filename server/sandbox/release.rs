//! Reads a Kubernetes version as people write it.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, bail, ensure};

const OLDEST_MINOR: u32 = 18;

/// Kubernetes 1.`minor`. With no `patch`, the newest that is on offer when it is first installed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    pub minor: u32,
    pub patch: Option<u32>,
}

impl FromStr for Release {
    type Err = Error;

    fn from_str(text: &str) -> Result<Release> {
        let numbers: Result<Vec<u32>, _> = text.strip_prefix('v').unwrap_or(text).split('.').map(str::parse).collect();
        let release = match numbers.as_deref() {
            Ok(&[1, minor]) => Release { minor, patch: None },
            Ok(&[1, minor, patch]) => Release { minor, patch: Some(patch) },
            _ => bail!("{text:?} is not a Kubernetes version: write it as 1.34 or 1.34.3"),
        };
        ensure!(release.minor >= OLDEST_MINOR, "Kubernetes {release} is too old: use 1.{OLDEST_MINOR} or later");
        Ok(release)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.patch {
            Some(patch) => write!(f, "1.{}.{patch}", self.minor),
            None => write!(f, "1.{}", self.minor),
        }
    }
}
