//! `leasehold serve` as a process of its own, with a database of its own.

use std::{path::PathBuf, process::Command};

use leasehold::sandbox::{Durability, Postgres, Process, free_port, scratch_dir};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::sync::OnceCell;

use super::{
    Api, Browser, Cluster, NEW,
    api::http,
    cluster::Policies,
    eventually,
    program::{leasehold, under_test},
    relay::Relay,
    unique,
};

/// Everyone's.
pub const PASSWORD: &str = "correct horse battery";
pub const SECRET_KEY: &str = "5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e";

pub struct TestApp {
    pub url: String,
    pub database_url: String,
    pub admin: Api,
    settings: Vec<(String, String)>,
    log: PathBuf,
    server: Option<Process>,
    /// Removed from the shared cluster when this server is dropped.
    policies: Option<Policies>,
}

/// The cluster `main` and two tenants. alice owns `search`, where carol is a member; bob owns
/// `payments`.
pub struct Site {
    pub app: TestApp,
    pub alice: Api,
    pub bob: Api,
    pub carol: Api,
}

pub async fn shared_postgres() -> &'static Postgres {
    static POSTGRES: OnceCell<Postgres> = OnceCell::const_new();
    let start = async || {
        let dir = scratch_dir("postgres").unwrap();
        let postgres = Postgres::start(&dir, Durability::Throwaway).await.unwrap();
        // It would visit each finished test's database once a minute.
        administer(&postgres, "alter system set autovacuum = off".into()).await;
        administer(&postgres, "select pg_reload_conf()".into()).await;
        postgres
    };
    POSTGRES.get_or_init(start).await
}

async fn administer(postgres: &Postgres, sql: String) {
    let url = postgres.database("postgres").await.unwrap();
    let mut db = PgConnection::connect(&url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut db).await.unwrap();
}

/// Makes a migrated database with the account `admin`, and returns its URL.
async fn bootstrap(postgres: &Postgres, name: &str) -> String {
    let url = postgres.database(name).await.unwrap();
    leasehold(&["bootstrap", "admin", "--database-url", &url], &format!("{PASSWORD}\n")).await.ok();
    url
}

