//! Runs a Postgres server whose data, port and password last between runs.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, PgConnection,
    postgres::{PgConnectOptions, PgSslMode},
};

use super::{
    Durability, Prefix, Process,
    account::Account,
    files::{self, StateDir},
    free_port, install, ports,
};

const DEFAULT_MAJOR: u32 = 17;
const FIRST_WITH_SCRAM_ITERATIONS: u32 = 16;
const USER: &str = "postgres";
const DATA: &str = "pgdata";
const LOG: &str = "postgres.log";
const PASSWORD: &str = "postgres.password";
const RECORD: &str = "postgres.json";

#[derive(Serialize, Deserialize)]
struct Record {
    major: u32,
    port: u16,
}

/// A Postgres server on loopback, stopped on drop.
#[derive(Debug)]
pub struct Postgres {
    // Declared first, so that it stops before the directory is released.
    server: Option<Process>,
    dir: StateDir,
    programs: Prefix,
    account: Account,
    port: u16,
    password: SecretString,
    durability: Durability,
}

impl Postgres {
    pub async fn start(dir: &Path, durability: Durability) -> Result<Postgres> {
        Postgres::start_version(dir, DEFAULT_MAJOR, durability).await
    }

    pub async fn start_version(dir: &Path, major: u32, durability: Durability) -> Result<Postgres> {
        let state = StateDir::claim(dir, "postgres").await?;
        let record = match files::recall(&state.join(RECORD))? {
            Some(record) => record,
            None => Record { major, port: free_port()? },
        };
        ensure!(
            record.major == major,
            "{} was made with Postgres {}, not {major}: use that version, or another directory",
            dir.display(),
            record.major
        );
        let programs = install(&[&format!("postgresql={major}")]).await?;
        files::remember(&state.join(RECORD), &record)?;
        let password = files::read_or_create(&state.join(PASSWORD), || {
            Ok(hex::encode(rand::random::<[u8; 24]>()))
        })?;
        let mut postgres = Postgres {
            server: None,
            dir: state,
            programs,
            account: Account::unprivileged()?,
            port: record.port,
            password: password.into(),
            durability,
        };
        if !postgres.dir.join(DATA).exists() {
            postgres.initialize(major).await?;
        }
        postgres.resume().await?;
        Ok(postgres)
    }

    /// Creates the database if it is missing, and returns its URL, which holds the password.
    pub async fn database(&self, name: &str) -> Result<String> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        ensure!(
            is_plain && (1..=63).contains(&name.len()),
            "{name:?} cannot name a database: use 1 to 63 letters, digits, `_` and `-`"
        );
        let mut connection = self.connect().await.context("cannot connect to Postgres")?;
        let create = AssertSqlSafe(format!(
            r#"CREATE DATABASE "{name}" TEMPLATE template0 ENCODING 'UTF8'"#
        ));
        match sqlx::query(create).execute(&mut connection).await {
            // The first code means that it existed; the second, that a concurrent call has just
            // made it.
            Err(sqlx::Error::Database(error))
                if matches!(error.code().as_deref(), Some("42P04" | "23505")) => {}
            Err(error) => {
                return Err(error).with_context(|| format!("cannot create the database {name}"));
            }
            Ok(_) => {}
        }
        connection.close().await?;
        Ok(format!(
            "postgres://{USER}:{}@127.0.0.1:{}/{name}",
            self.password.expose_secret(),
            self.port
        ))
    }

    /// Shuts the server down cleanly, cutting off its clients.
    pub fn stop(&mut self) {
        self.server = None;
    }

    /// Starts a stopped server again, at the same address.
    pub async fn resume(&mut self) -> Result<()> {
        if self.server.is_some() {
            return Ok(());
        }
        ports::reclaim(self.port, "Postgres", &self.dir.join(RECORD)).await?;
        let mut command = self.account.command(&self.programs, "postgres")?;
        let data = self.account.hand_over(&self.dir.join(DATA), &mut command)?;
        command.arg("-D").arg(data).arg(format!("--port={}", self.port));
        // No Unix socket: its path could be at most about 100 bytes long.
        command.args(["--listen_addresses=127.0.0.1", "--unix_socket_directories="]);
        command.args(["--max_connections=300", "--timezone=UTC"]);
        if self.durability == Durability::Throwaway {
            command.args(["--fsync=off", "--full_page_writes=off"]);
        }
        // On SIGTERM, Postgres would wait for every client to leave.
        let mut server =
            Process::spawn_stopped_by(Signal::SIGINT, "Postgres", command, &self.dir.join(LOG))?;
        server.wait_until(|| self.answers()).await?;
        self.server = Some(server);
        Ok(())
    }

    /// The id of its first process, which starts all the others. None while it is stopped.
    pub fn process_id(&self) -> Option<u32> {
        self.server.as_ref().map(Process::id)
    }

    /// A program of the server's version, such as `psql` or `pg_dump`.
    pub fn bin(&self, name: &str) -> PathBuf {
        self.programs.bin(name)
    }

    /// Works in a draft directory, so that an interrupted run leaves nothing that passes for data.
    async fn initialize(&self, major: u32) -> Result<()> {
        let draft = self.dir.join(DATA).with_extension("new");
        files::remove_dir(&draft)?;
        files::create_private_dir(&draft)?;
        let mut command = self.account.command(&self.programs, "initdb")?;
        let data = self.account.hand_over(&draft, &mut command)?;
        let password = self.account.hand_over(&self.dir.join(PASSWORD), &mut command)?;
        command.arg("--pgdata").arg(data).arg("--pwfile").arg(password);
        command.args(["--username", USER, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]);
        if self.durability == Durability::Throwaway {
            command.arg("--no-sync");
        }
        // Rounds of hashing protect a password that can be guessed, which this one cannot. In a
        // debug build they are most of the cost of a connection.
        if major >= FIRST_WITH_SCRAM_ITERATIONS {
            command.args(["--set", "scram_iterations=1"]);
        }
        Process::spawn("initdb", command, &self.dir.join(LOG))?.finish().await?;
        Ok(fs::rename(draft, self.dir.join(DATA))?)
    }

    async fn answers(&self) -> bool {
        match self.connect().await {
            Ok(connection) => connection.close().await.is_ok(),
            Err(_) => false,
        }
    }

    async fn connect(&self) -> sqlx::Result<PgConnection> {
        let options = PgConnectOptions::new_without_pgpass()
            .host("127.0.0.1")
            .port(self.port)
            .ssl_mode(PgSslMode::Disable)
            .username(USER)
            .password(self.password.expose_secret())
            .database("postgres")
            .disable_statement_logging();
        options.connect().await
    }
}
