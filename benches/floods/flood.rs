//! One caller's floods. Each connection calls again as soon as it is answered, whatever it is told.

use std::{
    collections::BTreeMap,
    sync::Mutex,
    thread::{self, JoinHandle},
    time::Duration,
};

use futures::future::join_all;
use leasehold::access::secrets::csrf_token;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    sync::oneshot,
};

use crate::site::{self, Site, draft};

const CONNECTIONS: usize = 64;
const MEGABYTE: usize = 1_000_000;

/// Requests come last, since they leave a backlog.
#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Logs,
    Preflights,
    Apply,
    Pages,
    SignIns,
    Stalled,
    Requests,
}

/// How often each status came. 0 stands for a connection that broke.
pub type Answers = BTreeMap<u16, usize>;

pub struct Flood {
    stop: oneshot::Sender<()>,
    thread: JoinHandle<Answers>,
}

enum Call {
    Whole(Box<RequestBuilder>),
    /// All of a call but the last byte of its body.
    Stalled {
        address: String,
        text: String,
    },
}

/// It has a thread of its own, so that the bystander's times are not the flooder's queue.
pub fn start(site: &Site, kind: Kind) -> Flood {
    let call = kind.call(site, &site::client().build().unwrap());
    let (stop, stopped) = oneshot::channel();
    let flood = async move {
        let answers = Mutex::new(Answers::new());
        let connection = async |_| loop {
            let status = call.send().await.unwrap_or(0);
            *answers.lock().unwrap().entry(status).or_default() += 1;
            if status == 0 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::select! {
            _ = join_all((0..CONNECTIONS).map(connection)) => {}
            _ = stopped => {}
        }
        answers.into_inner().unwrap()
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    Flood { stop, thread: thread::spawn(move || runtime.block_on(flood)) }
}

impl Flood {
    pub fn stop(self) -> Answers {
        drop(self.stop);
        self.thread.join().unwrap()
    }
}

impl Kind {
    fn call(self, site: &Site, client: &Client) -> Call {
        let token = &site.noisy.token;
        let post = |path, body: Value| client.post(site.api(path)).bearer_auth(token).json(&body);
        let call = match self {
            Self::Logs => post("/denials/explain", json!({"text": log()})),
            Self::Preflights => post("/clusters/main/namespaces/noisy/preflight", deployments()),
            Self::Apply => post("/apply", json!({"manifest": namespaces(), "dry_run": true})),
            Self::Pages => client.get(&site.url).header("cookie", &site.noisy.cookie),
            Self::SignIns => {
                let form = format!("csrf={}&name=noisy&password=wrong", csrf_token("none"));
                let call = client.post(format!("{}/sign-in", site.url));
                call.header("cookie", "leasehold_session=none").body(form)
            }
            Self::Requests => {
                post("/requests", draft("noisy", json!({"kind": "quota", "quota": {"pods": 99}})))
            }
            Self::Stalled => {
                let text = format!(
                    "POST /api/v1/apply HTTP/1.1\r\nhost: bench\r\n\
                     authorization: Bearer {token}\r\ncontent-length: {MEGABYTE}\r\n\r\n{}",
                    " ".repeat(MEGABYTE - 1)
                );
                return Call::Stalled { address: site.url.replace("http://", ""), text };
            }
        };
        Call::Whole(call.into())
    }
}

impl Call {
    async fn send(&self) -> Option<u16> {
        match self {
            Self::Whole(call) => {
                let reply = call.try_clone()?.send().await.ok()?;
                let status = reply.status().as_u16();
                reply.bytes().await.ok().map(|_| status)
            }
            Self::Stalled { address, text } => {
                let mut stream = TcpStream::connect(address).await.ok()?;
                stream.write_all(text.as_bytes()).await.ok()?;
                let mut start = [0; "HTTP/1.1 200".len()];
                stream.read_exact(&mut start).await.ok()?;
                str::from_utf8(&start).ok()?.split(' ').nth(1)?.parse().ok()
            }
        }
    }
}

/// Nearly a megabyte, with a new cause on each line.
fn log() -> String {
    let line =
        |at| format!("pods \"web\" is forbidden: exceeded quota: q{at}, requested: pods=1\n");
    (0..14_000).map(line).collect()
}

/// As many as one preflight takes.
fn deployments() -> Value {
    let deployment = |at| {
        let labels = json!({"app": format!("web-{at}")});
        let pod = json!({"containers": [{"name": "web", "image": "registry.example.com/web:1"}]});
        let template = json!({"metadata": {"labels": labels}, "spec": pod});
        json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": labels["app"]},
            "spec": {"selector": {"matchLabels": labels}, "template": template},
        })
    };
    json!({"kind": "List", "items": (0..200).map(deployment).collect::<Value>()})
}

/// As many as one file takes.
fn namespaces() -> String {
    let namespace = |at| {
        format!(
            "---\napiVersion: leasehold.dev/v1\nkind: Namespace\nmetadata: {{name: noisy-{at}}}\n\
             spec: {{tenant: noisy, cluster: main, profile: small}}\n"
        )
    };
    (0..2000).map(namespace).collect()
}
