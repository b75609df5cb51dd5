//! `leasehold demo`: real components on loopback, sample tenants, and the server.

mod audit;
mod kubectl;
mod sample;
mod state;

use std::{net::SocketAddr, path::PathBuf, pin::pin};

use anyhow::Result;

use self::{audit::Audit, kubectl::Kubectl, state::State};
use super::serve::{self, Service};
use crate::{
    config::Config,
    sandbox::{self, ControlPlane, Durability, Postgres},
};

#[derive(clap::Args)]
pub struct Options {
    /// Where the demo keeps its state between runs [default: leasehold/demo in your data
    /// directory]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Where the dashboard listens
    #[arg(long, default_value = "127.0.0.1:8080", value_name = "ADDR")]
    listen: SocketAddr,
    /// Such as 1.34 or 1.18.8 [default: the directory's own, or 1.34]
    #[arg(long, value_name = "VERSION")]
    kubernetes: Option<String>,
}

pub async fn run(options: Options) -> Result<()> {
    let mut stop = pin!(serve::stop_signal()?);
    // Whatever has started is stopped when it is dropped, also half way.
    let (service, _parts) = tokio::select! {
        started = start(options) => started?,
        () = &mut stop => return Ok(()),
    };
    service.run_until(stop).await
}

async fn start(options: Options) -> Result<(Service, (ControlPlane, Postgres, State))> {
    let mut state = State::open(&options.dir.map_or_else(sandbox::default_dir, Ok)?).await?;
    let listener = serve::listen(options.listen)?;
    let version = options.kubernetes.unwrap_or_else(|| state.kubernetes().into());
    let dir = state.dir().display();
    super::terminal::print_aside(&format!(
        "Starting Postgres and Kubernetes {version} in {dir}\n"
    ))?;
    let postgres = Postgres::start(&state.dir().join("postgres"), Durability::Kept).await?;
    let database_url = postgres.database("leasehold").await?;
    let mut config = Config::with_defaults(&database_url, state.secret_key(), options.listen);
    config.webhook.webhook_listen.get_or_insert(([127, 0, 0, 1], 0).into());
    config.gateway.gateway_listen.get_or_insert(state.gateway_address()?);
    let audit = Audit::prepare(state.dir(), &config.public_url(listener.local_addr()?)?)?;
    let plane = ControlPlane::start_with(
        &state.dir().join("kubernetes"),
        &version,
        Durability::Kept,
        audit.flags(),
    )
    .await?;
    state.remember(|kept| kept.kubernetes = Some(version))?;

    let service = Service::start(&config, listener).await?;
    state.write_kubeconfigs(&plane)?;
    sample::fill(&service.app, &database_url, &plane, &mut state).await?;
    audit.admit(&service.app).await?;
    let url = service.app.link("");
    state.announce(&url, &plane)?;

    let sign_ins: String = sample::PEOPLE
        .iter()
        .map(|(name, role)| format!("  {name:<6} {}  {role}\n", state.password(name)))
        .collect();
    let kubectl = Kubectl::new(&plane, "alice.yaml".as_ref()).shown("get namespaces");
    let program = std::env::current_exe()?;
    let leasehold = kubectl::quoted(&program);
    super::print(&format!(
        "\nLeasehold is at {url}\n\nSign in as:\n{sign_ins}\nUse the cluster as alice:\n  \
         {leasehold} login {url} --user alice\n  {leasehold} kubeconfig > alice.yaml\n  \
         {kubectl}\n\nThe cluster has no nodes, so admitted pods stay Pending. Ctrl-C stops \
         everything.\n"
    ))?;
    Ok((service, (plane, postgres, state)))
}
