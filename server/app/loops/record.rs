//! What each background loop has done of late, for the probes and the metrics.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, Weak},
    time::{Duration, Instant},
};

use chrono::Utc;

use super::Job;
use crate::domain::{DateTime, values::names::ClusterName};

/// A turn that outlasts its deadline by this much cannot be stopped: it blocks its thread.
const UNSTOPPABLE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub job: Job,
    pub cluster: Option<ClusterName>,
    /// When a turn last came to its end by itself, or else when the loop started.
    pub last_turn: DateTime,
    /// How many turns were cut off.
    pub restarts: u64,
    was_cut_off: bool,
    /// When each turn that is under way began.
    running: Vec<Instant>,
}

impl Report {
    /// Its latest turn was cut off, or should have been.
    pub fn is_stuck(&self) -> bool {
        self.was_cut_off || self.is_beyond_rescue()
    }

    /// Only a restart of the process helps.
    pub fn is_beyond_rescue(&self) -> bool {
        let limit = self.job.row().deadline + UNSTOPPABLE;
        self.running.iter().any(|began| began.elapsed() > limit)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cluster {
            Some(cluster) => write!(f, "{} of {cluster}", self.job),
            None => write!(f, "{}", self.job),
        }
    }
}

/// The loops that run in this replica now.
#[derive(Default)]
pub(crate) struct Loops(Mutex<Vec<Weak<Record>>>);

impl Loops {
    pub(super) fn add(&self, job: Job, cluster: Option<ClusterName>) -> Arc<Record> {
        let record = Arc::new(Record(Mutex::new(Report {
            job,
            cluster,
            last_turn: Utc::now(),
            restarts: 0,
            was_cut_off: false,
            running: Vec::new(),
        })));
        let mut all = self.0.lock().expect("no holder panics");
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&record));
        record
    }

    pub fn reports(&self) -> Vec<Report> {
        let all = self.0.lock().expect("no holder panics");
        all.iter().filter_map(Weak::upgrade).map(|record| record.report().clone()).collect()
    }
}

pub(super) struct Record(Mutex<Report>);

impl Record {
    fn report(&self) -> MutexGuard<'_, Report> {
        self.0.lock().expect("no holder panics")
    }

    pub fn begin_turn(&self) -> Turn<'_> {
        let began = Instant::now();
        self.report().running.push(began);
        Turn { record: self, began }
    }
}

/// A turn counts as under way until this is dropped.
pub(super) struct Turn<'a> {
    record: &'a Record,
    began: Instant,
}

impl Turn<'_> {
    pub fn ended(self) {
        let mut report = self.record.report();
        report.last_turn = Utc::now();
        report.was_cut_off = false;
    }

    pub fn cut_off(self) {
        let mut report = self.record.report();
        report.restarts += 1;
        report.was_cut_off = true;
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let running = &mut self.record.report().running;
        if let Some(position) = running.iter().position(|began| *began == self.began) {
            running.swap_remove(position);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_is_stuck_from_a_turn_that_is_cut_off_until_one_ends() {
        let loops = Loops::default();
        let record = loops.add(Job::Ends, None);
        let state = || loops.reports().pop().map(|report| (report.is_stuck(), report.restarts));

        record.begin_turn().cut_off();
        assert_eq!(state(), Some((true, 1)));
        record.begin_turn().ended();
        assert_eq!(state(), Some((false, 1)));
        drop(record);
        assert_eq!(state(), None);
    }

    #[test]
    fn a_turn_that_cannot_be_stopped_is_beyond_rescue() {
        let record = Loops::default().add(Job::Leading, None);
        let _turn = record.begin_turn();
        assert!(!record.report().is_beyond_rescue());
        record.report().running[0] -= Job::Leading.row().deadline + UNSTOPPABLE;
        assert!(record.report().is_beyond_rescue());
    }
}
