//! Passwords: hashing with argon2, and throttled checking.

use std::{sync::LazyLock, time::Duration};

use argon2::{
    Argon2, Params,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use chrono::Utc;
use secrecy::{ExposeSecret, SecretString};
use sqlx::PgPool;

use super::{
    Caller,
    shares::{Lease, Queue, Share, call::current_party, heavy},
};
use crate::{
    allocator,
    domain::{clipped, values::span::Span},
    error::{Error, Result},
    store::{self, audit, credentials},
};

const LENGTH: std::ops::RangeInclusive<usize> = 8..=1024;
const WINDOW: Span = Span::minutes(15);
const WRONG: &str = "The name or the password is wrong.";

/// Each hash takes 7 MiB, so they take turns. Within a turn, failures are also counted exactly.
const TURNS: Share = Share {
    what: "password checks",
    total: 1,
    per_group: 1,
    per_caller: 1,
    waiting: 64,
    patience: Duration::from_secs(120),
};

async fn turn() -> Result<Lease> {
    static QUEUE: LazyLock<Queue> = LazyLock::new(Queue::default);
    Ok(QUEUE.take(&current_party(), 1, TURNS).await?)
}

/// Hashes off the workers. Free memory is returned first, so that the hash's does not come on top.
async fn compute<T: Send + 'static>(hash: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    heavy::run(|| {
        allocator::return_free_memory();
        hash()
    })
    .await
}

/// Argon2id with 7 MiB and five passes, which OWASP rates equal to its 19 MiB and two. A stored
/// hash names its own.
fn argon2() -> Argon2<'static> {
    Params::new(7 << 10, 5, 1, None).expect("they are in range").into()
}

pub async fn hash(password: &SecretString) -> Result<String> {
    if !LENGTH.contains(&password.expose_secret().chars().count()) {
        return Err(Error::invalid(
            "password",
            format!("Use from {} to {} characters.", LENGTH.start(), LENGTH.end()),
        ));
    }
    let _turn = turn().await?;
    let password = password.clone();
    let hashed =
        compute(move || argon2().hash_password(password.expose_secret().as_bytes())).await?;
    Ok(hashed.map_err(|error| anyhow::anyhow!("cannot hash a password: {error}"))?.to_string())
}

/// Checks a local account's password. `address` is where the attempt comes from.
pub async fn authenticate(
    pool: &PgPool,
    name: &str,
    password: &SecretString,
    address: &str,
) -> Result<Caller> {
    let name = clipped(name.trim(), 128);
    // The tightest limit is for one name from one address, so that a stranger cannot lock its owner
    // out.
    let limits = [
        (format!("both {address} {name}"), 10),
        (format!("name {name}"), 100),
        (format!("address {address}"), 300),
    ];
    refuse_if_throttled(pool, &limits).await?;
    let _turn = turn().await?;
    refuse_if_throttled(pool, &limits).await?;
    let stored = store::users::password_hash(&mut *pool.acquire().await?, &name).await?;
    let (known, password) = (stored.is_some(), password.clone());
    let right =
        compute(move || matches(password.expose_secret().as_bytes(), stored.as_deref())).await?;
    let db = &mut *pool.acquire().await?;
    if let Some(user) = store::users::get(db, &name).await?.filter(|_| right) {
        credentials::forget_failures(db, &limits[0].0).await?;
        return Caller::of(db, user).await;
    }
    for (key, _) in &limits {
        credentials::count_failure(db, key, WINDOW.after(Utc::now())).await?;
    }
    // An unknown name may be a password typed into the wrong field.
    audit::record(if known { &name } else { "(unknown)" }, "sign_in.failed", address)
        .write(db)
        .await?;
    Err(Error::Unauthorized(WRONG))
}

async fn refuse_if_throttled(pool: &PgPool, limits: &[(String, i32)]) -> Result<()> {
    let db = &mut *pool.acquire().await?;
    for (key, limit) in limits {
        if let Some(seconds) = credentials::throttled(db, key, *limit).await? {
            return Err(Error::Throttled { seconds: seconds.unsigned_abs() });
        }
    }
    Ok(())
}

/// Takes as long for an unknown name as for a known one.
fn matches(password: &[u8], stored: Option<&str>) -> bool {
    match stored.and_then(|stored| PasswordHash::new(stored).ok()) {
        Some(hash) => argon2().verify_password(password, &hash).is_ok(),
        None => {
            let _ = std::hint::black_box(argon2().hash_password(password));
            false
        }
    }
}
