//! Calls that no ordinary client makes: large, stalled or many, written straight to a socket.

use std::sync::Arc;

use futures::future::join_all;
use leasehold::access::secrets::csrf_token;
use reqwest::header::{HeaderMap, HeaderName};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
};

use super::{Api, TestApp, api::Reply, app::PASSWORD};

pub const MIB: usize = 1 << 20;
/// A release build idles below 56 MB, and must stay below 256. A debug build's code alone is
/// larger than that, so the tests hold what a flood adds to the peak against the difference.
const MOST_GROWTH_MB: u64 = 200;

/// Someone who calls, with the header that says who.
#[derive(Clone)]
pub struct Sender {
    address: String,
    credential: String,
    /// The start of each form that they send.
    pub csrf: String,
}

/// A call whose head is sent.
pub struct Upload {
    reader: OwnedReadHalf,
    writer: OwnedWriteHalf,
}

impl Sender {
    pub fn with_token(app: &TestApp, api: &Api) -> Self {
        let credential = format!("authorization: Bearer {}", api.token);
        Self { credential, ..Self::stranger(app) }
    }

    pub fn stranger(app: &TestApp) -> Self {
        Self { credential: "user-agent: stranger".into(), ..Self::with_cookie(app, "none") }
    }

    pub async fn signed_in(app: &TestApp, name: &str) -> Self {
        let stranger = Self::with_cookie(app, "none");
        let form = format!("{}name={name}&password={PASSWORD}", stranger.csrf);
        let reply = stranger.call("POST", "/sign-in", &form).await;
        let cookie = reply.headers["set-cookie"].to_str().unwrap();
        Self::with_cookie(app, cookie.split(['=', ';']).nth(1).unwrap())
    }

    fn with_cookie(app: &TestApp, cookie: &str) -> Self {
        Self {
            address: app.url.trim_start_matches("http://").into(),
            credential: format!("cookie: leasehold_session={cookie}"),
            csrf: format!("csrf={}&", csrf_token(cookie)),
        }
    }

    pub async fn announce(&self, method: &str, path: &str, length: usize) -> Upload {
        let (reader, writer) = TcpStream::connect(&self.address).await.unwrap().into_split();
        let mut upload = Upload { reader, writer };
        let head = format!(
            "{method} {path} HTTP/1.1\r\nhost: test\r\nconnection: close\r\n{}\r\n\
             content-length: {length}\r\n\r\n",
            self.credential
        );
        upload.send(&head).await;
        upload
    }

    pub async fn call(&self, method: &str, path: &str, body: &str) -> Reply {
        self.announce(method, path, body.len()).await.end_with(body).await
    }

    /// On a busy machine, a wait for heavy work may run out. A client then tries again.
    pub async fn call_patiently(&self, method: &str, path: &str, body: &str) -> Reply {
        for _ in 0..3 {
            let reply = self.call(method, path, body).await;
            if !reply.headers.contains_key("retry-after") {
                return reply;
            }
        }
        self.call(method, path, body).await
    }

    /// Posts the same body `count` times at once.
    pub async fn flood(&self, count: usize, path: &str, body: &str) -> Vec<Reply> {
        join_all((0..count).map(|_| self.call_patiently("POST", path, body))).await
    }

    /// Sends all of a body but its last byte, in a task that ends with the answer.
    pub async fn stall(&self, path: &str, body: Arc<str>) -> tokio::task::JoinHandle<Reply> {
        let upload = self.announce("POST", path, body.len() + 1).await;
        tokio::spawn(async move { upload.end_with(&body).await })
    }
}

impl Upload {
    pub async fn send(&mut self, text: &str) {
        self.writer.write_all(text.as_bytes()).await.unwrap();
    }

    /// A server that refuses a body may close before it is sent, so this reads as it writes.
    pub async fn end_with(mut self, text: &str) -> Reply {
        let write = async {
            let _ = self.writer.write_all(text.as_bytes()).await;
            std::future::pending().await
        };
        let mut answer = Vec::new();
        tokio::select! {
            _ = self.reader.read_to_end(&mut answer) => {}
            () = write => {}
        }
        parse(&String::from_utf8_lossy(&answer))
    }
}

fn parse(answer: &str) -> Reply {
    let (head, text) = answer.split_once("\r\n\r\n").expect("the server should answer");
    let mut lines = head.lines();
    let status = lines.next().unwrap().split(' ').nth(1).unwrap().parse().unwrap();
    let mut headers = HeaderMap::new();
    for (name, value) in lines.filter_map(|line| line.split_once(": ")) {
        headers.append(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
    }
    Reply { status, headers, text: text.into() }
}

/// The server's peak of resident memory, from some moment on.
pub struct Memory {
    process: u32,
    before: u64,
}

impl Memory {
    pub fn of(app: &TestApp) -> Self {
        Self { process: app.id(), before: megabytes(app.id(), "VmRSS:") }
    }

    #[track_caller]
    pub fn assert_bounded(&self) {
        let growth = megabytes(self.process, "VmHWM:").saturating_sub(self.before);
        println!("the server grew from {} MB by {growth} MB", self.before);
        assert!(growth <= MOST_GROWTH_MB, "the server grew by {growth} MB");
    }
}

/// Only Linux tells. Elsewhere the tests check the answers alone.
fn megabytes(process: u32, field: &str) -> u64 {
    if !cfg!(target_os = "linux") {
        return 0;
    }
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let amount = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    amount.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024 / 1_000_000
}

pub async fn assert_probes_answer(app: &TestApp) {
    for probe in ["/healthz", "/readyz"] {
        assert_eq!(Sender::stranger(app).call("GET", probe, "").await.status, 200, "{probe}");
    }
}

/// JSON that takes the most memory for its length: `count` objects of one key, 8 bytes each.
pub fn tiny_objects(count: usize) -> String {
    format!("[{}0]", r#"{"a":0},"#.repeat(count))
}

pub fn stateful_set(name: &str, claims: usize) -> Value {
    let spec = json!({
        "volumeClaimTemplates": vec![json!({}); claims],
        "template": {"spec": {"containers": [{"name": "db", "image": "db"}]}},
    });
    json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name}, "spec": spec})
}
