//! Ends what has run out. The times are in Postgres, so whatever was missed is done at the next
//! start.

use std::time::Duration;

use chrono::Utc;

use super::{App, denials, namespaces, requests, single_sign_on};
use crate::{error::Result, store};

const TICK: Duration = Duration::from_millis(400);
const TIDY_EVERY: u32 = 1500;

/// Runs until it is dropped. Every replica may run it: each piece of work is checked again under
/// its tenant's lock.
pub async fn run(app: App) {
    for count in (0..TIDY_EVERY).cycle() {
        if let Err(error) = tick(&app, count == 0).await {
            tracing::warn!(error = error.for_log(), "cannot look for what is due");
        }
        tokio::time::sleep(TICK).await;
    }
}

async fn tick(app: &App, tidy: bool) -> Result<()> {
    let due = store::namespaces::due(&mut *app.db().await?, Utc::now()).await?;
    for namespace in due {
        if let Err(error) = namespaces::pass_time(app, &namespace).await {
            tracing::error!(
                namespace = namespace.label(),
                error = error.for_log(),
                "cannot end what is due"
            );
        }
    }
    requests::expire(app).await?;
    single_sign_on::lapse_overdue(app).await?;
    if tidy {
        store::tidy(&mut *app.db().await?).await?;
        denials::tidy(app).await?;
    }
    Ok(())
}
