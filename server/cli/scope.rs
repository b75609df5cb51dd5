//! `leasehold scope`: the proxy that confines an operator to its namespaces.

use std::{
    net::{SocketAddr, TcpStream},
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use tokio::sync::watch;

use super::serve;
use crate::{
    domain::values::names::NamespaceName,
    gateway::scope::{Certificate, Scope, account, namespaces},
};

const START_WITHIN: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("list").required(true))]
pub struct Options {
    /// Where it listens, over TLS
    #[arg(long, value_name = "ADDR")]
    listen: SocketAddr,
    /// The namespaces that the operator sees
    #[arg(long, short, group = "list", value_name = "NS", num_args = 1.., value_delimiter = ',')]
    namespace: Vec<NamespaceName>,
    /// A file with one of them on each line, which is read again when it changes
    #[arg(long, group = "list", value_name = "FILE")]
    namespaces_file: Option<PathBuf>,
    /// Only the server and its authority are taken from it [default: those of the pod]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Where it keeps its key, and writes ca.crt for its callers
    #[arg(long, value_name = "DIR")]
    tls_dir: PathBuf,
    /// Also keep the pod's token and namespace in DIR, so that an operator can mount it in place of
    /// its ServiceAccount's own
    #[arg(long)]
    copy_account: bool,
}

pub async fn run(options: Options) -> Result<()> {
    let stop = serve::stop_signal()?;
    let names = match &options.namespaces_file {
        Some(file) => namespaces::read(file)?,
        None => namespaces::checked(options.namespace.into_iter().collect())?,
    };
    let (publisher, names) = watch::channel(names);
    if let Some(file) = options.namespaces_file {
        tokio::spawn(namespaces::follow(file, publisher.clone()));
    }
    let scope = Scope::new(options.kubeconfig.as_deref(), names).await?;

    let dir = options.tls_dir;
    let certificate = Certificate::open(&dir, options.listen.ip())?;
    let authority = &certificate.authority;
    // A sidecar counts as started once it listens, and other callers wait for ca.crt.
    if options.copy_account {
        account::copy(&dir, authority)?;
        tokio::spawn(account::keep_copying(dir.clone(), authority.clone()));
    }
    let socket = serve::listen(options.listen)?;
    if !options.copy_account {
        account::write_authority(&dir, authority)?;
    }
    tracing::info!(listen = %socket.local_addr()?, "serving");
    scope.serve(socket, certificate, stop).await
}

/// Returns once something listens at `address`. A pod starts its operator only then.
pub fn wait_for(address: SocketAddr) -> Result<ExitCode> {
    let started = Instant::now();
    while TcpStream::connect_timeout(&address, Duration::from_secs(1)).is_err() {
        ensure!(started.elapsed() < START_WITHIN, "nothing listens at {address}");
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(ExitCode::SUCCESS)
}
