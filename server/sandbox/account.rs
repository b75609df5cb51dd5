//! Runs Postgres as `nobody` when this process is root, since Postgres refuses to be.

use std::{
    fs::File,
    os::{
        fd::AsRawFd,
        unix::{fs::fchown, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail};
use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    unistd::{User, geteuid},
};

use super::Prefix;

const OPEN_FILES: &str = "/proc/self/fd";

#[derive(Clone, Copy, Debug)]
pub enum Account {
    Current,
    Nobody { uid: u32, gid: u32 },
}

impl Account {
    pub fn unprivileged() -> Result<Account> {
        if !geteuid().is_root() {
            return Ok(Account::Current);
        }
        let user = User::from_name("nobody")?
            .context("Postgres cannot run as root, and there is no user `nobody`")?;
        Ok(Account::Nobody { uid: user.uid.as_raw(), gid: user.gid.as_raw() })
    }

    /// A command that runs the program under this account.
    pub fn command(self, programs: &Prefix, name: &str) -> Result<Command> {
        let mut command = programs.command(name);
        if let Account::Nobody { uid, gid } = self {
            self.ensure_reachable(
                &programs.bin(name),
                "set LEASEHOLD_CACHE_DIR to a place outside it",
            )?;
            command.uid(uid).gid(gid);
        }
        Ok(command)
    }

    /// Gives a file or directory to this account, and returns the path by which `command` can open
    /// it.
    ///
    /// On Linux that path goes through an inherited descriptor, so the directories above need not
    /// be open to `nobody`.
    pub fn hand_over(self, path: &Path, command: &mut Command) -> Result<PathBuf> {
        let Account::Nobody { uid, gid } = self else { return Ok(path.into()) };
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        fchown(&file, Some(uid), Some(gid))
            .with_context(|| format!("cannot give {} to `nobody`", path.display()))?;
        if !Path::new(OPEN_FILES).is_dir() {
            self.ensure_reachable(path, "use a directory outside it")?;
            return Ok(path.into());
        }
        let inherited = Path::new(OPEN_FILES).join(file.as_raw_fd().to_string());
        let keep_open =
            move || fcntl(&file, FcntlArg::F_SETFD(FdFlag::empty())).map(drop).map_err(Into::into);
        // SAFETY: the closure makes one async-signal-safe call and does not allocate.
        unsafe { command.pre_exec(keep_open) };
        Ok(inherited)
    }

    fn ensure_reachable(self, path: &Path, remedy: &str) -> Result<()> {
        let parents: Vec<_> = path.ancestors().skip(1).collect();
        for dir in parents.into_iter().rev() {
            if !self.can_enter(dir)? {
                bail!(
                    "Postgres runs as `nobody` in place of root, and that user cannot enter {}: \
                     {remedy}",
                    dir.display()
                );
            }
        }
        Ok(())
    }

    /// Asks the kernel, since mode bits do not show access control lists.
    fn can_enter(self, dir: &Path) -> Result<bool> {
        let Account::Nobody { uid, gid } = self else { return Ok(true) };
        let status = Command::new("/bin/sh")
            .args(["-c", r#"test -x "$0""#])
            .arg(dir)
            .uid(uid)
            .gid(gid)
            .status();
        Ok(status.context("cannot run a program as `nobody`")?.success())
    }
}
