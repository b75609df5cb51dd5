//! `leasehold preflight`: runs admission on a manifest, offline.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, bail, ensure};

use super::offline::{self, Format, Input, Text};
use crate::domain::{
    admission::{
        Identity,
        preflight::{self, Checked, Report, StepOutcome, World},
    },
    crds::Version,
    quota::resources,
    values::names::NamespaceName,
};

const POD_SECURITY_SINCE: u32 = 23;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// A bundle, policies, bindings and params. Its other objects are taken to exist
    #[arg(long, value_name = "FILE")]
    rules: PathBuf,
    /// Where objects that name no namespace go [default: the one that the rules are about, or else
    /// `default`]
    #[arg(long, short, value_name = "NS")]
    namespace: Option<NamespaceName>,
    /// The user who applies the manifest
    #[arg(long = "as", value_name = "USER", default_value = "tenant")]
    user: String,
    /// A group of that user
    #[arg(long = "as-group", value_name = "GROUP")]
    groups: Vec<String>,
    /// The cluster's version, which decides what Pod Security allows [default: as the rules show,
    /// or else 1.34]
    #[arg(long, value_name = "VERSION")]
    kubernetes: Option<Version>,
}

pub fn run(
    Options { input, rules: rules_path, namespace, user, groups, kubernetes }: Options,
) -> Result<ExitCode> {
    let both_piped = offline::is_stdin(&input.file) && offline::is_stdin(&rules_path);
    ensure!(!both_piped, "only one of the two files can be standard input");
    let (manifest, rules) =
        (offline::read_manifest(&input.file)?, offline::read_manifest(&rules_path)?);
    let namespace = namespace.as_deref().or(World::namespace_in(&rules)).unwrap_or("default");
    let minor = kubernetes.map_or_else(|| World::minor_in(&rules), |version| version.minor);
    let mut world =
        World::at_minor(&rules, namespace, minor).with_context(|| offline::name(&rules_path))?;
    if let Some(why) = world.refused_rules() {
        bail!("{}: {why}", offline::name(&rules_path));
    }
    world.pod_security = minor >= POD_SECURITY_SINCE;
    world.user = Identity::new(user, groups);
    let report =
        preflight::run(&manifest, namespace, world).with_context(|| offline::name(&input.file))?;
    super::print(&match input.output {
        Format::Json => offline::json(&report)?,
        Format::Text => in_words(&report),
    })?;
    Ok(offline::status(report.refused() == 0))
}

fn in_words(report: &Report) -> String {
    let mut text = Text::default();
    report.objects.iter().for_each(|object| describe(object, &mut text));
    report.notes.iter().for_each(|note| text.heading(note));
    if report.refused() > 0 && !report.quota.is_empty() {
        text.heading(format!("All of it takes a quota of {}.", resources::in_words(&report.quota)));
    }
    text.heading(format!("{} of {} would be refused.", report.refused(), report.objects.len()));
    text.0
}

fn describe(object: &Checked, text: &mut Text) {
    let origin =
        object.made_by.as_ref().map(|workload| format!(" ({} made by {workload})", object.count));
    let verdict = if object.allowed { "admitted" } else { "REFUSED" };
    text.heading(format!(
        "{} {}{}: {} {verdict}",
        object.kind,
        object.name,
        origin.unwrap_or_default(),
        object.operation
    ));
    for traced in object.trace.iter().filter(|traced| traced.outcome != StepOutcome::Skipped) {
        text.line(
            1,
            format!("{:<20} {:<8} {}", traced.step, traced.outcome, traced.detail).trim_end(),
        );
        traced.changes().iter().for_each(|change| text.line(2, change));
        for denial in object.denials.iter().filter(|denial| denial.step == traced.step) {
            text.line(2, &denial.message);
            text.line(3, &denial.remedy);
        }
    }
    object.warnings.iter().for_each(|warning| text.line(1, format!("Warning: {warning}")));
}
