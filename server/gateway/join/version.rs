//! The `resourceVersion` of a joined list or bookmark, and the places that it stands for.
//!
//! An object's own version cannot serve. Namespaces' events arrive in no common order, so it says
//! nothing of how far the others have come, nor of which namespaces there were.

use std::{
    collections::HashMap,
    fmt,
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard},
};

use hashlink::LruCache;
use xxhash_rust::xxh3::Xxh3;

use crate::domain::values::names::NamespaceName;

/// Of a `u64`. So a version is longer than any of the API server's own, and still a number.
const MARK_DIGITS: usize = 20;
const MOST_CHECKPOINTS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    /// The API server's. No namespace stands at an earlier one.
    pub revision: u64,
    /// Of a list, the hash of what it covers. Of a bookmark, the key of its checkpoint.
    pub mark: u64,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let (revision, mark) = text.split_at_checked(text.len().checked_sub(MARK_DIGITS)?)?;
        Some(Self { revision: revision.parse().ok()?, mark: mark.parse().ok()? })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{:0MARK_DIGITS$}", self.revision, self.mark)
    }
}

/// The same on every replica, and in whatever order the items come.
pub fn mark_of(items: impl IntoIterator<Item = impl Hash>) -> u64 {
    let hash = |item| {
        let mut hasher = Xxh3::new();
        Hash::hash(&item, &mut hasher);
        hasher.digest()
    };
    items.into_iter().map(hash).fold(0, u64::wrapping_add)
}

/// The revision up to which a client has each namespace's events, by the hash of its name.
pub struct Checkpoint(HashMap<u64, u64>);

impl Checkpoint {
    pub fn position(&self, namespace: &NamespaceName) -> Option<u64> {
        self.0.get(&mark_of([namespace])).copied()
    }

    pub fn namespace_count(&self) -> usize {
        self.0.len()
    }
}

/// They are only in memory. A client whose checkpoint is lost gets 410.
pub struct Checkpoints(Mutex<LruCache<u64, Arc<Checkpoint>>>);

impl Default for Checkpoints {
    fn default() -> Self {
        Self(LruCache::new(MOST_CHECKPOINTS).into())
    }
}

impl Checkpoints {
    pub fn get(&self, version: Version) -> Option<Arc<Checkpoint>> {
        self.all().get(&version.mark).cloned()
    }

    /// Keeps these positions in place of `earlier`.
    pub fn replace(
        &self,
        earlier: Option<Version>,
        positions: &[(&NamespaceName, u64)],
    ) -> Version {
        let revision = positions.iter().map(|(_, position)| *position).min().unwrap_or_default();
        let version = Version { revision, mark: rand::random() };
        let by_hash = positions.iter().map(|(name, position)| (mark_of([name]), *position));
        let mut all = self.all();
        if let Some(earlier) = earlier {
            all.remove(&earlier.mark);
        }
        all.insert(version.mark, Checkpoint(by_hash.collect()).into());
        version
    }

    fn all(&self) -> MutexGuard<'_, LruCache<u64, Arc<Checkpoint>>> {
        self.0.lock().expect("no holder panics")
    }
}
