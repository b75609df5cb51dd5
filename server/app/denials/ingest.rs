//! Takes a cluster's audit events as they stream in, a few megabytes at a time.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use chrono::Utc;

use super::record;
use crate::{
    access::{secrets, shares::Party},
    app::{
        App, account, aside,
        capacity::audit::{PART, Room},
        clusters,
    },
    domain::{
        denials::{
            Source,
            audit::{self, Batch, LONGEST_LINE, Receipt},
            setup::TOKEN_PREFIX,
        },
        formats::json_size,
        values::names::ClusterName,
    },
    error::{Error, Result},
    store::{
        self,
        denials::{counted, feeds},
    },
};

/// Lines that come slowly are counted after this long, so that they hold no room for others.
const LONGEST_GATHERING: Duration = Duration::from_secs(2);
/// In one line or EventList. The longest real one has about three million.
const MOST_VALUES: usize = 4_000_000;

/// This replica's copy of the ids in the store, so that an event costs no query.
#[derive(Default)]
pub(in crate::app) struct Counted(Mutex<HashMap<ClusterName, Arc<tokio::sync::Mutex<Recent>>>>);

#[derive(Default)]
struct Recent {
    position: i64,
    ids: HashSet<u64>,
}

/// One body on its way in. What was counted stays counted if it is cut off, and sending it again is
/// safe.
pub struct Intake {
    app: App,
    cluster: ClusterName,
    unread: Vec<u8>,
    /// Where the last whole line of `unread` ends.
    whole: usize,
    receipt: Receipt,
    feed: Party,
    room: Room,
    counted_at: Instant,
}

/// `token` is the cluster's ingest token, or an admin's.
pub async fn ingest(app: &App, cluster: ClusterName, token: &str) -> Result<Intake> {
    if !token.starts_with(TOKEN_PREFIX) {
        let caller = account::by_token(app, token).await?;
        caller.must_be_admin()?;
        if caller.read_only {
            return Err(Error::forbidden("This token is read-only."));
        }
        clusters::get(app, &caller, &cluster).await?;
    } else if !feeds::has_token(&mut *app.db().await?, &cluster, &secrets::hash(token)).await? {
        return Err(Error::Unauthorized("This is not the ingest token of this cluster."));
    }
    Ok(Intake {
        app: app.clone(),
        feed: Party::feed(&cluster),
        room: Room::default(),
        counted_at: Instant::now(),
        cluster,
        unread: Vec::new(),
        whole: 0,
        receipt: Receipt::default(),
    })
}

impl Intake {
    pub async fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if let Some(end) = memchr::memrchr(b'\n', bytes) {
            self.whole = self.unread.len() + end + 1;
        }
        self.unread.extend_from_slice(bytes);
        let is_due = self.unread.len() >= PART || self.counted_at.elapsed() > LONGEST_GATHERING;
        if is_due {
            self.count_whole_lines().await?;
        }
        if self.unread.len() > LONGEST_LINE {
            return Err(Error::TooLarge(LONGEST_LINE));
        }
        self.app.capacity.fit(&mut self.room, &self.feed, self.unread.len()).await
    }

    pub async fn finish(mut self) -> Result<Receipt> {
        self.count(self.unread.len()).await?;
        Ok(self.receipt)
    }

    /// A document of many lines can only be read whole, and is left.
    pub(crate) async fn count_whole_lines(&mut self) -> Result<()> {
        let is_document = self.receipt.is_blank() && audit::is_document(&self.unread);
        if self.whole == 0 || is_document {
            return Ok(());
        }
        self.count(self.whole).await
    }

    async fn count(&mut self, length: usize) -> Result<()> {
        let _place = self.app.capacity.start_call(&self.feed).await?;
        let rest = self.unread.split_off(length);
        let part = std::mem::replace(&mut self.unread, rest);
        self.whole = 0;
        let mut receipt = std::mem::take(&mut self.receipt);
        let read = move || {
            if part.len() > 2 * PART && json_size::count_values(&part) > MOST_VALUES {
                let why = format!("A line holds at most {MOST_VALUES} keys and values.");
                return Err(Error::Malformed(why));
            }
            let batch = Batch::read(&part, Utc::now(), &mut receipt);
            Ok((batch, receipt))
        };
        let (batch, receipt) = aside(read).await??;
        self.receipt = receipt;
        if batch.is_empty() {
            feeds::heard(&mut *self.app.db().await?, &self.cluster).await?;
        } else {
            self.store(batch).await?;
        }
        self.counted_at = Instant::now();
        Ok(())
    }

    async fn store(&mut self, batch: Batch) -> Result<()> {
        let (app, cluster) = (&self.app, &self.cluster);
        let copy = app
            .counted
            .0
            .lock()
            .expect("no holder panics")
            .entry(cluster.clone())
            .or_default()
            .clone();
        let mut copy = copy.lock().await;
        // It is put back only after the commit, so a failure leaves nothing in it that the store
        // lacks.
        let mut recent = std::mem::take(&mut *copy);
        let mut tx = app.begin().await?;
        store::locks::denials(&mut tx, cluster).await?;
        let floor = feeds::heard(&mut tx, cluster).await?;
        for (position, ids) in counted::audit_since(&mut tx, cluster, recent.position).await? {
            recent.ids.extend(ids.as_chunks().0.iter().copied().map(u64::from_le_bytes));
            recent.position = position;
        }
        let mut new = Vec::new();
        let sightings = batch.tally(floor, &mut self.receipt, |id| {
            let is_new = recent.ids.insert(id);
            new.extend(is_new.then(|| id.to_le_bytes()));
            is_new
        });
        if let Some(newest) = sightings.iter().map(|seen| seen.last).max() {
            recent.position =
                counted::add_audit(&mut tx, cluster, new.as_flattened(), newest).await?;
            record(&mut tx, cluster, Source::Audit, &sightings).await?;
        }
        let held = counted::trim_audit(&mut tx, cluster).await? as usize;
        tx.commit().await?;
        // A copy that holds much that the store has forgotten is read anew.
        if recent.ids.len() <= held + held / 2 {
            *copy = recent;
        }
        Ok(())
    }
}
