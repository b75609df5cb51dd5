//! The connections that a replica opens between two missed heartbeats.

use std::{
    collections::HashMap,
    future::poll_fn,
    pin::pin,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures::future::BoxFuture;
use sqlx::{
    Connection as _, Error, PgPool, Result,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::{runtime::Handle, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{Connection, Lane, Transaction, lease::Lease};
use crate::store::{Db, replicas};

/// The longest wait for a free connection.
const ACQUIRE: Duration = Duration::from_secs(15);
/// A connection that was used within this time is not checked again.
const FRESH: Duration = Duration::from_millis(200);
const PING: Duration = Duration::from_secs(3);
const IDLE: Duration = Duration::from_secs(240);

pub(crate) struct Session {
    /// The key of the locks by which other replicas tell its connections.
    pub(super) id: i32,
    pub(super) read_only: AtomicBool,
    pub ended: CancellationToken,
    options: PgConnectOptions,
    /// The runtime that its sockets belong to. An HTTP worker's own would take them along when it
    /// stops, while other workers still use them.
    home: Handle,
    pools: Mutex<HashMap<Lane, Arc<PgPool>>>,
}

impl Session {
    pub(super) fn new(options: PgConnectOptions, home: Handle) -> Self {
        Self {
            id: rand::random(),
            read_only: AtomicBool::new(false),
            ended: CancellationToken::new(),
            options,
            home,
            pools: Mutex::default(),
        }
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.read_only.load(Ordering::Relaxed)
    }

    pub async fn connection(self: Arc<Self>, lane: Lane) -> Result<Connection> {
        let pool = self.pool(lane);
        let connection = self.in_time(Box::pin(pool.acquire())).await?;
        Ok(Lease::until(self.expiry(lane, pool), connection))
    }

    pub async fn transaction(self: Arc<Self>, lane: Lane) -> Result<Transaction> {
        let pool = self.pool(lane);
        let transaction = self.in_time(Box::pin(pool.begin())).await?;
        Ok(Lease::until(self.expiry(lane, pool), transaction))
    }

    /// For a function that takes connections by itself.
    pub async fn with_pool<T, F: Future<Output = T>>(
        self: Arc<Self>,
        lane: Lane,
        work: impl FnOnce(PgPool) -> F,
    ) -> T {
        let pool = self.pool(lane);
        let _lease = Lease::until(self.clone().expiry(lane, pool.clone()), ());
        self.at_home(work(PgPool::clone(&pool))).await
    }

    /// A connection outside the pools, for locks that outlast a transaction. Postgres ends it
    /// unless it is used every few seconds.
    pub async fn own_connection(&self) -> Result<Db> {
        let connect = async {
            let mut db = Db::connect_with(&self.options).await?;
            replicas::join(&mut db, self.id).await?;
            replicas::expect_heartbeat(&mut db).await?;
            Ok(db)
        };
        self.in_time(Box::pin(connect)).await
    }

    /// Waits for a connection. The wait is boxed, because it would make every caller's future large.
    async fn in_time<T>(&self, wait: BoxFuture<'_, Result<T>>) -> Result<T> {
        match self.ended.run_until_cancelled(timeout(ACQUIRE, self.at_home(wait))).await {
            Some(Ok(outcome)) => outcome,
            Some(Err(_)) => Err(Error::PoolTimedOut),
            None => Err(Error::PoolClosed),
        }
    }

    async fn at_home<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        let entered = poll_fn(|context| {
            let _entered = self.home.enter();
            work.as_mut().poll(context)
        });
        entered.await
    }

    /// A silent connection would keep its place in the pool for good, so the lane gets a new pool
    /// when a lease runs out.
    async fn expiry(self: Arc<Self>, lane: Lane, pool: Arc<PgPool>) {
        if timeout(lane.limits().lease, self.ended.cancelled()).await.is_err() {
            tracing::warn!(?lane, "a connection to Postgres was held for too long");
            let mut pools = self.pools.lock().expect("no holder panics");
            pools.retain(|_, current| !Arc::ptr_eq(current, &pool));
        }
    }

    fn pool(&self, lane: Lane) -> Arc<PgPool> {
        let mut pools = self.pools.lock().expect("no holder panics");
        pools.entry(lane).or_insert_with(|| self.open_pool(lane).into()).clone()
    }

    fn open_pool(&self, lane: Lane) -> PgPool {
        let id = self.id;
        let _entered = self.home.enter();
        PgPoolOptions::new()
            .max_connections(lane.limits().connections)
            .acquire_timeout(ACQUIRE)
            .idle_timeout(IDLE)
            // Each connection is checked as it is returned. Checking it again at once would double
            // the round trips of a read.
            .test_before_acquire(false)
            .before_acquire(|db, about| Box::pin(check(db, about.idle_for)))
            .after_connect(move |db, _| Box::pin(prepare(db, id, lane)))
            .connect_lazy_with(self.options.clone())
    }
}

async fn check(db: &mut Db, idle_for: Duration) -> Result<bool> {
    if idle_for < FRESH {
        return Ok(true);
    }
    Ok(matches!(timeout(PING, db.ping()).await, Ok(Ok(()))))
}

async fn prepare(db: &mut Db, id: i32, lane: Lane) -> Result<()> {
    let limits = lane.limits();
    replicas::join(db, id).await?;
    replicas::set_deadlines(db, limits.lock, limits.statement).await
}
