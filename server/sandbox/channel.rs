//! Chooses and downloads conda-forge packages.

use std::{collections::BTreeSet, path::Path, time::Duration};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressFinish};
use rattler::{
    install::{IndicatifReporter, Installer},
    package_cache::PackageCache,
};
use rattler_conda_types::{
    Channel, ChannelConfig, MatchSpec, Matches, ParseStrictness, RepoDataRecord, Subdir,
};
use rattler_repodata_gateway::{Gateway, RepoData};
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackage, VirtualPackageOverrides};

const CHANNEL: &str = "conda-forge";

/// The packages that satisfy `specs` on this machine, with their dependencies. The channel's index
/// is cached in `index`.
pub async fn resolve(specs: &[String], index: &Path) -> Result<Vec<RepoDataRecord>> {
    let spinner = ProgressBar::new_spinner()
        .with_message(format!("Looking up {} in {CHANNEL}", specs.join(", ")))
        .with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));

    let specs = specs.iter().map(|spec| parse(spec)).collect::<Result<Vec<_>>>()?;
    let platform = Subdir::current()
        .with_context(|| format!("{CHANNEL} has no programs for this platform"))?;
    let channel = Channel::from_str(CHANNEL, &ChannelConfig::default_with_root_dir(index.into()))?;
    let gateway = Gateway::builder().with_client(client()?).with_cache_dir(index).finish();
    let query =
        |specs: Vec<MatchSpec>| gateway.query([channel.clone()], [platform, Subdir::NoArch], specs);
    let unreadable =
        || format!("cannot read the index of {CHANNEL}; a first run needs the network");

    let available = query(specs.clone()).recursive(true).await.with_context(unreadable)?;
    if let Some(missing) =
        specs.iter().find(|spec| !records(&available).any(|record| spec.matches(record)))
    {
        let name = missing.name.to_string();
        let others = query(vec![parse(&name)?]).await.with_context(unreadable)?;
        bail!(
            "{CHANNEL} has no {missing} for {platform}. Its versions of {name}: {}",
            versions(&others)
        );
    }

    let machine = VirtualPackage::detect(&VirtualPackageOverrides::default(), None)?;
    let task = SolverTask {
        specs,
        virtual_packages: machine.into_iter().map(Into::into).collect(),
        ..SolverTask::from_iter(available.iter())
    };
    Ok(resolvo::Solver.solve(task)?.records)
}

/// Unpacks the packages in `downloads` and links them into `prefix`. Their install scripts are not
/// run.
pub async fn fetch(records: Vec<RepoDataRecord>, downloads: &Path, prefix: &Path) -> Result<()> {
    Installer::new()
        .with_download_client(client()?)
        .with_package_cache(PackageCache::new(downloads))
        .with_execute_link_scripts(false)
        .with_reporter(IndicatifReporter::builder().clear_when_done(true).finish())
        .install(prefix, records)
        .await?;
    Ok(())
}

fn client() -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("leasehold/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(30))
        .read_timeout(Duration::from_secs(120));
    Ok(builder.build()?)
}

fn parse(spec: &str) -> Result<MatchSpec> {
    MatchSpec::from_str(spec, ParseStrictness::Lenient)
        .with_context(|| format!("{spec:?} is not a conda spec"))
}

fn records(found: &[RepoData]) -> impl Iterator<Item = &RepoDataRecord> {
    found.iter().flat_map(RepoData::iter)
}

fn versions(found: &[RepoData]) -> String {
    let versions: BTreeSet<_> =
        records(found).map(|record| record.package_record.version.version()).collect();
    if versions.is_empty() {
        return "none".into();
    }
    versions.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