/// The same on the shared Postgres, where a copy is quicker than the migrations.
pub async fn bootstrapped_database() -> String {
    static TEMPLATE: OnceCell<String> = OnceCell::const_new();
    let postgres = shared_postgres().await;
    let template_url = TEMPLATE.get_or_init(|| bootstrap(postgres, "bootstrapped")).await;
    let name = unique("test");
    administer(postgres, format!(r#"create database "{name}" template bootstrapped"#)).await;
    template_url.replace("bootstrapped", &name)
}

impl TestApp {
    /// With the account `admin` and nothing else.
    pub async fn start() -> TestApp {
        TestApp::start_with(free_port().unwrap(), &[]).await
    }

    /// `settings` are environment variables.
    pub async fn start_with(port: u16, settings: &[(&str, &str)]) -> TestApp {
        TestApp::serve(bootstrapped_database().await, port, settings).await.signed_in().await
    }

    /// Its connections to Postgres go through the relay. The test's own, and a replica's, do not.
    pub async fn behind_a_relay() -> (TestApp, Relay) {
        let direct = bootstrapped_database().await;
        let relay = Relay::to_database(&direct).await;
        let settings = [("DATABASE_URL", relay.account.as_str())];
        let app = TestApp::serve(direct, free_port().unwrap(), &settings).await;
        (app.signed_in().await, relay)
    }

    pub async fn start_on(postgres: &Postgres, port: u16, settings: &[(&str, &str)]) -> TestApp {
        let database_url = bootstrap(postgres, &unique("test")).await;
        TestApp::serve(database_url, port, settings).await.signed_in().await
    }

    /// On a database as it is. Its `admin` has no token yet.
    pub async fn serve(database_url: String, port: u16, settings: &[(&str, &str)]) -> TestApp {
        let listen = format!("127.0.0.1:{port}");
        let url = format!("http://{listen}");
        let mut app = TestApp {
            admin: Api::new(&url, ""),
            url,
            database_url: database_url.clone(),
            settings: Vec::new(),
            log: scratch_dir("server").unwrap().join("log"),
            server: None,
            policies: None,
        };
        app.set("DATABASE_URL", &database_url);
        app.set("LEASEHOLD_SECRET_KEY", SECRET_KEY);
        app.set("LEASEHOLD_LISTEN", &listen);
        for (variable, value) in settings {
            app.set(variable, value);
        }
        app.resume().await;
        app
    }

    async fn signed_in(mut self) -> TestApp {
        self.admin = Api::sign_in(&self.url, "admin", PASSWORD).await;
        self
    }

    /// Another server on the same database.
    pub async fn replica(&self) -> TestApp {
        let own = ["DATABASE_URL", "LEASEHOLD_LISTEN"];
        let settings = self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let shared: Vec<_> = settings.filter(|(name, _)| !own.contains(name)).collect();
        let port = free_port().unwrap();
        let mut replica = TestApp::serve(self.database_url.clone(), port, &shared).await;
        replica.admin = Api::new(&replica.url, &self.admin.token);
        replica
    }

    /// Takes effect at the next start.
    pub fn set(&mut self, variable: &str, value: &str) {
        self.settings.retain(|(name, _)| name != variable);
        self.settings.push((variable.into(), value.into()));
    }

    /// Ends the server as a crash would.
    pub fn kill(&mut self) {
        self.server.take().expect("it runs").kill();
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id().cast_signed()), signal).unwrap();
    }

    /// The server's process id.
    pub fn id(&self) -> u32 {
        self.server.as_ref().expect("it runs").id()
    }

    /// Waits until the log has these words.
    pub async fn logs(&self, words: &str) {
        eventually(&format!("the log says {words:?}"), async || {
            self.log().contains(words).then_some(()).ok_or(self.log())
        })
        .await;
    }

    pub async fn resume(&mut self) {
        let mut command = Command::new(under_test());
        command.arg("serve").env_clear().envs(self.settings.iter().cloned());
        let mut server = Process::spawn("leasehold", command, &self.log).unwrap();
        let (client, ready) = (http().build().unwrap(), format!("{}/readyz", self.url));
        let answers = || async {
            client.get(&ready).send().await.is_ok_and(|reply| reply.status().is_success())
        };
        server.wait_until(answers).await.unwrap();
        self.server = Some(server);
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// Creates a local account. `fields` are such as `{"admin": true}`.
    pub async fn user(&self, name: &str, mut fields: Value) -> Api {
        (fields["name"], fields["password"]) = (name.into(), PASSWORD.into());
        self.admin.post("/users", fields).await.ok();
        Api::sign_in(&self.url, name, PASSWORD).await
    }

    pub async fn with_tenants(self, cluster: &Cluster) -> Site {
        self.with_tenants_through(&cluster.account).await
    }

    pub async fn with_tenants_through(self, kubeconfig: &str) -> Site {
        self.admin.post("/clusters", json!({"name": "main", "kubeconfig": kubeconfig})).await.ok();
        let none = || json!({});
        let (alice, bob, carol) = tokio::join!(
            self.user("alice", none()),
            self.user("bob", none()),
            self.user("carol", none())
        );
        let budget = json!({"requests.cpu": "8", "requests.memory": "16Gi", "namespaces": "5"});
        let search =
            json!({"name": "search", "owners": ["alice"], "members": ["carol"], "budget": budget});
        self.admin.post("/tenants", search).await.ok();
        self.admin
            .post("/tenants", json!({"name": "payments", "owners": ["bob"], "budget": budget}))
            .await
            .ok();
        Site { app: self, alice, bob, carol }
    }

    pub async fn remove_policies_on_drop(&mut self, cluster: &'static Cluster, version: &str) {
        if version == NEW {
            let id = sqlx::query_scalar("select id from clusters");
            let id = id.fetch_one(&mut self.database().await).await.unwrap();
            self.policies = Some(Policies { cluster, id });
        }
    }

    /// Approves a request as `admin`, and waits until it is applied.
    pub async fn grant(&self, request: &Value) -> Value {
        self.admin.approve(request).await.ok();
        self.admin.wait_for(request, "applied").await
    }

    /// Takes the place of whoever was signed in.
    pub async fn sign_in(&self, browser: &Browser, name: &str) {
        browser.sign_in(&self.url, name, PASSWORD).await;
    }
}

impl Relay {
    pub async fn to(cluster: &Cluster) -> Relay {
        Relay::to_api_server(&cluster.account).await
    }
}

impl Drop for TestApp {
    fn drop(&mut self) {
        if let Some(server) = &mut self.server {
            server.kill();
        }
        if let Some(policies) = &self.policies {
            policies.remove();
        }
        if std::thread::panicking() {
            eprintln!("The server's log:\n{}", self.log());
        }
    }
}

impl Site {
    /// On the shared control plane of the newest version.
    pub async fn start() -> (Site, &'static Cluster) {
        Site::on(NEW).await
    }

    pub async fn on(version: &str) -> (Site, &'static Cluster) {
        let (app, cluster) = tokio::join!(TestApp::start(), Cluster::shared(version));
        let mut site = app.with_tenants(cluster).await;
        site.app.remove_policies_on_drop(cluster, version).await;
        (site, cluster)
    }

    /// A small namespace of `search`, applied. Returns its name.
    pub async fn namespace(&self, stem: &str) -> String {
        let name = unique(stem);
        self.app
            .grant(&self.alice.ask("namespace", &name, json!({"profile": "small"})).await.ok())
            .await;
        name
    }
}
