//! Times one approval, from its call until the request is applied.

use std::time::{Duration, Instant};

use serde_json::Value;
use sqlx::{Executor, postgres::PgListener};

use crate::site::Site;

/// Lets the controllers finish with one namespace before the next is timed.
pub const BETWEEN: Duration = Duration::from_millis(250);
/// Tells when a request is applied. Asking every millisecond would take a good part of a core from
/// what is measured.
const TELL: &str = "
    create function tell() returns trigger language plpgsql
        as 'begin perform pg_notify(''applied'', new.id::text); return null; end';
    create trigger tell after update on requests
        for each row when (new.state = 'applied') execute function tell()";

pub struct Stopwatch(PgListener);

impl Stopwatch {
    pub async fn start(site: &Site) -> Self {
        site.database.execute(TELL).await.unwrap();
        let mut applied = PgListener::connect_with(&site.database).await.unwrap();
        applied.listen("applied").await.unwrap();
        Self(applied)
    }

    pub async fn seconds(&mut self, site: &Site, request: &Value) -> f64 {
        tokio::time::sleep(BETWEEN).await;
        let start = Instant::now();
        site.approve(request).await;
        assert_eq!(self.0.recv().await.unwrap().payload(), request["id"].to_string());
        start.elapsed().as_secs_f64()
    }

    pub async fn stop(self, site: &Site) {
        site.database.execute("drop function tell cascade").await.unwrap();
    }
}
