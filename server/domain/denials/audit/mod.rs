//! Reads a batch of audit events, as an API server, a cloud or a log shipper sends them.

mod envelope;
mod event;
mod gke;
mod reader;

use std::{hash::BuildHasher, ops::Range};

use foldhash::{HashMap, quality::RandomState};
use serde::Serialize;
use utoipa::ToSchema;
use xxhash_rust::xxh3::xxh3_64;

use self::event::Event;
use super::{Report, Sighting};
use crate::domain::{DateTime, calls::Calls};

/// The longest line or EventList.
pub const LONGEST_LINE: usize = 32 << 20;
/// A call with this in its query is no denial. The API server passes it over.
pub(crate) const UNFILED: &str = "leaseholdJoined";
const MOST_FAULTS: usize = 100;
/// Each different refusal takes far more memory than its line.
const MOST_REPORTS: usize = 10_000;

/// What became of a batch.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Receipt {
    /// The events that were read.
    pub events: u64,
    /// Of them, the refusals and warnings that were counted.
    pub counted: u64,
    /// Those that had been counted before.
    pub repeated: u64,
    /// Those that are too old to tell whether they had been, and are not counted.
    pub stale: u64,
    /// The lines and items that could not be read. The rest of the batch is kept.
    pub rejected: u64,
    /// The first 100 of those.
    pub errors: Vec<BadLine>,
    #[serde(skip)]
    lines: u64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct BadLine {
    /// Counted from 1.
    pub line: u64,
    /// Within an EventList or another list, counted from 1.
    pub item: Option<usize>,
    pub message: String,
}

struct Hit {
    id: u64,
    at: DateTime,
    reports: Range<usize>,
}

/// The refusals in some parts of a body, and the calls that were allowed.
#[derive(Default)]
pub struct Batch {
    hits: Vec<Hit>,
    reports: Vec<Report>,
    /// By the hash of their gist.
    known: HashMap<u64, Range<usize>>,
    /// Tenants choose much of a gist. A random seed keeps them from making two hashes the same.
    hasher: RandomState,
    calls: Calls,
}

/// Adds a part of a log to `calls`, and passes over its refusals.
pub(crate) fn read_calls(part: &[u8], now: DateTime, receipt: &mut Receipt, calls: &mut Calls) {
    reader::each_event(part, receipt, |event| {
        event.call(now).inspect(|call| calls.note(call));
        Ok(())
    });
}

/// Whether a body opens a document of many lines, which cannot be read in parts.
pub fn is_document(body: &[u8]) -> bool {
    let body = unmarked(body).trim_ascii_start();
    let end = memchr::memchr(b'\n', &body[..body.len().min(200)]);
    end.is_some_and(|end| matches!(body[..end].trim_ascii_end().last(), Some(b'{' | b'[' | b',')))
}

fn unmarked(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

impl Batch {
    /// `part` holds whole lines. The receipt runs on from the parts before.
    pub fn read(part: &[u8], now: DateTime, receipt: &mut Receipt) -> Self {
        let mut batch = Self::default();
        batch.read_more(part, now, receipt);
        batch
    }

    pub(crate) fn read_more(&mut self, part: &[u8], now: DateTime, receipt: &mut Receipt) {
        let most_reports = self.reports.len() + MOST_REPORTS;
        reader::each_event(part, receipt, |event| self.note(event, now, most_reports));
    }

    fn note(&mut self, event: &Event, now: DateTime, most_reports: usize) -> Result<(), String> {
        if let Some(call) = event.call(now) {
            self.calls.note(&call);
        }
        let Some(gist) = event.gist() else { return Ok(()) };
        let hash = self.hasher.hash_one(&gist);
        if self.reports.len() >= most_reports && !self.known.contains_key(&hash) {
            return Err(format!(
                "One part of a batch holds at most {MOST_REPORTS} different refusals."
            ));
        }
        let reports = self.known.entry(hash).or_insert_with(|| {
            let start = self.reports.len();
            self.reports.extend(event.reports(&gist));
            start..self.reports.len()
        });
        if reports.start < reports.end {
            let at = event.time(now);
            self.hits.push(Hit { id: xxh3_64(event.id.as_bytes()), at, reports: reports.clone() });
        }
        Ok(())
    }

    /// Whether it has no refusal.
    pub fn is_empty(&self) -> bool {
        self.hits.is_empty()
    }

    /// Whether it takes a few megabytes, and so should be stored before more is read into it.
    pub(crate) fn is_full(&self) -> bool {
        self.known.len() > 1000 || self.calls.len() > 5000 || self.hits.len() > 20_000
    }

    pub(crate) fn take_calls(&mut self) -> Calls {
        std::mem::take(&mut self.calls)
    }

    /// Counts the events from `floor` on whose id `is_new` has not met. The stages of one call
    /// share an id.
    pub fn tally(
        self,
        floor: DateTime,
        receipt: &mut Receipt,
        mut is_new: impl FnMut(u64) -> bool,
    ) -> Vec<Sighting> {
        let mut sightings: Vec<Option<Sighting>> = vec![None; self.reports.len()];
        for Hit { id, at, reports } in self.hits {
            if at < floor {
                receipt.stale += 1;
            } else if !is_new(id) {
                receipt.repeated += 1;
            } else {
                receipt.counted += 1;
                for index in reports {
                    match &mut sightings[index] {
                        Some(sighting) => sighting.again(at),
                        none => *none = Some(Sighting::new(self.reports[index].clone(), at, 1)),
                    }
                }
            }
        }
        sightings.into_iter().flatten().collect()
    }
}

impl Receipt {
    /// Nothing has been read yet.
    pub fn is_blank(&self) -> bool {
        self.lines == 0
    }

    fn reject(&mut self, item: Option<usize>, message: String) {
        self.rejected += 1;
        if self.errors.len() < MOST_FAULTS {
            self.errors.push(BadLine { line: self.lines, item, message });
        }
    }
}
