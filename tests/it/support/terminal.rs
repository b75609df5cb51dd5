//! The client commands, as one person with a home directory of their own.

use std::path::PathBuf;

use leasehold::sandbox::scratch_dir;
use serde_json::Value;
use tokio::process::Command;

use super::{
    app::PASSWORD,
    program::{LEASEHOLD, Ran, run},
};

pub struct Terminal {
    pub home: PathBuf,
    pub variables: Vec<(&'static str, String)>,
}

impl Terminal {
    pub fn new() -> Terminal {
        Terminal { home: scratch_dir("home").unwrap(), variables: Vec::new() }
    }

    pub async fn of(url: &str, name: &str) -> Terminal {
        let terminal = Terminal::new();
        terminal.feed(&format!("login {url} --user {name}"), &format!("{PASSWORD}\r\n")).await.ok();
        terminal
    }

    /// `line` is split at its spaces.
    pub async fn feed(&self, line: &str, input: &str) -> Ran {
        let mut command = Command::new(LEASEHOLD);
        command
            .env_clear()
            .env("HOME", &self.home)
            .envs(self.variables.clone())
            .current_dir(&self.home);
        run(command.args(line.split_whitespace()), input).await
    }

    pub async fn run(&self, line: &str) -> Ran {
        self.feed(line, "").await
    }

    pub async fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --output json")).await.ok()).unwrap()
    }
}
