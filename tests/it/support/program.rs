//! Runs a program to its end.

use std::{
    ffi::{OsStr, OsString},
    process::Stdio,
};

use tokio::{io::AsyncWriteExt, process::Command};

#[derive(Debug)]
#[must_use]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// The output of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn refused(self, reason: &str) {
        assert_ne!(self.status, Some(0), "{self:?}");
        super::assert_has(self.stderr, reason);
    }
}

pub const LEASEHOLD: &str = env!("CARGO_BIN_EXE_leasehold");

/// The program under test: this build, unless `LEASEHOLD_PROGRAM` names another, such as a release.
pub fn under_test() -> OsString {
    std::env::var_os("LEASEHOLD_PROGRAM").unwrap_or_else(|| LEASEHOLD.into())
}

/// Runs `leasehold` with `input` as its standard input.
pub async fn leasehold(arguments: &[impl AsRef<OsStr>], input: &str) -> Ran {
    run(Command::new(under_test()).env_clear().args(arguments), input).await
}

pub async fn run(command: &mut Command, input: &str) -> Ran {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    // A program that refuses its input may stop reading it.
    let feed = async move { drop(stdin.write_all(input.as_bytes()).await) };
    let output = tokio::join!(child.wait_with_output(), feed).0.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}
