//! What the commands that need no server share: reading a manifest, the output format, and the exit
//! status.

use std::{
    fs::{self, File},
    io::{IsTerminal, Read},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

pub use super::terminal::print_aside;
use crate::domain::{
    formats,
    manifest::{self, Manifest},
    rbac::Finding,
    values::visible,
};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "yaml")]
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Input {
    /// The manifest, or - for standard input
    pub file: PathBuf,
    /// The format of the output
    #[arg(long, short, value_enum, ignore_case = true, default_value = "text")]
    pub output: Format,
}

pub fn is_stdin(path: &Path) -> bool {
    path == "-"
}

/// How errors name the file.
pub fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

pub fn read_manifest(path: &Path) -> Result<Manifest> {
    Manifest::read(&read(path, manifest::MOST_BYTES)?).with_context(|| name(path))
}

/// Refuses `-` for two of a command's files.
pub fn at_most_one_piped<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let piped = paths.into_iter().filter(|path| is_stdin(path)).count();
    ensure!(piped <= 1, "only one of the two files can be standard input");
    Ok(())
}

pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    Ok(if is_stdin(path) {
        ensure!(
            !std::io::stdin().is_terminal(),
            "standard input is a terminal: pipe the input in, or name a file"
        );
        Box::new(std::io::stdin().lock())
    } else {
        ensure!(
            !path.is_dir(),
            "{} is a directory: name one file, or pipe in `helm template` or `kubectl kustomize`",
            name(path)
        );
        Box::new(File::open(path).with_context(|| format!("cannot read {}", name(path)))?)
    })
}

/// Stops one byte past `limit`, which is enough to refuse the file.
pub fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {}", name(path)))?;
    Ok(bytes)
}

/// Refuses a directory that holds anything.
pub fn make_empty(dir: &Path) -> Result<()> {
    let shown = dir.display();
    fs::create_dir_all(dir).with_context(|| format!("cannot make {shown}"))?;
    ensure!(
        fs::read_dir(dir)?.next().is_none(),
        "{shown} is not empty: files that are left there would look current"
    );
    Ok(())
}

pub fn save(file: &Path, text: &str) -> Result<()> {
    let written =
        file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, text));
    written.with_context(|| format!("cannot write {}", file.display()))
}

pub fn json(value: &impl Serialize) -> Result<String> {
    Ok(formats::json::pretty(value)? + "\n")
}

/// Writes a manifest to standard output, as YAML or as a JSON `List`.
pub fn print_manifest(manifest: Manifest, format: Format) -> Result<()> {
    super::print(&match format {
        Format::Text => manifest.to_yaml(),
        Format::Json => json(&manifest.into_list())?,
    })
}

pub fn status(clean: bool) -> ExitCode {
    if clean { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// A report for people.
#[derive(Default)]
pub struct Text(pub String);

impl Text {
    /// A name in it cannot start a line of its own.
    pub fn line(&mut self, indent: usize, line: impl AsRef<str>) {
        self.0.extend(std::iter::repeat_n("  ", indent));
        self.0.push_str(&visible::line(line.as_ref()));
        self.0.push('\n');
    }

    pub fn heading(&mut self, heading: impl AsRef<str>) {
        if !self.0.is_empty() {
            self.0.push('\n');
        }
        self.line(0, heading);
    }

    pub fn findings(&mut self, findings: &[Finding]) {
        self.heading(if findings.is_empty() {
            "No findings.".into()
        } else {
            format!("Findings ({})", findings.len())
        });
        for Finding { severity, code, message } in findings {
            self.line(1, format!("[{severity}] {code}: {message}"));
        }
    }
}
