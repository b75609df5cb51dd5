//! Decides, from what Postgres holds alone, what to do to an operator's objects.

use std::cmp::Reverse;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    domain::{operators::catalogue::ObjectId, values::labels},
    reconcile::keeper::Due,
    store::installations::Tracked,
};

/// Its objects in order, each with whether it names the granted namespaces.
pub type Objects = Vec<(Value, bool)>;

/// Which of an operator's objects a pass looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Everything,
    /// Only those that name the granted namespaces.
    WatchList,
}

pub struct Plan {
    /// Every object that the installation has from here on.
    pub ids: Vec<ObjectId>,
    /// While repairs are held, a new watch list is set in these objects and their edits stay.
    pub relist: Vec<Relist>,
    pub keep: Vec<Due>,
    /// What it had and has no more, in the order of deleting.
    pub prune: Vec<ObjectId>,
    /// A namespace leaves its watch list.
    pub unwatches: bool,
}

/// One object, with the old watch list and with the new.
pub struct Relist {
    pub before: Value,
    pub after: Value,
}

/// Whether `plan` needs the objects with the old watch list too.
pub fn relists(tracked: &Tracked) -> bool {
    let record = &tracked.record;
    let upgrading = record.applied_revision < record.revision;
    tracked.holds_repairs() && !upgrading && record.watched != record.to_watch
}

/// `before` is empty unless `relists` holds.
pub fn plan(tracked: &Tracked, extent: Extent, wanted: Objects, before: Objects) -> Plan {
    let record = &tracked.record;
    let upgrading = record.applied_revision < record.revision;
    let regranted = record.watched != record.to_watch;
    let ids: Vec<_> = wanted.iter().map(|(object, _)| ObjectId::of(object)).collect();

    let mut before = before.into_iter();
    let mut relist = Vec::new();
    let mut keep = Vec::new();
    for (object, names_grants) in wanted {
        let earlier = before.next();
        if extent == Extent::WatchList && !names_grants {
            continue;
        }
        let object = with_digest(object);
        let mut changed = upgrading || (names_grants && regranted);
        if names_grants && let Some((earlier, _)) = earlier {
            relist.push(Relist { before: with_digest(earlier), after: object.clone() });
            changed = false;
        }
        keep.push(Due { object, changed });
    }

    // When only its RBAC stays Leasehold's, the rest is handed to its team as it runs.
    let rbac_only = record.wanted.as_ref().is_some_and(|wanted| wanted.rbac_only);
    let mut prune = record.objects.clone();
    prune.retain(|old| !ids.iter().any(|id| id.is(old)));
    prune.retain(|old| !old.is_kept() && (old.is_rbac() || !rbac_only));
    prune.sort_by_key(|id| Reverse(id.rank()));

    let unwatches = record.watched.iter().any(|namespace| !record.to_watch.contains(namespace));
    Plan { ids, relist, keep, prune, unwatches }
}

fn with_digest(mut object: Value) -> Value {
    let digest = hex::encode(Sha256::digest(object.to_string()));
    object["metadata"]["annotations"][labels::DIGEST] = digest.into();
    object
}
