//! Ends a process group when this process ends, however that happens.
//!
//! A shell leads the group and reads a pipe whose other end only this process holds. The kernel's
//! parent-death signal would not do: it follows the spawning thread, misses grandchildren and
//! exists only on Linux.

use std::{
    io::{self, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};

/// Once the pipe closes: signal the group, give the child three seconds, then kill whatever is
/// left.
const SCRIPT: &str = r#"
trap '' HUP INT TERM
read -r child
read -r never
kill -s "$1" 0
tries=0
while [ "$tries" -lt 30 ] && kill -0 "$child"; do sleep 0.1; tries=$((tries + 1)); done
kill -s KILL 0
"#;

/// Kills its whole group when dropped.
#[derive(Debug)]
pub struct Watchdog {
    shell: Child,
}

impl Watchdog {
    pub fn spawn(stop_signal: Signal) -> io::Result<Watchdog> {
        let shell = Command::new("/bin/sh")
            .args([
                "-c",
                SCRIPT,
                "leasehold-watchdog",
                stop_signal.as_str().trim_start_matches("SIG"),
            ])
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Watchdog { shell })
    }

    /// Starts the group's one child. It joins before it runs, so it is never unwatched.
    pub fn adopt(&mut self, command: &mut Command) -> io::Result<Child> {
        let child = command.process_group(self.group().as_raw()).spawn()?;
        if let Some(pipe) = &mut self.shell.stdin {
            // Without the id, the shell only skips the wait.
            let _ = writeln!(pipe, "{}", child.id());
        }
        Ok(child)
    }

    /// No other group can take this id, since the shell is reaped only on drop.
    fn group(&self) -> Pid {
        Pid::from_raw(self.shell.id().cast_signed())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = killpg(self.group(), Signal::SIGKILL);
        let _ = self.shell.wait();
    }
}
