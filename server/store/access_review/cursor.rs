//! Where a page of the access review starts.

use std::{fmt, str::FromStr};

use super::Holding;
use crate::{error::Error, store::paging::bad_cursor};

/// A namespace, or a whole cluster. That comes after the cluster's namespaces.
#[derive(Default, PartialEq, sqlx::FromRow)]
pub struct Place {
    pub cluster: String,
    pub namespace: Option<String>,
}

impl Place {
    fn of(holding: &Holding) -> Self {
        Self { cluster: holding.cluster.to_string(), namespace: holding.namespace.clone() }
    }
}

/// Written as `SKIP/CLUSTER/NAMESPACE`. A number alone counts from the first row.
#[derive(Default)]
pub struct Cursor {
    pub place: Place,
    /// How many rows to pass over, from that place on.
    pub skip: usize,
}

impl Cursor {
    /// `shown` starts at the first row of a place.
    pub fn after(shown: &[Holding]) -> Self {
        let place = shown.last().map(Place::of).unwrap_or_default();
        let skip = shown.iter().rev().take_while(|holding| Place::of(holding) == place).count();
        Self { place, skip }
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        let mut parts = text.splitn(3, '/');
        let skip = parts.next().and_then(|skip| skip.parse().ok()).ok_or_else(bad_cursor)?;
        let cluster = parts.next().unwrap_or_default().into();
        let namespace = parts.next().filter(|name| !name.is_empty()).map(String::from);
        Ok(Self { place: Place { cluster, namespace }, skip })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Place { cluster, namespace } = &self.place;
        write!(formatter, "{}/{cluster}/{}", self.skip, namespace.as_deref().unwrap_or_default())
    }
}
