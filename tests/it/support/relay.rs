//! Stands between Leasehold and an API server or Postgres, and can hold back the answers.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering},
};

use leasehold::domain::yaml;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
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

    async fn start(server: String, account: &str) -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let account = account.replace(&server, &listener.local_addr().unwrap().to_string());
        let opened = Arc::new(AtomicUsize::new(0));
        let resets = Arc::new(AtomicBool::new(false));
        let (held_below, held) = watch::channel(0);
        let (count, is_resetting) = (opened.clone(), resets.clone());
        let task = tokio::spawn(async move {
            while let Ok((caller, _)) = listener.accept().await {
                let number = count.fetch_add(1, Ordering::SeqCst);
                tokio::spawn(pass(
                    caller,
                    server.clone(),
                    number,
                    held.clone(),
                    is_resetting.clone(),
                ));
            }
        });
        Relay { account, opened, held_below, resets, _task: AbortOnDropHandle::new(task) }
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
    mut held: watch::Receiver<usize>,
    resets: Arc<AtomicBool>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    let ((mut calls, mut to_caller), (mut answers, mut to_server)) =
        (caller.split(), server.split());
    let held_below = held.clone();
    let call = async {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let length = calls.read(&mut buffer).await?;
            let is_forgotten = resets.load(Ordering::SeqCst) && number < *held_below.borrow();
            if length == 0 || is_forgotten {
                return Ok(());
            }
            to_server.write_all(&buffer[..length]).await?;
        }
    };
    let answer = async {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let length = answers.read(&mut buffer).await?;
            if length == 0 || held.wait_for(|below| number >= *below).await.is_err() {
                return Ok(());
            }
            to_caller.write_all(&buffer[..length]).await?;
        }
    };
    tokio::select! {
        ended = call => ended,
        ended = answer => ended,
    }
}
