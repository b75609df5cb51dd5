//! `leasehold serve`: the dashboard, REST and the work behind them.

use std::{net::TcpListener, sync::Arc};

use actix_web::dev::{Server, ServerHandle};
use anyhow::{Context, Result};
use secrecy::ExposeSecret;
use tokio::{
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};

use crate::{
    allocator,
    app::{
        App, Offers, Services, clock, denials,
        doctor::MailProbe,
        guardrails::{gate::Gate, memory},
        requests,
    },
    config::Config,
    gateway::people,
    outbox::{Mailer, Outbox},
    reconcile, web, webhook,
};

pub async fn run(config: Config) -> Result<()> {
    let stop = stop_signal()?;
    let service = Service::start(&config, listen(config.listen)?).await?;
    tracing::info!(listen = %config.listen, url = service.app.link(""), "serving");
    service.run_until(stop).await
}

pub fn listen(address: std::net::SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address)
        .with_context(|| format!("cannot listen on {address} (--listen moves it)"))
}

/// Completes at Ctrl-C or SIGTERM. Both are caught from this call on.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// One replica. Its background work runs from the start, and stops when it is dropped.
pub struct Service {
    pub app: App,
    server: Server,
    webhooks: Option<ServerHandle>,
    background: JoinSet<()>,
}

impl Service {
    pub async fn start(config: &Config, listener: TcpListener) -> Result<Self> {
        let (key, url) = (
            config.secret_key.expose_secret().parse()?,
            config.public_url(listener.local_addr()?)?,
        );
        let mailer = config.mail.mailer()?;
        let (webhook_listener, gate) = config
            .webhook
            .bind()?
            .map(|(listener, url)| (listener, Arc::new(Gate::new(url))))
            .unzip();
        let services = Services {
            gate: gate.clone(),
            kubeconfig: config.kubeconfig.clone(),
            mail_from: mailer.as_ref().map(Mailer::sender),
            provider: config.oidc.provider()?,
        };
        let (gateway_socket, entrance) = config.gateway.bind()?.unzip();
        let mail = mailer.clone().map(|mailer| Box::new(mailer) as Box<dyn MailProbe>);
        let offers = Offers { gateway: entrance, image: config.image.clone(), mail };
        let database_url = config.database.database_url.expose_secret();
        let app = App::open_with(database_url, key, url, services, offers).await?;
        let mut background = JoinSet::new();
        if let Some(socket) = gateway_socket {
            background.spawn(people::start(app.clone(), socket).await?);
        }
        let mut webhooks = None;
        if let Some((listener, gate)) = webhook_listener.zip(gate) {
            memory::prepare(&app, &gate).await.map_err(|error| {
                anyhow::anyhow!("cannot start the webhooks: {}", error.for_log())
            })?;
            let server = webhook::server(gate.clone(), listener)?;
            webhooks = Some(server.handle());
            background.spawn(async { drop(server.await) });
            background.spawn(denials::webhook::run(app.clone(), gate.refusals()));
            background.spawn(memory::run(app.clone(), gate));
        }
        background.spawn(reconcile::run(app.clone()));
        background.spawn(clock::run(app.clone()));
        background.spawn(allocator::keep_returning());
        background.spawn(requests::rework_in_background(app.clone()));
        background.spawn(Outbox::new(app.clone(), mailer)?.run());
        Ok(Self { server: web::server(app.clone(), config, listener)?, app, webhooks, background })
    }

    /// Answers calls until `stop`, then finishes those that are under way.
    pub async fn run_until(mut self, stop: impl Future<Output = ()>) -> Result<()> {
        let handle = self.server.handle();
        tokio::select! {
            ended = &mut self.server => return Ok(ended?),
            // A replica that serves pages but no longer ends grants must not look healthy.
            ended = self.background.join_next() => anyhow::bail!("background work ended: {ended:?}"),
            () = stop => {}
        }
        tokio::join!(handle.stop(true), self.server).1?;
        if let Some(webhooks) = self.webhooks {
            webhooks.stop(true).await;
        }
        Ok(())
    }
}
