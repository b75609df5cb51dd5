//! Decides where programs, the demo's state and scratch directories live.

use std::{
    fs::{self, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use nix::{
    errno::Errno,
    sys::signal::kill,
    unistd::{Pid, geteuid},
};

use super::files;

/// Where the demo keeps its state unless told otherwise.
pub fn default_dir() -> Result<PathBuf> {
    let data = dirs::data_local_dir()
        .context("this user has no home directory: name a directory for the demo")?;
    Ok(data.join("leasehold").join("demo"))
}

/// A fresh directory for one test run. Those of processes that have ended are removed.
pub fn scratch_dir(name: &str) -> Result<PathBuf> {
    ensure!(!name.contains('/'), "{name:?} cannot name a scratch directory: it has a slash");
    let parent = std::env::temp_dir().join(format!("leasehold-scratch-{}", geteuid()));
    files::create_private_dir(&parent)?;
    ensure_ours(&parent)?;
    for entry in fs::read_dir(&parent)?.flatten() {
        if entry.file_name().to_str().is_some_and(is_abandoned) {
            // Another process may be removing it too.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    files::create_private_dir(&parent.join(format!(
        "{}-{name}-{:08x}",
        std::process::id(),
        rand::random::<u32>()
    )))
}

fn is_abandoned(scratch_name: &str) -> bool {
    let owner = scratch_name.split_once('-').and_then(|(pid, _)| pid.parse().ok());
    owner.is_some_and(|pid| kill(Pid::from_raw(pid), None) == Err(Errno::ESRCH))
}

/// The real path of the program cache, created if missing.
pub fn cache_dir() -> Result<PathBuf> {
    let dir = match std::env::var_os("LEASEHOLD_CACHE_DIR").filter(|dir| !dir.is_empty()) {
        Some(dir) => std::path::absolute(dir)?,
        // Postgres then runs as `nobody`, who cannot enter root's home.
        None if geteuid().is_root() => PathBuf::from("/var/cache/leasehold"),
        None => dirs::cache_dir()
            .context("this user has no home directory: set LEASEHOLD_CACHE_DIR")?
            .join("leasehold"),
    };
    let usable = || {
        create_public_dir(&dir)?;
        let real = dir.canonicalize()?;
        ensure_ours(&real)?;
        anyhow::Ok(real)
    };
    usable().with_context(|| {
        format!("cannot keep programs in {} (LEASEHOLD_CACHE_DIR moves them)", dir.display())
    })
}

/// Creates what is missing of `dir`, readable by all whatever the umask.
pub fn create_public_dir(dir: &Path) -> io::Result<()> {
    let missing: Vec<_> = dir.ancestors().take_while(|ancestor| !ancestor.exists()).collect();
    for dir in missing.into_iter().rev() {
        match fs::create_dir(dir) {
            Ok(()) => fs::set_permissions(dir, Permissions::from_mode(0o755))?,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Whoever else can write to a directory chooses what we run or remove in it.
fn ensure_ours(dir: &Path) -> Result<()> {
    let metadata = fs::symlink_metadata(dir)?;
    ensure!(metadata.is_dir(), "{} is not a directory", dir.display());
    ensure!(
        metadata.uid() == geteuid().as_raw(),
        "{} belongs to another user, so it is not trusted",
        dir.display()
    );
    ensure!(
        metadata.mode() & 0o002 == 0,
        "every user can write to {}, so it is not trusted",
        dir.display()
    );
    Ok(())
}
