//! Keeps a cache of installed programs, with one prefix for each set of specs.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use nix::unistd::geteuid;
use sha2::{Digest, Sha256};

use super::{channel, files, places};

/// Written last. Programs have their prefix's path built in, so a prefix cannot be made elsewhere
/// and moved into place.
const COMPLETE: &str = ".leasehold-complete";

/// A directory of installed programs.
#[derive(Clone, Debug)]
pub struct Prefix {
    path: PathBuf,
}

impl Prefix {
    pub fn bin(&self, name: &str) -> PathBuf {
        self.path.join("bin").join(name)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A command that the caller's `PG*`, `ETCD_*` and proxy variables cannot steer.
    pub(super) fn command(&self, name: &str) -> Command {
        let mut command = Command::new(self.bin(name));
        command.env_clear().env("PATH", "/usr/bin:/bin").current_dir("/");
        command
    }

    fn is_complete(&self) -> bool {
        self.path.join(COMPLETE).exists()
    }
}

/// Installs conda specs such as `postgresql=17` from conda-forge, once. Later calls need no
/// network.
pub async fn install(specs: &[&str]) -> Result<Prefix> {
    let specs: Vec<String> = specs.iter().map(ToString::to_string).collect();
    let cache = places::cache_dir()?;
    let prefix = Prefix { path: cache.join("programs").join(prefix_name(&specs)) };
    if prefix.is_complete() {
        return Ok(prefix);
    }
    // On a thread of its own, the work keeps its lock if the caller is cancelled, and holds up no
    // runtime's shutdown.
    let (sender, outcome) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().name("install".into()).spawn(move || {
        let filled = fill(&cache, &prefix, &specs)
            .with_context(|| format!("cannot install {}", specs.join(", ")));
        let _ = sender.send(filled.map(|()| prefix));
    })?;
    outcome.await.context("the installer crashed")?
}

fn prefix_name(specs: &[String]) -> String {
    let first = specs.first().map_or("", String::as_str);
    let label: String =
        first.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(32).collect();
    let digest = Sha256::digest(format!("{} {}", std::env::consts::ARCH, specs.join("\n")));
    format!("{label}-{}", hex::encode(&digest[..6]))
}

fn fill(cache: &Path, prefix: &Prefix, specs: &[String]) -> Result<()> {
    let lock = files::open_for_append(&cache.join("install.lock"))?;
    lock.lock().context("cannot lock the cache")?;
    if prefix.is_complete() {
        return Ok(());
    }
    // Nothing that an interrupted install left is reused.
    let downloads = cache.join("downloads");
    files::remove_dir(&downloads)?;
    files::remove_dir(&prefix.path)?;

    crate::install_crypto();
    let runtime = tokio::runtime::Runtime::new()?;
    let records = runtime.block_on(channel::resolve(specs, &cache.join("index")))?;
    places::create_public_dir(&prefix.path)?;
    runtime.block_on(channel::fetch(records, &downloads, &prefix.path))?;
    if geteuid().is_root() {
        make_readable(&prefix.path)?;
    }
    files::remove_dir(&downloads)?;
    files::write_private(&prefix.path.join(COMPLETE), &specs.join("\n"))
}

/// Undoes a strict umask, which would keep `nobody` from running Postgres.
fn make_readable(path: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(path)?;
    if metadata.is_symlink() {
        return Ok(());
    }
    let mode = if metadata.mode() & 0o100 == 0 { 0o644 } else { 0o755 };
    fs::set_permissions(path, Permissions::from_mode(mode))?;
    if metadata.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| make_readable(&entry?.path()))?;
    }
    Ok(())
}
