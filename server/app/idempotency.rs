//! Makes a retried POST safe: the first reply to a key is the reply to every retry.

use std::time::Duration;

use sha2::{Digest, Sha256};

use super::App;
use crate::{
    access::Caller,
    error::{Error, Result},
    store::idempotency,
};

/// How long a retry waits for a first call that is still under way.
const WAITS: usize = 100;
const WAIT: Duration = Duration::from_millis(100);

pub struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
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
    for _ in 0..WAITS {
        let earlier = {
            let db = &mut *app.db().await?;
            // Sealed as the reply is, because the body may hold a password.
            if idempotency::claim(db, caller.name(), key, &app.key.seal(key, &fingerprint)).await? {
                return Ok(None);
            }
            idempotency::get(db, caller.name(), key).await?
        };
        let Some(earlier) = earlier else { continue };
        if app.key.open(key, &earlier.fingerprint)? != fingerprint[..] {
            return Err(Error::invalid(
                "Idempotency-Key",
                "This key was used for a different call. Use a new one.",
            ));
        }
        if let Some((status, sealed)) = earlier.status.zip(earlier.reply) {
            return Ok(Some(Reply {
                status: status.unsigned_abs(),
                body: app.key.open(key, &sealed)?,
            }));
        }
        tokio::time::sleep(WAIT).await;
    }
    Err(Error::conflict(
        "The first call with this key has not finished, or was cut off. Check whether it took \
         effect.",
    ))
}

/// A call that failed changed nothing, so its key is free for the corrected one.
pub async fn finish(app: &App, caller: &Caller, key: &str, reply: &Reply) -> Result<()> {
    let db = &mut *app.db().await?;
    match reply.status {
        200..300 => Ok(idempotency::keep(
            db,
            caller.name(),
            key,
            reply.status as i16,
            &app.key.seal(key, &reply.body),
        )
        .await?),
        _ => Ok(idempotency::release(db, caller.name(), key).await?),
    }
}
