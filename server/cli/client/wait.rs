//! `--wait`: following a request to its end.

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{
    output,
    server::{Outage, Server},
};
use crate::{
    cli::offline::{self, Format},
    domain::{manifest::text, values::span::Span},
};

const POLL: Duration = Duration::from_millis(200);
const LONGEST_POLL: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, clap::Args)]
pub struct Patience {
    /// Wait until it is applied. The exit status is 1 if it ends otherwise, or takes too long
    #[arg(long)]
    pub wait: bool,
    /// How long to wait
    #[arg(long, default_value = "1h", value_name = "DURATION", requires = "wait")]
    timeout: Span,
}

impl Patience {
    pub fn deadline(self) -> Instant {
        Instant::now() + Duration::from_secs(self.timeout.seconds())
    }

    /// Prints a request, at once or as it ended.
    pub async fn finish(self, server: &Server, request: Value, format: Format) -> Result<ExitCode> {
        let request =
            if self.wait { ended(server, &request["id"], self.deadline()).await? } else { request };
        output::request(&request, format)
            .map(|()| offline::status(!self.wait || request["state"] == "applied"))
    }
}

/// The request once it no longer waits for anyone, or as it is at the deadline. A restart of the
/// server is sat out.
pub async fn ended(server: &Server, id: &Value, deadline: Instant) -> Result<Value> {
    let (mut pause, mut told) = (POLL, false);
    loop {
        let late = Instant::now() >= deadline;
        match server.get(&format!("/requests/{id}")).await {
            Ok(request) if late || !matches!(text(&request["state"]), "pending" | "approved") => {
                return Ok(request);
            }
            Ok(request) if request["changes_requested_by"].is_string() => return Ok(request),
            Ok(request) if request["state"] == "pending" && !std::mem::replace(&mut told, true) => {
                offline::print_aside(&format!(
                    "Waiting for approval at {}requests/{id}\n",
                    server.url
                ))?;
            }
            Err(error) if late || !error.is::<Outage>() => {
                return Err(error.context(format!("cannot follow request {id}")));
            }
            _ => {}
        }
        sleep(pause.min(deadline - Instant::now())).await;
        pause = (pause * 3 / 2).min(LONGEST_POLL);
    }
}
