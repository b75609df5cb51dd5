//! Which faults there are, and the sequence of them that a seed stands for.

use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

/// Faults of one part follow each other. Those of different parts overlap.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Replica(usize, OfReplica),
    Postgres(OfServer),
    ApiServer(OfServer),
    /// The API server answers Leasehold with 429.
    Throttle,
    /// Someone deletes objects that Leasehold keeps.
    Drift,
    Flood(Flood),
}

#[derive(Clone, Copy, Debug)]
pub enum OfReplica {
    Crash,
    Freeze,
}

#[derive(Clone, Copy, Debug)]
pub enum OfServer {
    Restart,
    Freeze,
    /// Open connections get no more answers, and new ones work, as after a failover.
    Silence,
    /// No connection gets an answer for a while, and those that were open never do.
    Partition,
}

#[derive(Clone, Copy, Debug)]
pub enum Flood {
    Calls,
    StalledUploads,
    PendingRequests,
}

/// Each with its weight. A restart of the API server is rare because it takes the most work.
pub const KINDS: [(Kind, u32); 17] = [
    (Kind::Replica(0, OfReplica::Crash), 8),
    (Kind::Replica(0, OfReplica::Freeze), 10),
    (Kind::Replica(1, OfReplica::Freeze), 10),
    (Kind::Replica(1, OfReplica::Crash), 8),
    (Kind::Postgres(OfServer::Restart), 5),
    (Kind::Postgres(OfServer::Freeze), 6),
    (Kind::Postgres(OfServer::Partition), 3),
    (Kind::Postgres(OfServer::Silence), 8),
    (Kind::Throttle, 3),
    (Kind::ApiServer(OfServer::Restart), 1),
    (Kind::Drift, 4),
    (Kind::ApiServer(OfServer::Freeze), 6),
    (Kind::ApiServer(OfServer::Partition), 3),
    (Kind::ApiServer(OfServer::Silence), 6),
    (Kind::Flood(Flood::PendingRequests), 4),
    (Kind::Flood(Flood::Calls), 8),
    (Kind::Flood(Flood::StalledUploads), 7),
];

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// From 1.
    pub number: usize,
    pub kind: Kind,
    /// Since the last fault of the same part ended.
    pub after: Duration,
    pub lasts: Duration,
}

/// Every kind once, and then by chance.
pub fn faults(seed: u64, count: u64) -> Vec<Fault> {
    let mut random = StdRng::seed_from_u64(seed);
    let mut faults = Vec::new();
    for index in 0..count as usize {
        let by_chance = KINDS.choose_weighted(&mut random, |(_, weight)| *weight).unwrap();
        let (kind, _) = *KINDS.get(index).unwrap_or(by_chance);
        let after = Duration::from_millis(random.random_range(200..2500));
        // The long ones outlast Leasehold's deadlines, and a replica's hold on its clusters.
        let millis = if random.random_ratio(1, 12) { 8000..12_000 } else { 200..2000 };
        let lasts = Duration::from_millis(random.random_range(millis));
        faults.push(Fault { number: index + 1, kind, after, lasts });
    }
    faults
}

pub fn in_words(seed: u64, faults: &[Fault]) -> String {
    let line =
        |fault: &Fault| format!("\n  {}: {:?} for {:?}", fault.number, fault.kind, fault.lasts);
    format!("these faults of seed {seed}:{}\n", String::from_iter(faults.iter().map(line)))
}
