//! One caller who asks too much of a replica. Each flood has a fixed size.

use std::time::Duration;

use futures::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, net::TcpStream};

use super::{
    calls::{Answer, People, call},
    ledger::{Ask, Ledger},
    plan::Flood,
    work::NAMESPACES,
};
use crate::support::at;

const CALLS: usize = 128;
const CALLS_AT_ONCE: usize = 64;
const UPLOADS: usize = 100;
const REQUESTS: usize = 24;
const REQUESTS_AT_ONCE: usize = 16;

pub async fn flood(flood: Flood, lasts: Duration, people: &People, ledger: &Ledger) {
    match flood {
        Flood::Calls => {
            let calls = stream::iter(0..CALLS);
            calls.for_each_concurrent(CALLS_AT_ONCE, |number| heavy_call(people, number)).await;
        }
        Flood::StalledUploads => {
            let _ends_by_its_deadline = tokio::time::timeout(lasts, stall_uploads(people)).await;
        }
        Flood::PendingRequests => {
            let requests = stream::iter(0..REQUESTS);
            requests.for_each_concurrent(REQUESTS_AT_ONCE, |_| leave_pending(people, ledger)).await;
        }
    }
}

async fn heavy_call(people: &People, number: usize) {
    let carol = &people.carol;
    if number.is_multiple_of(8) {
        let container = json!({"name": "web", "image": "example.com/web:1"});
        let pod = json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"},
            "spec": {"containers": [container]},
        });
        let path = format!("{}/preflight", at(NAMESPACES[0]));
        call(carol, Method::POST, &path, &pod.to_string().into()).await;
    } else if number % 8 == 1 {
        let log = "pods \"web\" is forbidden: exceeded quota: leasehold\n".repeat(50);
        call(carol, Method::POST, "/denials/explain", &json!({"text": log})).await;
    } else {
        call(carol, Method::GET, "/requests?limit=5", &Value::Null).await;
    }
}

/// Opens sign-in forms that never arrive whole, and keeps them open until it is dropped.
async fn stall_uploads(people: &People) {
    let address = people.url.trim_start_matches("http://");
    let start = format!(
        "POST /sign-in HTTP/1.1\r\nHost: {address}\r\nContent-Length: 1000000\r\n\
         Content-Type: application/x-www-form-urlencoded\r\n\r\n{}",
        "a=b&".repeat(4000)
    );
    let mut open = Vec::new();
    for _ in 0..UPLOADS {
        let Ok(mut socket) = TcpStream::connect(address).await else { continue };
        if socket.write_all(start.as_bytes()).await.is_ok() {
            open.push(socket);
        }
    }
    std::future::pending::<()>().await;
}

async fn leave_pending(people: &People, ledger: &Ledger) {
    let entry = ledger.open(NAMESPACES[1], Ask::Access { lasts: None });
    let answer = call(&people.carol, Method::POST, "/requests", &entry.body()).await;
    if let Answer::Done(request) = answer {
        ledger.entry(entry.number).id = request["id"].as_i64();
    }
}
