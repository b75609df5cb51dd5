//! Serves HTTP/1.1 over TLS for a proxy, on connections whose number and waits are bounded.
//!
//! It uses hyper, because actix cannot hand over a connection that is upgraded to SPDY.

use std::{
    collections::VecDeque,
    convert::Infallible,
    net::IpAddr,
    pin::pin,
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use http::request::Parts;
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::server::ResolvesServerCert;
use socket2::{SockRef, TcpKeepalive};
use tokio::{
    net::{TcpListener, TcpStream},
    task::AbortHandle,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;

use super::reply::{Refusal, Reply};
use crate::{access::shares::Lease, cluster::upstream::Body};

/// One more connection that has no caller yet closes the oldest such.
const MOST_STRANGERS: usize = 256;
const HANDSHAKE_WITHIN: Duration = Duration::from_secs(10);
/// Longer than the 90 s after which client-go closes an idle connection itself.
const NEXT_CALL_WITHIN: Duration = Duration::from_secs(100);
/// The kernel ends a connection whose other end takes no bytes for this long.
#[cfg(target_os = "linux")]
const LONGEST_STALL: Duration = Duration::from_secs(120);
const PING_AFTER: Duration = Duration::from_secs(30);
const BUFFER: usize = 64 << 10;
/// After an error such as a lack of file descriptors.
const PAUSE: Duration = Duration::from_millis(100);

pub trait Proxy: Send + Sync + 'static {
    fn answer(
        self: Arc<Self>,
        connection: Arc<Connection>,
        head: Parts,
        body: Body,
    ) -> impl Future<Output = Result<Reply, Refusal>> + Send;
}

pub struct Connection {
    pub peer: IpAddr,
    /// Its place in the share of its first caller.
    pub place: OnceLock<Lease>,
}

pub struct Listener {
    socket: TcpListener,
    tls: TlsAcceptor,
    connections: TaskTracker,
    strangers: VecDeque<(Weak<Connection>, AbortHandle)>,
}

impl Listener {
    pub fn new(
        socket: std::net::TcpListener,
        certificate: Arc<dyn ResolvesServerCert>,
    ) -> std::io::Result<Self> {
        socket.set_nonblocking(true)?;
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let tls = rustls::ServerConfig::builder_with_provider(provider.into());
        let tls = tls.with_safe_default_protocol_versions().map_err(std::io::Error::other)?;
        Ok(Self {
            socket: TcpListener::from_std(socket)?,
            tls: Arc::new(tls.with_no_client_auth().with_cert_resolver(certificate)).into(),
            connections: TaskTracker::new(),
            strangers: VecDeque::new(),
        })
    }

    /// Once `stop` completes, it goes on for as long as connections are open, and at most `linger`.
    pub async fn serve(mut self, proxy: Arc<impl Proxy>, stop: impl Future, linger: Duration) {
        let connections = self.connections.clone();
        let mut ended = pin!(async {
            stop.await;
            connections.close();
            let _closed_or_late = timeout(linger, connections.wait()).await;
        });
        loop {
            tokio::select! {
                () = &mut ended => return,
                accepted = self.socket.accept() => match accepted {
                    Ok((stream, peer)) => self.take(stream, peer.ip(), proxy.clone()),
                    Err(_) => sleep(PAUSE).await,
                },
            }
        }
    }

    fn take(&mut self, stream: TcpStream, peer: IpAddr, proxy: Arc<impl Proxy>) {
        let is_stranger = |it: Arc<Connection>| it.place.get().is_none();
        self.strangers.retain(|(connection, _)| connection.upgrade().is_some_and(is_stranger));
        if self.strangers.len() >= MOST_STRANGERS
            && let Some((_, oldest)) = self.strangers.pop_front()
        {
            oldest.abort();
        }
        let connection = Arc::new(Connection { peer, place: OnceLock::new() });
        let stranger = Arc::downgrade(&connection);
        let task = self.connections.spawn(converse(self.tls.clone(), stream, connection, proxy));
        self.strangers.push_back((stranger, task.abort_handle()));
    }
}

async fn converse(
    tls: TlsAcceptor,
    stream: TcpStream,
    connection: Arc<Connection>,
    proxy: Arc<impl Proxy>,
) {
    // Without these it still works, only slower, and it notices a dead peer later.
    let _tuned = tune(&stream);
    let Ok(Ok(stream)) = timeout(HANDSHAKE_WITHIN, tls.accept(stream)).await else { return };
    let service = service_fn(|request: http::Request<Incoming>| {
        let (head, body) = request.into_parts();
        let body = body.map_err(Into::into).boxed_unsync();
        // A connection keeps room for this future, which is large, for all its life.
        let answer = Box::pin(proxy.clone().answer(connection.clone(), head, body));
        async { Ok::<_, Infallible>(answer.await.unwrap_or_else(Refusal::reply)) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(NEXT_CALL_WITHIN).max_buf_size(BUFFER);
    let _ended = http.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
}

fn tune(stream: &TcpStream) -> std::io::Result<()> {
    let socket = SockRef::from(stream);
    socket.set_tcp_nodelay(true)?;
    socket
        .set_tcp_keepalive(&TcpKeepalive::new().with_time(PING_AFTER).with_interval(PING_AFTER))?;
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(LONGEST_STALL))?;
    Ok(())
}
