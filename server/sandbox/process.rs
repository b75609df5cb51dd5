//! Runs a child that logs to a file and never outlives this process.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::time::{sleep, timeout};

use super::{files, watchdog::Watchdog};

const START_TIMEOUT: Duration = Duration::from_secs(180);
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const STOP_TIMEOUT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(100);
const TAIL_LINES: usize = 20;

/// A child in a process group of its own, stopped with all its group on drop. It belongs to no
/// thread or runtime.
#[derive(Debug)]
pub struct Process {
    name: String,
    child: Child,
    watchdog: Option<Watchdog>,
    stop_signal: Signal,
    log: PathBuf,
    /// Where this run's output begins in the log.
    log_start: usize,
}

impl Process {
    /// Starts `command` with its output appended to `log`.
    pub fn spawn(name: &str, command: Command, log: &Path) -> Result<Process> {
        Process::spawn_stopped_by(Signal::SIGTERM, name, command, log)
    }

    pub(super) fn spawn_stopped_by(
        stop_signal: Signal,
        name: &str,
        mut command: Command,
        log: &Path,
    ) -> Result<Self> {
        let output = files::open_for_append(log)?;
        let log_start = output.metadata()?.len().try_into()?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let mut watchdog = Watchdog::spawn(stop_signal)
            .with_context(|| format!("cannot start {name}'s watchdog"))?;
        let child = watchdog.adopt(&mut command).with_context(|| {
            format!("cannot start {name} ({})", command.get_program().display())
        })?;
        Ok(Process {
            name: name.into(),
            child,
            watchdog: Some(watchdog),
            stop_signal,
            log: log.into(),
            log_start,
        })
    }

    /// Polls `ready` until it holds. Fails with the end of the log if the child exits or three
    /// minutes pass.
    pub async fn wait_until<F: Future<Output = bool>>(
        &mut self,
        mut ready: impl FnMut() -> F,
    ) -> Result<()> {
        let deadline = Instant::now() + START_TIMEOUT;
        while Instant::now() < deadline {
            if timeout(PROBE_TIMEOUT, ready()).await.unwrap_or(false) {
                return Ok(());
            }
            if let Some(status) = self.child.try_wait()? {
                return Err(self.ended(status));
            }
            sleep(POLL).await;
        }
        Err(self.failure(&format!("was not ready after {} seconds", START_TIMEOUT.as_secs())))
    }

    /// Waits for a child that is meant to end, and fails unless it succeeds.
    pub(super) async fn finish(mut self) -> Result<()> {
        loop {
            match self.child.try_wait()? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => return Err(self.ended(status)),
                None => sleep(POLL).await,
            }
        }
    }

    /// Asks the child to end, and kills it if it has not after ten seconds. Blocks until it is
    /// gone.
    pub fn stop(&mut self) {
        // The id of a child that has been reaped may be another process's by now.
        if self.is_running() {
            let _ = kill(Pid::from_raw(self.id().cast_signed()), self.stop_signal);
        }
        let deadline = Instant::now() + STOP_TIMEOUT;
        while self.is_running() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.kill();
    }

    /// Ends the child and its group at once, as a crash would.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        self.watchdog = None;
        let _ = self.child.wait();
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    fn ended(&self, status: ExitStatus) -> anyhow::Error {
        self.failure(&format!("ended ({status})"))
    }

    fn failure(&self, what_happened: &str) -> anyhow::Error {
        let log = fs::read(&self.log).unwrap_or_default();
        let output = String::from_utf8_lossy(log.get(self.log_start..).unwrap_or_default());
        let lines: Vec<_> = output.lines().collect();
        let tail = lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n");
        anyhow!("{} {what_happened}. The end of {}:\n{tail}", self.name, self.log.display())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}
