//! Stands between Leasehold and an API server or Postgres, and can hold back the answers.

use std::{
    future::ready,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use futures::FutureExt;
use leasehold::domain::yaml;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::{Notify, watch},
};
use tokio_util::task::AbortOnDropHandle;

pub struct Relay {
    /// The kubeconfig of Leasehold's account, or a database's URL, by way of this relay.
    pub account: String,
    opened: Arc<AtomicUsize>,
    /// Connections are numbered, and those below this are held.
    held_below: watch::Sender<usize>,
    /// Whether a held connection is closed when the caller sends on it.
    resets: Arc<AtomicBool>,
    cuts: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

impl Relay {
    pub async fn to_api_server(kubeconfig: &str) -> Relay {
        let config = yaml::read(kubeconfig).unwrap().remove(0);
        let server = config["clusters"][0]["cluster"]["server"].as_str().unwrap();
        let server = server.trim_start_matches("https://").trim_end_matches('/');
        Relay::start(server.to_owned(), kubeconfig).await
    }

    pub async fn to_database(url: &str) -> Relay {
        let port = url::Url::parse(url).unwrap().port().unwrap();
        Relay::start(format!("127.0.0.1:{port}"), url).await
    }

    pub async fn start(server: String, account: &str) -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let account = account.replace(&server, &listener.local_addr().unwrap().to_string());
        let opened = Arc::new(AtomicUsize::new(0));
        let resets = Arc::new(AtomicBool::new(false));
        let (held_below, held) = watch::channel(0);
        let (count, is_resetting) = (opened.clone(), resets.clone());
        let cuts = Arc::new(Notify::new());
        let each_cut = cuts.clone();
        let task = tokio::spawn(async move {
            while let Ok((caller, _)) = listener.accept().await {
                let number = count.fetch_add(1, Ordering::SeqCst);
                let passing =
                    pass(caller, server.clone(), number, held.clone(), is_resetting.clone());
                let cut = each_cut.clone().notified_owned();
                tokio::spawn(futures::future::select(Box::pin(passing), Box::pin(cut)).map(drop));
            }
        });
        Relay { account, opened, held_below, resets, cuts, _task: AbortOnDropHandle::new(task) }
    }

    /// Closes the connections that are open.
    pub fn cut(&self) {
        self.cuts.notify_waiters();
    }

    pub fn hold_all(&self) {
        self.held_below.send_replace(usize::MAX);
    }

    /// Later connections pass.
    pub fn hold_those_that_are_open(&self) {
        self.held_below.send_replace(self.opened.load(Ordering::SeqCst));
    }

    /// As a load balancer does: whoever only listens hears nothing more, and whoever sends is cut off.
    pub fn forget_those_that_are_open(&self) {
        self.resets.store(true, Ordering::SeqCst);
        self.hold_those_that_are_open();
    }

    pub fn release(&self) {
        self.held_below.send_replace(0);
    }
}

async fn pass(
    mut caller: TcpStream,
    server: String,
    number: usize,
    held: watch::Receiver<usize>,
    resets: Arc<AtomicBool>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    let (calls, to_caller) = caller.split();
    let (answers, to_server) = server.split();
    let is_remembered = || ready(!resets.load(Ordering::SeqCst) || number >= *held.borrow());
    let is_released = || {
        let mut held = held.clone();
        async move { held.wait_for(|below| number >= *below).await.is_ok() }
    };
    tokio::select! {
        ended = copy(calls, to_server, is_remembered) => ended,
        ended = copy(answers, to_caller, is_released) => ended,
    }
}

/// Each piece that is read waits for `may_pass`. The copying ends where that says no.
async fn copy<F: Future<Output = bool>>(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    may_pass: impl Fn() -> F,
) -> std::io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let length = from.read(&mut buffer).await?;
        if length == 0 || !may_pass().await {
            return Ok(());
        }
        to.write_all(&buffer[..length]).await?;
    }
}
