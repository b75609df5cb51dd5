//! `leasehold import`: turns Capsule's Tenants into files for `apply`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};

use super::offline::{self, Text};
use crate::domain::{
    formats::yaml,
    listed,
    tenancy::capsule::{self, Gap, Import},
    values::names::UserName,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a Tenant and a Profile for each of Capsule's Tenants, and list what was not carried over
    Capsule(Options),
}

#[derive(clap::Args)]
pub struct Options {
    /// The output of `kubectl get tenants -o yaml`, or - for standard input
    file: PathBuf,
    /// Write TENANT.yaml for each into this empty or new directory, and not to standard output
    #[arg(long)]
    dir: Option<PathBuf>,
    /// The account that owns each tenant which no user owns in Capsule
    #[arg(long, value_name = "ACCOUNT")]
    owner: Option<UserName>,
    /// What the cluster puts before the names of people, such as oidc:
    #[arg(long, default_value = "", hide_default_value = true, value_name = "PREFIX")]
    user_prefix: String,
    /// What the cluster puts before the names of groups
    #[arg(long, default_value = "", hide_default_value = true, value_name = "PREFIX")]
    group_prefix: String,
}

pub fn run(Command::Capsule(options): Command) -> Result<ExitCode> {
    let Options { file, dir, owner, user_prefix, group_prefix } = options;
    let manifest = offline::read_manifest(&file)?;
    let import = capsule::import(&manifest, &capsule::Options { owner, user_prefix, group_prefix })
        .with_context(|| offline::name(&file))?;
    if let Some(dir) = dir {
        offline::make_empty(&dir)?;
        for tenant in &import.tenants {
            let file = dir.join(format!("{}.yaml", tenant.name));
            offline::save(&file, &yaml::write_all(&tenant.objects))?;
        }
    } else {
        super::print(&yaml::write_all(import.tenants.iter().flat_map(|tenant| &tenant.objects)))?;
    }
    offline::print_aside(&in_words(&import))?;
    Ok(offline::status(import.gaps.is_empty()))
}

fn in_words(Import { tenants, gaps }: &Import) -> String {
    let mut text = Text::default();
    text.heading(format!("Tenants carried over ({})", tenants.len()));
    for tenant in tenants {
        let profile = capsule::profile_of(&tenant.name);
        text.line(1, format!("{}, with the profile {profile}", tenant.name));
        if !tenant.namespaces.is_empty() {
            text.line(2, format!("Namespaces to adopt: {}", listed(&tenant.namespaces)));
        }
    }
    if !gaps.is_empty() {
        text.heading(format!("Not carried over, or not exactly ({})", gaps.len()));
    }
    for of_one in gaps.chunk_by(|first, second| first.0 == second.0) {
        text.line(1, &of_one[0].0);
        for (_, Gap { field, why }) in of_one {
            let place = if field.is_empty() { "All of it" } else { field };
            text.line(2, format!("{place}: {why}"));
        }
    }
    text.0
}
