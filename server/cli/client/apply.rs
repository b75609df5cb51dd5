//! `leasehold apply`: reads the files, and has the server make itself as they say.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use walkdir::WalkDir;

use super::{
    output::{self, Columns},
    server::Server,
    wait::{Patience, ended},
};
use crate::{
    cli::offline::{self, Format},
    domain::{
        manifest::{self, Manifest, ManifestError, items, text},
        tenancy::declared::Declared,
    },
};

const COLUMNS: Columns = &[
    ("KIND", "/kind"),
    ("NAME", "/name"),
    ("OUTCOME", "/outcome"),
    ("REQUEST", "/request"),
    ("DETAIL", "/detail"),
];

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// A file, a directory of .yaml, .yml and .json files, or - for standard input
    #[arg(long, short, required = true, num_args = 1.., value_name = "PATH")]
    filename: Vec<PathBuf>,
    /// Say what would happen, and change nothing
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    /// For the approvers, such as the commit's subject
    #[arg(long, short = 'm')]
    reason: Option<String>,
    /// A name for these files, under which what they make is remembered
    #[arg(long, value_name = "NAME")]
    set: Option<String>,
    /// Also take away what this set has made and no longer declares
    #[arg(long, requires = "set")]
    prune: bool,
    #[command(flatten)]
    patience: Patience,
}

/// Hidden files and directories, such as `.git`, are passed over.
fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let shown = walk.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    let mut found = shown.map(|entry| Ok(entry?.into_path())).collect::<Result<Vec<_>>>()?;
    let is_manifest = |end: &std::ffi::OsStr| {
        ["yaml", "yml", "json"].iter().any(|known| end.eq_ignore_ascii_case(known))
    };
    found.retain(|file| file.is_file() && file.extension().is_some_and(is_manifest));
    Ok(found)
}

/// Each file is checked here, where an error can name it.
fn read(paths: &[PathBuf], prunes: bool) -> Result<Manifest> {
    let mut all = Manifest::default();
    for path in paths {
        let read_before = all.objects.len();
        for file in files(path)? {
            let manifest = match Manifest::read(&offline::read(&file, manifest::MOST_BYTES)?) {
                Err(ManifestError::Empty) => continue,
                read => read.and_then(|manifest| Declared::all(&manifest).map(|_| manifest)),
            };
            all.objects.extend(manifest.with_context(|| offline::name(&file))?.objects);
        }
        // A checkout that went wrong must not read as if all had been deleted.
        let is_empty = all.objects.len() == read_before;
        ensure!(
            !(prunes && is_empty),
            "{} declares nothing, so nothing is pruned",
            offline::name(path)
        );
    }
    ensure!(!all.objects.is_empty(), "the files declare nothing");
    Ok(all)
}

pub async fn run(
    server: &Server,
    Options { filename, dry_run, reason, set, prune, patience }: Options,
    format: Format,
) -> Result<ExitCode> {
    let manifest = read(&filename, prune)?.into_list().to_string();
    let mut application = json!({"manifest": manifest, "dry_run": dry_run, "reason": reason});
    // An earlier server knows neither field.
    if let Some(set) = set {
        application["set"] = set.into();
        application["prune"] = prune.into();
    }
    let rows = server.post("/apply", &application).await?;
    output::list(&rows, COLUMNS, format)?;
    if dry_run {
        offline::print_aside("This was a dry run: nothing has changed.\n")?;
    }
    let (objects, deadline) = (items(&rows["items"]), patience.deadline());
    let mut clean = objects.iter().all(|object| object["outcome"] != "refused");
    for object in objects.iter().filter(|object| {
        patience.wait && matches!(text(&object["outcome"]), "requested" | "waiting")
    }) {
        let Some(id) = object.get("request").filter(|id| !id.is_null()) else {
            clean = false;
            continue;
        };
        let request = ended(server, id, deadline).await?;
        offline::print_aside(&format!(
            "Request {id} is {}.\n",
            output::printable(text(&request["state"]))
        ))?;
        clean &= request["state"] == "applied";
    }
    Ok(offline::status(clean))
}
