//! Fills the directory that an operator has in place of its ServiceAccount's own.
//!
//! A client in a pod trusts only the `ca.crt` beside its token, and the kubelet lets nobody add to
//! that directory. So the operator gets a copy, with the proxy's authority.

use std::{
    fs,
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};

use crate::domain::operators::sidecar::ACCOUNT_DIR;

/// The kubelet renews a token minutes before it ends.
const POLL: Duration = Duration::from_secs(10);
/// The operator may run as another user.
const READABLE: u32 = 0o644;

pub fn write_authority(dir: &Path, authority: &str) -> Result<()> {
    replace_file(&dir.join("ca.crt"), authority.as_bytes(), READABLE)
}

/// The cluster's own authority stays in `ca.crt`, for whatever else the operator calls.
pub fn copy(dir: &Path, authority: &str) -> Result<()> {
    for (name, addition) in [("token", ""), ("namespace", ""), ("ca.crt", authority)] {
        let source = Path::new(ACCOUNT_DIR).join(name);
        let own = fs::read(&source).with_context(|| format!("cannot read {}", source.display()))?;
        let content = [addition.as_bytes(), &own].concat();
        let file = dir.join(name);
        if !fs::read(&file).is_ok_and(|copied| copied == content) {
            replace_file(&file, &content, READABLE)?;
        }
    }
    Ok(())
}

pub async fn keep_copying(dir: PathBuf, authority: String) {
    loop {
        tokio::time::sleep(POLL).await;
        if let Err(error) = copy(&dir, &authority) {
            tracing::error!(error = format!("{error:#}"), "the pod's token is not renewed");
        }
    }
}

/// A reader sees the old content or the new, and never a part.
pub(super) fn replace_file(file: &Path, content: &[u8], mode: u32) -> Result<()> {
    let draft = file.with_added_extension("draft");
    let write = || {
        let mut options = fs::File::options();
        options
            .write(true)
            .create(true)
            .truncate(true)
            .mode(mode)
            .open(&draft)?
            .write_all(content)?;
        fs::rename(&draft, file)
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}
