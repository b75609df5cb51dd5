//! `leasehold show`, `approve`, `reject` and `withdraw`.

use std::{io::IsTerminal, process::ExitCode};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{output, server::Server, wait::Patience};
use crate::cli::offline::{self, Format};

#[derive(clap::Args)]
pub struct Show {
    /// The request's number
    id: u64,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Args)]
pub struct Approval {
    /// The request's number
    id: u64,
    /// The digest that you reviewed, as `show` prints it. Without it, the changes are shown and
    /// you are asked
    #[arg(long)]
    digest: Option<String>,
    /// Approve the changes as they are now, without being asked
    #[arg(long, short, conflicts_with = "digest")]
    yes: bool,
    /// For its timeline
    #[arg(long, short = 'm')]
    comment: Option<String>,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Args)]
pub struct Rejection {
    /// The request's number
    id: u64,
    /// Why, for its author
    #[arg(long, short = 'm')]
    comment: String,
}

#[derive(clap::Args)]
pub struct Withdrawal {
    /// The request's number
    id: u64,
}

pub async fn show(
    server: &Server,
    Show { id, patience }: Show,
    format: Format,
) -> Result<ExitCode> {
    let request = if patience.wait {
        json!({"id": id})
    } else {
        server.get(&format!("/requests/{id}")).await?
    };
    patience.finish(server, request, format).await
}

pub async fn approve(server: &Server, approval: Approval, format: Format) -> Result<ExitCode> {
    let Approval { id, digest, yes, comment, patience } = approval;
    let digest = match digest {
        Some(digest) => digest.into(),
        None => {
            let mut request = server.get(&format!("/requests/{id}")).await?;
            // Whoever may not approve is told why by the server, and not asked first.
            if !yes && request["may"]["approve"] == true {
                offline::print_aside(&output::report(&request))?;
                confirm()?;
            }
            request["digest"].take()
        }
    };
    let approved = server
        .post(&format!("/requests/{id}/approve"), &json!({"digest": digest, "comment": comment}))
        .await?;
    patience.finish(server, approved, format).await
}

fn confirm() -> Result<()> {
    ensure!(
        std::io::stdin().is_terminal(),
        "nobody can be asked here: pass that digest with --digest, or --yes"
    );
    offline::print_aside("Approve this? [y/N] ")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "it is not approved");
    Ok(())
}

pub async fn reject(
    server: &Server,
    Rejection { id, comment }: Rejection,
    format: Format,
) -> Result<ExitCode> {
    let rejected =
        server.post(&format!("/requests/{id}/reject"), &json!({"comment": comment})).await?;
    output::request(&rejected, format).map(|()| ExitCode::SUCCESS)
}

pub async fn withdraw(
    server: &Server,
    Withdrawal { id }: Withdrawal,
    format: Format,
) -> Result<ExitCode> {
    output::request(&server.post(&format!("/requests/{id}/withdraw"), &json!({})).await?, format)
        .map(|()| ExitCode::SUCCESS)
}
