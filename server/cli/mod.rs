//! The command line, a file for each subcommand.

mod audit_log;
mod bootstrap;
mod client;
mod cluster;
mod container;
mod crd;
#[cfg(feature = "sandbox")]
mod demo;
mod explain;
mod export;
mod import;
mod narrow;
mod offline;
mod preflight;
mod reseal;
mod review;
mod scope;
mod serve;
mod terminal;

use std::{
    io::{BufRead, IsTerminal, Read},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};
use secrecy::SecretString;
use tracing_subscriber::EnvFilter;

use self::terminal::print;

/// The exit status of a command that could not run.
const COULD_NOT_RUN: u8 = 2;
/// The work mostly waits on Postgres and clusters, and each thread keeps memory of its own.
const MOST_THREADS: usize = 4;

#[derive(Parser)]
#[command(name = "leasehold", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Try Leasehold on a Postgres and a control plane of its own, with sample tenants
    #[cfg(feature = "sandbox")]
    Demo(demo::Options),
    #[command(flatten)]
    Client(client::Command),
    /// Migrate the database, and serve the dashboard and REST
    Serve(Box<crate::config::Config>),
    /// Migrate the database and create an admin, with the password from standard input
    Bootstrap(bootstrap::Options),
    /// Write every namespace's bundle, or the whole set-up, as a tree of YAML files
    Export(export::Options),
    /// Turn another tool's tenants into files for `leasehold apply`
    #[command(subcommand)]
    Import(import::Command),
    /// Encrypt what is stored with the first of several secret keys
    Reseal(reseal::Options),
    /// Give Leasehold an account on a cluster
    #[command(subcommand)]
    Cluster(cluster::Command),
    /// Say what a manifest's RBAC allows that is dangerous or dead
    Review(review::Options),
    /// Find the denials in a log, and say what mends each
    Explain(explain::Options),
    /// Limit an operator's manifest to some namespaces
    Narrow(narrow::Options),
    /// Show an operator some namespaces as if they were the whole cluster
    Scope(scope::Options),
    /// Wait until a scope proxy listens
    #[command(hide = true)]
    AwaitScope { address: std::net::SocketAddr },
    /// Do nothing for some seconds
    #[command(hide = true)]
    Sleep { seconds: u64 },
    /// Fail unless a URL answers with success
    #[command(hide = true)]
    Probe { url: url::Url },
    /// Find or repair CRD schemas that hurt a Kubernetes version
    #[command(subcommand)]
    Crd(crd::Command),
    /// Run admission on a manifest, offline, and show every refusal
    Preflight(preflight::Options),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn run() -> ExitCode {
    let command = terminal::arguments::<Cli>().command;
    crate::install_crypto();
    crate::allocator::configure();
    let outcome = match command {
        #[cfg(feature = "sandbox")]
        Command::Demo(options) => with_runtime("error,leasehold=warn", demo::run(options)),
        Command::Serve(config) => with_runtime("warn,leasehold=info", serve::run(*config)),
        Command::Bootstrap(options) => with_runtime("off", bootstrap::run(options)),
        Command::Export(options) => with_runtime("off", export::run(options)),
        Command::Reseal(options) => with_runtime("off", reseal::run(options)),
        Command::Cluster(command) => with_runtime("off", cluster::run(command)),
        Command::Client(command) => client::run(command),
        Command::Completions { shell } => completions(shell),
        Command::Review(options) => review::run(options),
        Command::Explain(options) => explain::run(options),
        Command::Narrow(options) => narrow::run(options),
        Command::Scope(options) => with_runtime("warn,leasehold=info", scope::run(options)),
        Command::AwaitScope { address } => scope::wait_for(address),
        Command::Sleep { seconds } => container::sleep(seconds),
        Command::Probe { url } => with_runtime("off", container::probe(url)),
        Command::Import(command) => import::run(command),
        Command::Crd(command) => crd::run(command),
        Command::Preflight(options) => preflight::run(options),
    };
    outcome.unwrap_or_else(|error| {
        terminal::print_error(&error);
        COULD_NOT_RUN.into()
    })
}

/// Every command and flag, for completions and for checking the manual.
pub fn command() -> clap::Command {
    Cli::command()
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "leasehold", &mut script);
    print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
}

/// Asks on a terminal without showing it, or else takes the first line of standard input.
fn secret(what: &str) -> Result<SecretString> {
    /// Above the longest password, which is then refused with its own message.
    const MOST_BYTES: u64 = 8192;
    let line = match std::io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("{what}: ")).map(Some),
        false => std::io::stdin().lock().take(MOST_BYTES).lines().next().transpose(),
    };
    Ok(line
        .context("cannot read standard input")?
        .unwrap_or_default()
        .trim_start_matches('\u{feff}')
        .into())
}

/// `log` is the filter that holds unless `LEASEHOLD_LOG` gives another.
fn with_runtime(log: &str, command: impl Future<Output = Result<()>>) -> Result<ExitCode> {
    // kube logs each failed call, which the reconciler already reports once.
    let filter = EnvFilter::try_from_env("LEASEHOLD_LOG")
        .unwrap_or_else(|_| format!("{log},kube=off").into());
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(|| terminal::Log);
    match std::env::var("LEASEHOLD_LOG_FORMAT").as_deref().unwrap_or("text") {
        "text" => logger.with_ansi(false).init(),
        "json" => logger.json().flatten_event(true).with_span_list(false).init(),
        _ => anyhow::bail!("LEASEHOLD_LOG_FORMAT is text or json"),
    }
    let threads = std::thread::available_parallelism()?.get().min(MOST_THREADS);
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    runtime.block_on(command).map(|()| ExitCode::SUCCESS)
}
