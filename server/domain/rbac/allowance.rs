//! Bounds the work that a manifest's RBAC can cause, which grows by multiplication and not with the
//! file's size.

use crate::domain::manifest::ManifestError;

/// Counted once for each role that holds a right and once for each account that gets it, with
/// wildcards expanded.
pub const MOST_RIGHTS: usize = 4_000_000;
/// Reports repeat a name for each right or account.
pub const LONGEST_NAME: usize = 512;

#[derive(Default)]
pub struct Allowance {
    spent: usize,
}

impl Allowance {
    pub fn spend(&mut self, rights: usize) -> Result<(), ManifestError> {
        self.spent = self.spent.saturating_add(rights);
        if self.spent > MOST_RIGHTS {
            let what = "rights (each verb on each resource, for each role and account)";
            return Err(ManifestError::TooMany { limit: MOST_RIGHTS, what });
        }
        Ok(())
    }
}
