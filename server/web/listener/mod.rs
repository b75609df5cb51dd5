//! Serves HTTP/1.1 on connections whose number, memory and waits are bounded.
//!
//! actix's own server reads up to 128 KiB ahead on each connection, waits for ever for a client to
//! read, and at its cap stops accepting, which would shut the probes out too.

mod connection;
mod incoming;
mod roll;
mod socket;

use std::{io, net::TcpListener, time::Duration};

use actix_http::{HttpService, Request};
use actix_server::{GracefulShutdownSignal, ServerBuilder};
use actix_service::{
    IntoServiceFactory, ServiceFactory, ServiceFactoryExt, fn_service, map_config,
};
use actix_tls::accept::rustls_0_23::{Acceptor, TlsStream};
use actix_web::{
    App,
    body::MessageBody,
    dev::{AppConfig, Server, ServiceRequest, ServiceResponse},
    middleware::from_fn,
    rt::net::TcpStream,
};
pub use connection::Connection;
pub use incoming::{BodyFault, Incoming};
use tokio::io::{AsyncRead, AsyncWrite};

use self::{roll::Roll, socket::Socket};

/// Handlers mostly wait, so more threads would only cost memory.
const MOST_WORKERS: usize = 4;
const HEAD_WITHIN: Duration = Duration::from_secs(5);
/// How long the rest of a refused body is read, so that its sender gets to see the answer.
const LINGER: Duration = Duration::from_secs(1);

pub struct Listener {
    pub socket: TcpListener,
    pub tls: Option<rustls::ServerConfig>,
    pub keep_alive: Duration,
    pub shutdown_seconds: u64,
}

/// What actix makes of an app's routes and middleware.
pub trait Routes:
    ServiceFactory<
        ServiceRequest,
        Config = (),
        Response = ServiceResponse<Self::Body>,
        Error = actix_web::Error,
        InitError = (),
    > + 'static
{
    type Body: MessageBody + 'static;
}

impl<T, B: MessageBody + 'static> Routes for T
where
    T: ServiceFactory<
            ServiceRequest,
            Config = (),
            Response = ServiceResponse<B>,
            Error = actix_web::Error,
            InitError = (),
        > + 'static,
{
    type Body = B;
}

impl Listener {
    pub fn serve<T: Routes>(
        self,
        app: impl Fn() -> App<T> + Clone + Send + 'static,
    ) -> io::Result<Server> {
        let Self { socket, tls, keep_alive, shutdown_seconds } = self;
        let workers = std::thread::available_parallelism()?.get().min(MOST_WORKERS);
        let server = ServerBuilder::new()
            .workers(workers)
            .disable_signals()
            .shutdown_timeout(shutdown_seconds);
        let http =
            Http { roll: Roll::default(), keep_alive, stop: server.graceful_shutdown_signal() };
        let server = match tls {
            None => server.listen("http", socket, move || http.service(app(), plain))?,
            Some(tls) => server.listen("https", socket, move || {
                let handshake = Acceptor::new(tls.clone()).map_err(drop);
                handshake.and_then(http.service(app(), beneath_tls))
            })?,
        };
        Ok(server.run())
    }
}

fn plain(stream: &TcpStream) -> &TcpStream {
    stream
}

fn beneath_tls(stream: &TlsStream<TcpStream>) -> &TcpStream {
    stream.get_ref().0
}

#[derive(Clone)]
struct Http {
    roll: Roll,
    keep_alive: Duration,
    stop: GracefulShutdownSignal,
}

impl Http {
    fn service<Io: AsyncRead + AsyncWrite + Unpin + 'static, T: Routes>(
        &self,
        app: App<T>,
        tcp: fn(&Io) -> &TcpStream,
    ) -> impl ServiceFactory<Io, Config = (), Response = (), Error = (), InitError = ()> + use<Io, T>
    {
        let Self { roll, keep_alive, stop } = self.clone();
        let accept = fn_service(move |io: Io| {
            // Without it, replies only come later.
            let _ = tcp(&io).set_nodelay(true);
            let peer = tcp(&io).peer_addr().map_err(drop);
            std::future::ready(
                peer.map(|peer| (Socket::new(io, roll.enter(peer.ip())), Some(peer))),
            )
        });
        let routes =
            IntoServiceFactory::<_, Request>::into_factory(app.wrap(from_fn(connection::attend)));
        let routes = routes.map_err(|error| error.error_response());
        let http = HttpService::build()
            .keep_alive(keep_alive)
            .client_request_timeout(HEAD_WITHIN)
            .client_disconnect_timeout(LINGER)
            .graceful_shutdown_signal(move || {
                let stop = stop.clone();
                async move { stop.notified().await }
            })
            .on_connect_ext(|socket: &Socket<Io>, data| drop(data.insert(socket.connection())))
            .h1(map_config(routes, |()| AppConfig::default()));
        accept.and_then(http.map_err(drop))
    }
}
