//! A server with two tenants: `noisy`, whose owner floods it, and `calm`. Each has a namespace,
//! and both are named after their tenant.

use std::{path::PathBuf, process::Command, time::Duration};

use leasehold::{
    access::secrets::csrf_token,
    sandbox::{Process, free_port},
};
use reqwest::{Client, ClientBuilder, RequestBuilder, header::SET_COOKIE};
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use crate::stage::{LEASEHOLD, Stage, run};

const PASSWORD: &str = "a password for benchmarks";

#[derive(Clone, Default)]
pub struct Person {
    pub token: String,
    /// The value of a Cookie header.
    pub cookie: String,
}

pub struct Site {
    pub url: String,
    /// Where the API server would send a review.
    pub webhook_url: String,
    pub client: Client,
    pub admin: Person,
    pub noisy: Person,
    pub calm: Person,
    launch: Launch,
    process: Process,
}

struct Launch {
    database_url: String,
    listen: String,
    webhook: String,
    log: PathBuf,
}

fn leasehold(database_url: &str) -> Command {
    let mut command = Command::new(LEASEHOLD);
    command.env("DATABASE_URL", database_url).env("LEASEHOLD_SECRET_KEY", "5e".repeat(32));
    command
}

impl Launch {
    async fn serve(&self) -> Process {
        let mut serve = leasehold(&self.database_url);
        serve.args(["serve", "--listen", &self.listen, "--webhook-listen", &self.webhook]);
        let mut process = Process::spawn("leasehold", serve, &self.log).unwrap();
        let client = client().build().unwrap();
        let ready = format!("http://{}/readyz", self.listen);
        let answers = || async { client.get(&ready).send().await.is_ok() };
        process.wait_until(answers).await.unwrap();
        process
    }
}

/// It takes any certificate, since it calls only the server that was started here.
pub fn client() -> ClientBuilder {
    Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .pool_idle_timeout(Duration::from_secs(2))
        .timeout(Duration::from_secs(60))
        .tls_danger_accept_invalid_certs(true)
}

pub async fn answer(call: RequestBuilder) -> Value {
    let reply = call.send().await.unwrap();
    let status = reply.status();
    let text = reply.text().await.unwrap();
    assert!(status.is_success(), "{status}: {text}");
    serde_json::from_str(&text).unwrap_or(text.into())
}

/// A request about a tenant's own namespace.
pub fn draft(tenant: &str, mut fields: Value) -> Value {
    fields["tenant"] = tenant.into();
    fields["namespace"] = tenant.into();
    fields["cluster"] = "main".into();
    fields["reason"] = "A benchmark".into();
    fields
}

impl Site {
    pub async fn start(stage: &Stage) -> Self {
        let database_url = stage.postgres.database("floods").await.unwrap();
        run(leasehold(&database_url).args(["bootstrap", "admin"]), PASSWORD);
        let [listen, webhook] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port().unwrap()));
        let launch = Launch { database_url, listen, webhook, log: stage.dir.join("log") };
        let process = launch.serve().await;
        let url = format!("http://{}", launch.listen);
        let client = client().build().unwrap();

        let [admin, noisy, calm] = Default::default();
        let webhook_url = String::new();
        let mut site = Self { url, webhook_url, client, admin, noisy, calm, launch, process };
        site.admin = site.sign_in("admin").await;
        let cluster = json!({"name": "main", "kubeconfig": stage.plane.account});
        site.post(&site.admin, "/clusters", cluster).await;
        site.noisy = site.add_tenant("noisy").await;
        site.calm = site.add_tenant("calm").await;
        let mut db = PgConnection::connect(&site.launch.database_url).await.unwrap();
        let id = sqlx::query_scalar("select id from clusters").fetch_one(&mut db).await;
        let id: String = id.unwrap();
        site.webhook_url = format!("https://{}/validate/{id}", site.launch.webhook);
        site
    }

    /// Leaves nothing of a flood: no call that still waits, no spent rate, and no peak of memory.
    pub async fn restart(&mut self) {
        self.process.kill();
        self.process = self.launch.serve().await;
        self.client = client().build().unwrap();
    }

    async fn add_tenant(&self, name: &str) -> Person {
        self.post(&self.admin, "/users", json!({"name": name, "password": PASSWORD})).await;
        self.post(&self.admin, "/tenants", json!({"name": name, "owners": [name]})).await;
        let owner = self.sign_in(name).await;
        let namespace = draft(name, json!({"kind": "namespace", "profile": "small"}));
        let request = self.post(&owner, "/requests", namespace).await;
        self.approve(&request).await;
        self.wait_until_applied(&request).await;
        owner
    }

    async fn sign_in(&self, name: &str) -> Person {
        let for_token = self.client.post(self.api("/tokens")).basic_auth(name, Some(PASSWORD));
        let issued = answer(for_token.json(&json!({"name": "bench"}))).await;
        let form = [("csrf", &*csrf_token("none")), ("name", name), ("password", PASSWORD)];
        let for_session = self.client.post(format!("{}/sign-in", self.url)).form(&form);
        let reply = for_session.header("cookie", "leasehold_session=none").send().await.unwrap();
        let cookie = reply.headers()[SET_COOKIE].to_str().unwrap().split(';').next().unwrap();
        Person { token: issued["token"].as_str().unwrap().into(), cookie: cookie.into() }
    }

    pub fn api(&self, path: &str) -> String {
        format!("{}/api/v1{path}", self.url)
    }

    pub async fn post(&self, by: &Person, path: &str, body: Value) -> Value {
        answer(self.client.post(self.api(path)).bearer_auth(&by.token).json(&body)).await
    }

    pub async fn approve(&self, request: &Value) {
        let path = format!("/requests/{}/approve", request["id"]);
        self.post(&self.admin, &path, json!({"digest": request["digest"]})).await;
    }

    pub async fn wait_until_applied(&self, request: &Value) {
        let url = self.api(&format!("/requests/{}", request["id"]));
        for _ in 0..600 {
            let read = answer(self.client.get(&url).bearer_auth(&self.admin.token)).await;
            if read["state"] == "applied" {
                return;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        panic!("{url} was not applied within a minute");
    }

    pub fn peak_megabytes(&self) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id()));
        let status = status.unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1.024e-3
    }
}
