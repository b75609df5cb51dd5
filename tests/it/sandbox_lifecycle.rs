//! The sandbox starts and stops real programs, keeps their state and explains its failures.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use leasehold::sandbox::{ControlPlane, Durability, Postgres, Process, scratch_dir};
use sqlx::{Connection, PgConnection};
use url::Url;

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

#[track_caller]
fn assert_says(error: anyhow::Error, words: &str) {
    let message = format!("{error:#}");
    assert!(message.contains(words), "{words:?} is not in: {message}");
}

#[tokio::test]
async fn postgres_keeps_its_data_and_address_across_a_restart() {
    // Only its owner can enter a scratch directory, so as root this also covers the hand-over to
    // `nobody`.
    let dir = scratch_dir("restart").unwrap().join("a path with spaces");
    let postgres = Postgres::start(&dir, Durability::Throwaway).await.unwrap();
    let url = postgres.database("kept").await.unwrap();
    let mut connection = PgConnection::connect(&url).await.unwrap();
    sqlx::query("CREATE TABLE notes AS SELECT 'still here' AS note")
        .execute(&mut connection)
        .await
        .unwrap();
    drop(postgres);

    let postgres = Postgres::start(&dir, Durability::Throwaway).await.unwrap();
    assert!(postgres.database("kept").await.unwrap() == url, "the URL changed");
    let mut connection = PgConnection::connect(&url).await.unwrap();
    let note: String =
        sqlx::query_scalar("SELECT note FROM notes").fetch_one(&mut connection).await.unwrap();
    assert_eq!(note, "still here");
}

#[tokio::test]
async fn postgres_says_when_its_directory_or_port_is_taken() {
    let dir = scratch_dir("taken").unwrap();
    let mut postgres = Postgres::start(&dir, Durability::Throwaway).await.unwrap();
    assert_says(
        Postgres::start(&dir, Durability::Throwaway).await.unwrap_err(),
        "in use by another sandbox",
    );

    let port = Url::parse(&postgres.database("any").await.unwrap()).unwrap().port().unwrap();
    postgres.stop();
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
    let _other_program = TcpListener::bind(("127.0.0.1", port)).unwrap();
    assert_says(postgres.resume().await.unwrap_err(), &format!("Postgres needs port {port}"));
}

#[tokio::test]
async fn a_child_that_fails_at_start_reports_its_log() {
    let log = scratch_dir("failing").unwrap().join("log");
    let mut child =
        Process::spawn("the patient", shell("echo no such flag >&2; exit 3"), &log).unwrap();
    let message = child.wait_until(|| async { false }).await.unwrap_err().to_string();
    assert!(message.starts_with("the patient ended (exit status: 3)"), "{message}");
    assert!(message.ends_with("no such flag"), "{message}");
}

#[tokio::test]
async fn a_child_outlives_the_thread_that_started_it() {
    let dir = scratch_dir("thread").unwrap();
    let (log, go) = (dir.join("log"), dir.join("go"));
    let mut command = shell("until [ -e go ]; do sleep 0.1; done; echo alive; sleep 600");
    command.current_dir(&dir);
    let spawn = || Process::spawn("the child", command, &log);
    let mut child = std::thread::scope(|scope| scope.spawn(spawn).join()).unwrap().unwrap();
    fs::write(go, "").unwrap();
    child
        .wait_until(|| async { fs::read_to_string(&log).unwrap().contains("alive") })
        .await
        .unwrap();
}

#[tokio::test]
async fn an_unknown_kubernetes_version_is_explained() {
    let dir = scratch_dir("version").unwrap();
    let refusal = async |version| {
        ControlPlane::start(&dir, version, Durability::Throwaway).await.unwrap_err()
    };
    assert_says(refusal("latest").await, "write it as 1.34 or 1.34.3");
    assert_says(refusal("v1.9").await, "Kubernetes 1.9 is too old");
    let unknown = refusal("1.999").await;
    assert_eq!(unknown.to_string(), "Kubernetes 1.999 is not available");
    assert_says(unknown, "1.34.3");
}
