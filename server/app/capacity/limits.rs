//! Reads and changes the limits, and keeps this replica's copy of them.

use std::{
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use super::Capacity;
use crate::{
    access::{Caller, shares::Party},
    app::App,
    domain::tenancy::limits::Limits,
    error::Result,
    store::{self, audit},
};

/// Calls read the limits again, so an idle replica asks Postgres nothing.
const FRESH_FOR: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Current(Mutex<Known>);

#[derive(Default)]
struct Known {
    limits: Limits,
    read_at: Option<Instant>,
}

impl Capacity {
    pub fn limits(&self) -> Limits {
        self.known().limits
    }

    pub(super) fn limits_of(&self, party: &Party) -> Limits {
        if party.is_admin() { self.limits().for_admins() } else { self.limits() }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.limits.0.lock().expect("no holder panics")
    }
}

/// Anyone who is signed in: whoever writes a script must know what it is held to.
pub async fn get(app: &App, _: &Caller) -> Result<Limits> {
    Ok(store::settings::limits(&mut *app.db().await?).await?)
}

pub async fn put(app: &App, caller: &Caller, limits: Limits) -> Result<Limits> {
    caller.must_be_admin()?;
    limits.check()?;
    let mut tx = app.begin().await?;
    store::locks::edits(&mut tx).await?;
    let before = store::settings::limits(&mut tx).await?;
    caller.must_have_seen(Some(&before))?;
    store::settings::save_limits(&mut tx, &limits).await?;
    let entry = audit::record(caller.name(), "limits.changed", "limits");
    entry.before(&before).after(&limits).write(&mut tx).await?;
    tx.commit().await?;
    *app.capacity.known() = Known { limits, read_at: Some(Instant::now()) };
    Ok(limits)
}

/// One call at a time learns what another replica was told. The others go by the copy meanwhile.
pub async fn refresh(app: &App) -> Result<()> {
    let started = Instant::now();
    {
        let mut known = app.capacity.known();
        if known.read_at.is_some_and(|at| at.elapsed() < FRESH_FOR) {
            return Ok(());
        }
        known.read_at = Some(started);
    }
    let limits = store::settings::limits(&mut *app.db().await?).await?;
    let mut known = app.capacity.known();
    // Otherwise a change that was made here meanwhile would be undone.
    if known.read_at == Some(started) {
        known.limits = limits;
    }
    Ok(())
}
