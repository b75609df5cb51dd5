//! `leasehold crd`: finds or repairs what in a manifest's CRDs hurts one Kubernetes version.

use std::{collections::BTreeMap, process::ExitCode};

use anyhow::{Context, Result};
use serde_json::json;

use super::offline::{self, Format, Input, Text};
use crate::domain::crds::{self, Descriptions, Fault, Fixed, Hurts, Version};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the faults
    Check(Target),
    /// Write the repaired manifest to standard output, and what was repaired to standard error
    Fix {
        #[command(flatten)]
        target: Target,
        /// Drop the descriptions of a CRD that is too large for client-side apply
        #[arg(long)]
        drop_descriptions: bool,
    },
}

#[derive(clap::Args)]
pub struct Target {
    #[command(flatten)]
    input: Input,
    /// The cluster's version, such as 1.18.8; 1.18 stands for every patch
    #[arg(long, value_name = "VERSION")]
    kubernetes: Version,
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Check(target) => check(target),
        Command::Fix { target, drop_descriptions: true } => {
            fix(target, Descriptions::DropIfTooLarge)
        }
        Command::Fix { target, .. } => fix(target, Descriptions::Keep),
    }
}

fn check(Target { input, kubernetes }: Target) -> Result<ExitCode> {
    let manifest = offline::read_manifest(&input.file)?;
    let faults = crds::check(&manifest, kubernetes).with_context(|| offline::name(&input.file))?;
    let count = crds::count(&manifest);
    super::print(&match input.output {
        Format::Json => offline::json(&json!({"findings": faults, "crds": count}))?,
        Format::Text => in_words(&[("Findings", &faults)], count, kubernetes),
    })?;
    Ok(offline::status(faults.is_empty()))
}

fn fix(Target { input, kubernetes }: Target, descriptions: Descriptions) -> Result<ExitCode> {
    let fixed = crds::fix(offline::read_manifest(&input.file)?, kubernetes, descriptions);
    let Fixed { manifest, repaired, remaining } =
        fixed.with_context(|| offline::name(&input.file))?;
    let count = crds::count(&manifest);
    offline::print_manifest(manifest, input.output)?;
    offline::print_aside(&match input.output {
        Format::Json => {
            offline::json(&json!({"findings": remaining, "repaired": repaired, "crds": count}))?
        }
        Format::Text => {
            in_words(&[("Repaired", &repaired), ("Not repaired", &remaining)], count, kubernetes)
        }
    })?;
    Ok(offline::status(remaining.is_empty()))
}

fn in_words(sections: &[(&str, &[Fault])], count: usize, version: Version) -> String {
    let mut text = Text::default();
    text.heading(match count {
        0 => "The file holds no CRDs. For a chart, pass --include-crds to helm template.".into(),
        _ => format!("CRDs checked for Kubernetes {version}: {count}"),
    });
    if sections.iter().all(|(_, faults)| faults.is_empty()) {
        text.heading("No findings.");
    }
    for (title, faults) in sections.iter().filter(|(_, faults)| !faults.is_empty()) {
        text.heading(format!("{title} ({})", faults.len()));
        let mut alike: BTreeMap<_, Vec<&Fault>> = BTreeMap::new();
        for fault in *faults {
            let action = fault.repair.map(|repair| repair.action);
            alike
                .entry((fault.severity, &fault.crd, &fault.message, action))
                .or_default()
                .push(fault);
        }
        alike.values().for_each(|faults| describe(&mut text, faults));
    }
    text.0
}

/// `faults` differ only in their paths.
fn describe(text: &mut Text, faults: &[&Fault]) {
    let Fault { severity, code, crd, message, hurts, versions, repair, .. } = faults[0];
    let whom = match hurts {
        Hurts::Everyone => "everyone on the cluster",
        Hurts::Installer => "whoever installs it",
        Hurts::Users => "whoever uses its objects",
    };
    text.line(1, format!("[{severity}] {code} in {crd}: {message}"));
    text.line(2, format!("Hurts {whom}. Versions: {versions}."));
    text.line(
        2,
        match repair {
            Some(repair) if repair.changes_stored_data => {
                format!("Repair: {}. It changes what is stored.", repair.action)
            }
            Some(repair) => format!("Repair: {}. Stored data stays the same.", repair.action),
            None => "No automatic repair.".into(),
        },
    );
    faults.iter().for_each(|fault| text.line(2, format!("at {}", fault.path)));
}
