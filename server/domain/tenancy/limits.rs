//! The shares of callers and tenants, which admins change while Leasehold runs.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, FieldError, Result};

/// As many as one replica runs in all.
pub const MOST_CALLS_AT_ONCE: usize = 64;
const RATES: RangeInclusive<usize> = 10..=1_000_000;

/// Each holds on every replica by itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = CallLimits)]
pub struct Limits {
    /// The calls of one account or address that run at once.
    pub calls_at_once: usize,
    /// The same for all of a tenant's people together.
    pub tenant_calls_at_once: usize,
    /// The further calls of one account or address that wait for their turn.
    pub calls_waiting: usize,
    /// The calls of one account in a minute.
    pub calls_per_minute: usize,
    /// The same for all of a tenant's people together.
    pub tenant_calls_per_minute: usize,
    /// The same for one address whose caller is not signed in.
    pub stranger_calls_per_minute: usize,
    /// The dry runs of preflights that are under way on one cluster.
    pub dry_runs_at_once: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            calls_at_once: 6,
            tenant_calls_at_once: 8,
            calls_waiting: 50,
            calls_per_minute: 6000,
            tenant_calls_per_minute: 12_000,
            stranger_calls_per_minute: 2400,
            dry_runs_at_once: 4,
        }
    }
}

impl Limits {
    /// No less than the defaults, so that whoever set them too low can raise them again.
    pub fn for_admins(self) -> Self {
        let defaults = Self::default();
        Self {
            calls_at_once: self.calls_at_once.max(defaults.calls_at_once),
            calls_waiting: self.calls_waiting.max(defaults.calls_waiting),
            calls_per_minute: self.calls_per_minute.max(defaults.calls_per_minute),
            ..self
        }
    }

    pub fn check(&self) -> Result<()> {
        let ranges = [
            ("calls_at_once", self.calls_at_once, 1..=MOST_CALLS_AT_ONCE),
            ("tenant_calls_at_once", self.tenant_calls_at_once, 1..=MOST_CALLS_AT_ONCE),
            ("calls_waiting", self.calls_waiting, 0..=500),
            ("calls_per_minute", self.calls_per_minute, RATES),
            ("tenant_calls_per_minute", self.tenant_calls_per_minute, RATES),
            ("stranger_calls_per_minute", self.stranger_calls_per_minute, RATES),
            ("dry_runs_at_once", self.dry_runs_at_once, 1..=32),
        ];
        let mut faults = Vec::new();
        for (field, value, range) in ranges {
            if !range.contains(&value) {
                let advice = format!("Use a number from {} to {}.", range.start(), range.end());
                faults.push(FieldError::new(field, advice));
            }
        }
        Error::unless_empty(faults)
    }
}
