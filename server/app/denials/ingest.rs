//! Takes a cluster's audit events as they stream in.
//!
//! Lines are read into one batch, in which like events become one, while the next lines come in.
//! The batch is stored when it is full, when it has waited for long, and at the end.

use std::{
    mem::{replace, take},
    time::{Duration, Instant},
};

use anyhow::Context;
use chrono::Utc;
use tokio_util::task::AbortOnDropHandle;

use super::count_once;
use crate::{
    access::{
        secrets,
        shares::{Party, call},
    },
    app::{
        App, account, aside, calls,
        capacity::audit::{PART, Room},
        clusters,
    },
    domain::{
        denials::{
            audit::{self, Batch, LONGEST_LINE, Receipt},
            setup::TOKEN_PREFIX,
        },
        formats::json_size,
        values::names::ClusterName,
    },
    error::{Error, Result},
    store::denials::feeds,
};

/// In bytes. This much is still in the processor's cache when it is read.
const READ_AT_ONCE: usize = 512 << 10;
/// Lines that come slowly are counted after this long, so that they hold no room for others.
const LONGEST_GATHERING: Duration = Duration::from_secs(2);
/// In one line or EventList. The longest real one has about three million.
const MOST_VALUES: usize = 4_000_000;

/// One body on its way in. What was counted stays counted if it is cut off, and sending it again is
/// safe.
pub struct Intake {
    app: App,
    cluster: ClusterName,
    unread: Vec<u8>,
    /// Where the last whole line of `unread` ends.
    whole: usize,
    /// Some lines have been read, so the body is no document of many lines.
    has_lines: bool,
    /// `reading` has it while it adds lines to it.
    progress: Progress,
    reading: Option<AbortOnDropHandle<Result<Progress>>>,
    /// The length of the lines in the batch.
    unstored: usize,
    feed: Party,
    room: Room,
    counted_at: Instant,
}

#[derive(Default)]
struct Progress {
    /// What has been read and is not stored yet.
    batch: Batch,
    receipt: Receipt,
    /// The buffer of the last lines, emptied. Filling fresh memory each time is slow.
    spare: Vec<u8>,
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
        has_lines: false,
        progress: Progress::default(),
        reading: None,
        unstored: 0,
    })
}

impl Intake {
    pub async fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if let Some(end) = memchr::memrchr(b'\n', bytes) {
            self.whole = self.unread.len() + end + 1;
        }
        self.unread.extend_from_slice(bytes);
        let is_too_long = self.unread.len() - self.whole > LONGEST_LINE;
        if is_too_long || self.counted_at.elapsed() > LONGEST_GATHERING {
            self.count_whole_lines().await?;
        } else if self.unread.len() >= READ_AT_ONCE {
            self.read_whole_lines().await?;
        }
        if self.unread.len() > LONGEST_LINE {
            return Err(Error::TooLarge(LONGEST_LINE));
        }
        let held = self.unread.len().max(self.unstored.min(PART));
        self.app.capacity.fit(&mut self.room, &self.feed, held).await
    }

    /// Whether it has one of the few places for large bodies, and so may take bytes in bulk.
    pub(crate) fn has_room(&self) -> bool {
        self.room.holds_a_part()
    }

    pub async fn finish(mut self) -> Result<Receipt> {
        self.read(self.unread.len()).await?;
        self.store().await?;
        Ok(self.progress.receipt)
    }

    pub(crate) async fn count_whole_lines(&mut self) -> Result<()> {
        self.read_whole_lines().await?;
        if self.unstored > 0 {
            self.store().await?;
        }
        Ok(())
    }

    /// A document of many lines can only be read whole, and is left.
    async fn read_whole_lines(&mut self) -> Result<()> {
        let is_document = !self.has_lines && audit::is_document(&self.unread);
        if self.whole == 0 || is_document {
            return Ok(());
        }
        self.read(self.whole).await
    }

    async fn read(&mut self, length: usize) -> Result<()> {
        self.finish_reading().await?;
        if self.progress.batch.is_full() {
            self.store().await?;
        }
        let mut rest = take(&mut self.progress.spare);
        rest.extend(self.unread.drain(length..));
        let mut lines = replace(&mut self.unread, rest);
        (self.whole, self.has_lines) = (0, true);
        if length > 2 * PART {
            let values;
            (values, lines) = aside(|| (json_size::count_values(&lines), lines)).await?;
            if values > MOST_VALUES {
                self.store().await?;
                let why = format!("A line holds at most {MOST_VALUES} keys and values.");
                return Err(Error::Malformed(why));
            }
        }
        self.start_reading(lines).await?;
        // The room for a long line is given back once this returns.
        if length > 2 * READ_AT_ONCE {
            self.finish_reading().await?;
        }
        Ok(())
    }

    async fn start_reading(&mut self, mut lines: Vec<u8>) -> Result<()> {
        let place = self.app.capacity.start_call(&self.feed).await?;
        self.unstored += lines.len();
        let mut progress = take(&mut self.progress);
        let read = aside(move || {
            let _place = place;
            progress.batch.read_more(&lines, Utc::now(), &mut progress.receipt);
            lines.clear();
            lines.shrink_to(2 * READ_AT_ONCE);
            Progress { spare: lines, ..progress }
        });
        self.reading = Some(AbortOnDropHandle::new(tokio::spawn(call::inherit(read))));
        Ok(())
    }

    async fn finish_reading(&mut self) -> Result<()> {
        if let Some(reading) = self.reading.take() {
            self.progress = reading.await.context("cannot read audit events")??;
        }
        Ok(())
    }

    async fn store(&mut self) -> Result<()> {
        self.finish_reading().await?;
        let _place = self.app.capacity.start_call(&self.feed).await?;
        let Self { app, cluster, progress, .. } = self;
        let mut batch = take(&mut progress.batch);
        let allowed = batch.take_calls();
        let record_calls = async {
            feeds::heard(&mut *app.db().await?, cluster).await?;
            calls::record(app, cluster, &allowed).await
        };
        let count_refusals = async {
            if !batch.is_empty() {
                count_once(app, cluster, batch, &mut progress.receipt).await?;
            }
            Ok(())
        };
        tokio::try_join!(record_calls, count_refusals)?;
        // A stream that comes slowly holds no room, and so must hold no buffer.
        self.unread.shrink_to_fit();
        self.progress.spare = Vec::new();
        self.unstored = 0;
        self.counted_at = Instant::now();
        Ok(())
    }
}
