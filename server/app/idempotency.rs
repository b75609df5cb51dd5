//! Makes a retried POST safe: the first reply to a key is the reply to every retry.

use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::App;
use crate::{
    access::Caller,
    error::{Error, Result},
    store::idempotency,
};

/// How long a retry waits for a first call that is still under way.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(100);

pub struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
}

/// What a key has been used for.
pub(crate) enum Claim {
    /// Nothing. This call has it, and must be followed by [`finish`] or [`release`].
    First,
    Answered(Reply),
    OtherCall,
    /// The first call is still under way, or its server stopped.
    Unfinished,
}

/// Returns the earlier reply, or none when this call is the first and must be followed by `finish`.
pub async fn begin(
    app: &App,
    caller: &Caller,
    key: &str,
    path: &str,
    body: &[u8],
) -> Result<Option<Reply>> {
    if !(1..=255).contains(&key.len()) {
        return Err(Error::invalid("Idempotency-Key", "Use from 1 to 255 ASCII characters."));
    }
    let fingerprint =
        Sha256::new().chain_update(path).chain_update([0]).chain_update(body).finalize();
    match claim(app, caller, key, &fingerprint).await? {
        Claim::First => Ok(None),
        Claim::Answered(reply) => Ok(Some(reply)),
        Claim::OtherCall => Err(Error::invalid(
            "Idempotency-Key",
            "This key was used for a different call. Use a new one.",
        )),
        Claim::Unfinished => Err(Error::conflict(
            "The first call with this key has not finished, or was cut off. Check whether it took \
             effect.",
        )),
    }
}

/// Takes the key, or waits for the reply of the call that has it, on whichever replica.
pub(crate) async fn claim(
    app: &App,
    caller: &Caller,
    key: &str,
    fingerprint: &[u8],
) -> Result<Claim> {
    // Sealed as the reply is, because the body may hold a password.
    let sealed_fingerprint = app.key.seal(key, fingerprint);
    let deadline = Instant::now() + LONGEST_WAIT;
    while Instant::now() < deadline {
        let earlier = {
            let db = &mut *app.db().await?;
            if idempotency::claim(db, caller.name(), key, &sealed_fingerprint).await? {
                return Ok(Claim::First);
            }
            idempotency::get(db, caller.name(), key).await?
        };
        // The first call has just failed, and let the key go.
        let Some(earlier) = earlier else { continue };
        if app.key.open(key, &earlier.fingerprint)? != fingerprint {
            return Ok(Claim::OtherCall);
        }
        if let (Some(status), Some(sealed)) = (earlier.status, earlier.reply) {
            let body = app.key.open(key, &sealed)?;
            return Ok(Claim::Answered(Reply { status: status.unsigned_abs(), body }));
        }
        tokio::time::sleep(PAUSE).await;
    }
    Ok(Claim::Unfinished)
}

/// A call that failed changed nothing, so its key is free for the corrected one.
pub async fn finish(app: &App, caller: &Caller, key: &str, reply: &Reply) -> Result<()> {
    if !(200..300).contains(&reply.status) {
        return release(app, caller, key).await;
    }
    let db = &mut *app.db().await?;
    let sealed = app.key.seal(key, &reply.body);
    Ok(idempotency::keep(db, caller.name(), key, reply.status.cast_signed(), &sealed).await?)
}

pub(crate) async fn release(app: &App, caller: &Caller, key: &str) -> Result<()> {
    let db = &mut *app.db().await?;
    Ok(idempotency::release(db, caller.name(), key).await?)
}
