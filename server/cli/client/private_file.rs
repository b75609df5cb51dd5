//! Writes a file that holds a token.

use std::{fs, io::Write, os::unix::fs::OpenOptionsExt, path::Path};

use anyhow::{Context, Result};
use serde::Serialize;

/// Only its owner can read it, and a reader never sees a part of it.
pub fn write(file: &Path, content: &impl Serialize) -> Result<()> {
    let draft = file.with_extension(std::process::id().to_string());
    let write = || {
        fs::create_dir_all(file.parent().expect("it is in a directory"))?;
        let mut output =
            fs::File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        output.write_all(&serde_json::to_vec(content)?)?;
        fs::rename(&draft, file)
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}
