//! The list of a scope proxy's namespaces, and the file that it is read from.

use std::{
    collections::BTreeSet,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use tokio::{sync::watch, time::sleep};

use crate::{
    domain::{operators::sidecar::MOST_NAMESPACES, values::names::NamespaceName},
    gateway::join::Namespaces,
};

const POLL: Duration = Duration::from_millis(250);
const LONGEST_FILE: u64 = 1 << 20;

pub fn checked(names: BTreeSet<NamespaceName>) -> Result<Namespaces> {
    let count = names.len();
    ensure!(
        count <= MOST_NAMESPACES,
        "a scope has at most {MOST_NAMESPACES} namespaces, and this has {count}"
    );
    Ok(names.into_iter().collect())
}

pub fn read(file: &Path) -> Result<Namespaces> {
    parse(&bytes_of(file)?).with_context(|| file.display().to_string())
}

fn bytes_of(file: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(file).and_then(|it| it.take(LONGEST_FILE + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", file.display()))?;
    Ok(bytes)
}

/// A name on each line. Empty lines and what follows a `#` are passed over.
fn parse(bytes: &[u8]) -> Result<Namespaces> {
    ensure!(bytes.len() as u64 <= LONGEST_FILE, "the file is larger than 1 MiB");
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let mut names = BTreeSet::new();
    for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
        let name = line.split('#').next().unwrap_or_default().trim();
        if !name.is_empty() {
            names.insert(name.parse().map_err(|why| anyhow!("line {}: {why}", index + 1))?);
        }
    }
    checked(names)
}

/// Publishes each new content of the file. An operator takes a shorter list for deletions, so the
/// file must be the same twice in a row, and one with a fault changes nothing.
pub async fn follow(file: PathBuf, namespaces: watch::Sender<Namespaces>) {
    let mut before = None;
    let mut taken = None;
    loop {
        sleep(POLL).await;
        let now = bytes_of(&file).map_err(|error| format!("{error:#}"));
        let is_steady = before.replace(now.clone()).as_ref() == Some(&now);
        if !is_steady || taken.replace(now.clone()).as_ref() == Some(&now) {
            continue;
        }
        match now.map_err(anyhow::Error::msg).and_then(|bytes| parse(&bytes)) {
            Ok(names) if names == *namespaces.borrow() => {}
            Ok(names) => {
                tracing::info!(count = names.len(), "the list of namespaces has changed");
                namespaces.send_replace(names);
            }
            Err(error) => {
                tracing::error!(%error, "the list of namespaces is refused, and the last one stays")
            }
        }
    }
}
