//! Preflight against a managed namespace as it is now, and the rules for running it offline.

use std::pin::pin;

use futures::{Stream, StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::{
    App, clusters, guardrails,
    namespaces::{self, Address},
};
use crate::{
    access::Caller,
    cluster::{Client, DryRun, Fault, kinds},
    domain::{
        admission::{
            self, Identity, install, naming, params,
            preflight::{self, Checked, Report, Step, World},
        },
        bundles::Revision,
        clusters::Cluster,
        formats::yaml,
        manifest::{Manifest, ManifestError, Object, footprint},
        people::subject::{Subject, SubjectKind},
    },
    error::{Error, Result},
    store::{self, Db, namespaces::Namespace},
};

/// Each costs the cluster a few calls.
const MOST_OBJECTS: usize = 200;
const AT_ONCE: usize = 4;
/// In bytes of memory, of the cluster's own copies of the objects.
const MOST_EXISTING: usize = 16 << 20;
/// Words of the refusals that the chain has already given in full.
const FORESEEN: [&str; 7] = [
    "violates PodSecurity",
    " quota: ",
    " usage per ",
    " ratio per ",
    "less than or equal",
    "serviceaccount \"",
    "being terminated",
];

async fn stored(
    app: &App,
    caller: &Caller,
    at: &Address,
) -> Result<(Namespace, Revision, Cluster)> {
    let db = &mut *app.db().await?;
    let namespace = namespaces::find(db, caller.scope(), at).await?;
    let (revision, cluster) =
        (store::revisions::current(db, &namespace).await?, clusters::find(db, &at.cluster).await?);
    Ok((namespace, revision, cluster))
}

/// The policies and bindings that select `namespace`.
async fn policies(
    db: &mut Db,
    cluster: &Cluster,
    namespace: &Value,
    exempt: &install::Exempt,
) -> Result<Vec<Value>> {
    let chosen: std::collections::BTreeMap<_, _> = admission::chosen(namespace).collect();
    let guardrails =
        store::guardrails::named(db, &chosen.keys().copied().collect::<Vec<_>>()).await?;
    let mut variants = params::variants([namespace].into_iter());
    let mut policies = Vec::new();
    for guardrail in &guardrails {
        let name = guardrail.name.as_str();
        let actions = [chosen[name]].into();
        let own = variants.remove(name).unwrap_or_default();
        policies.extend(install::policy_with_variants(
            &cluster.id,
            guardrail,
            &actions,
            &own,
            exempt,
        ));
    }
    Ok(policies)
}

/// The bundle with its guardrails, for `leasehold preflight --rules`. It does not name the
/// cluster's admins.
pub async fn rules(app: &App, caller: &Caller, at: &Address) -> Result<String> {
    let (_, revision, cluster) = stored(app, caller, at).await?;
    let policies =
        policies(&mut *app.db().await?, &cluster, revision.bundle.namespace(), &Default::default())
            .await?;
    Ok(yaml::write_all(revision.stamped().iter().chain(&policies)))
}

fn unfit(why: ManifestError) -> Error {
    Error::invalid("manifest", why.to_string())
}

/// Refuses what is too large before the cluster is asked about it.
fn read(text: &[u8]) -> Result<Manifest, ManifestError> {
    let manifest = Manifest::read_sent(text)?;
    if manifest.objects.len() > MOST_OBJECTS {
        return Err(ManifestError::TooMany { limit: MOST_OBJECTS, what: "objects" });
    }
    manifest.objects.iter().try_for_each(preflight::check_object)?;
    Ok(manifest)
}

/// The caller as the cluster knows them. No group of Leasehold's can stand for one of Kubernetes'
/// own.
fn identity(caller: &Caller, cluster: &Cluster) -> Identity {
    let group = |name: &str| Subject { kind: SubjectKind::Group, ..Subject::user(name) };
    let groups = caller.user.groups.iter().map(|name| cluster.settings.name_of(&group(name)));
    Identity::new(
        cluster.settings.name_of(&Subject::user(caller.name())),
        groups.filter(|name| !name.starts_with("system:")),
    )
}

pub async fn run(app: &App, caller: &Caller, at: &Address, manifest: Vec<u8>) -> Result<Report> {
    let (record, revision, cluster) = stored(app, caller, at).await?;
    let manifest = guardrails::aside(move || read(&manifest).map_err(unfit)).await?;
    let (client, user, name) =
        (app.client(&at.cluster).await?, identity(caller, &cluster), at.namespace.clone());
    let live = if record.applied_revision > 0 { surroundings(&client, &name).await? } else { None };
    let mut tried = Vec::new();
    let mut notes = Vec::new();
    if live.is_some() {
        let trials = preflight::place_each(&manifest, &name)
            .map(|object| try_one(app, at, &client, &user, object));
        tried = gather(stream::iter(trials).buffered(AT_ONCE), &mut notes).await?;
    } else {
        notes.push("The namespace is not on the cluster yet, so there was no dry run.".into());
    }
    let mut objects = live.unwrap_or_else(|| revision.stamped());
    {
        let db = &mut *app.db().await?;
        let exempt = install::Exempt::with(
            None,
            &store::guardrails::cluster_admins(db, &cluster.name).await?,
        );
        objects.extend(policies(db, &cluster, &objects[0], &exempt).await?);
        notes.extend(
            guardrails::unguarded(db, &cluster)
                .await?
                .map(|why| format!("The cluster enforces no guardrail now. {why}")),
        );
    }
    objects.extend(tried.iter_mut().flatten().filter_map(|dry_run| dry_run.existing.take()));
    let chain = move || {
        let mut world = World::new(&Manifest::from_values(objects)?, &name)?;
        (world.user, world.pod_security, world.complete) =
            (user, cluster.capabilities.pod_security, true);
        world.notes.extend(notes);
        preflight::run(&manifest, &name, world)
    };
    let mut report = guardrails::aside(|| chain().map_err(unfit)).await?;
    let belongs = caller.scope().tenants().contains(&record.tenant);
    for (checked, dry_run) in report.objects.iter_mut().zip(tried) {
        checked.enter(Step::DryRun);
        dry_run.into_iter().for_each(|dry_run| add_dry_run(checked, dry_run, belongs));
    }
    Ok(report)
}

/// The live Namespace, then what admission reads in it.
async fn surroundings(client: &Client, name: &str) -> Result<Option<Vec<Value>>, Fault> {
    let Some(namespace) = client.get(kinds::NAMESPACE, "", name).await? else { return Ok(None) };
    let lists = [kinds::QUOTA, kinds::LIMIT_RANGE, kinds::SERVICE_ACCOUNT]
        .map(|kind| client.list(kind, name));
    Ok(Some(
        [namespace]
            .into_iter()
            .chain(futures::future::try_join_all(lists).await?.into_iter().flatten())
            .collect(),
    ))
}

/// An object for another namespace is not sent anywhere.
async fn try_one(
    app: &App,
    at: &Address,
    client: &Client,
    user: &Identity,
    object: Object,
) -> Result<Option<DryRun>> {
    if object.namespace().is_some_and(|named| named != at.namespace.as_str()) {
        return Ok(None);
    }
    let _place = app.capacity.start_dry_run(&at.cluster).await?;
    Ok(Some(client.dry_run_as(user, &object, &at.namespace).await?))
}

/// A short manifest can name large objects, so only as many of those are kept as fit.
async fn gather(
    dry_runs: impl Stream<Item = Result<Option<DryRun>>>,
    notes: &mut Vec<String>,
) -> Result<Vec<Option<DryRun>>> {
    let mut dry_runs = pin!(dry_runs);
    let mut tried = Vec::new();
    let mut existing_bytes = 0;
    while let Some(mut outcome) = dry_runs.try_next().await? {
        if let Some(dry_run) = &mut outcome {
            existing_bytes += dry_run.existing.as_ref().map_or(0, footprint);
            if existing_bytes > MOST_EXISTING {
                dry_run.existing = None;
            }
        }
        tried.push(outcome);
    }
    if existing_bytes > MOST_EXISTING {
        notes.push(
            "What the cluster has of these objects is too large to compare, so the later ones \
             count as new. Try fewer at a time."
                .into(),
        );
    }
    Ok(tried)
}

/// Someone who only oversees the tenant has no rights in its namespace, which says nothing about
/// the manifest.
fn add_dry_run(checked: &mut Checked, DryRun { refusal, warnings, .. }: DryRun, belongs: bool) {
    let foreseen = |words: &str| {
        naming::guardrail_in(words).is_some() || FORESEEN.iter().any(|it| words.contains(it))
    };
    let new = warnings
        .into_iter()
        .filter(|words| !foreseen(words) && !words.contains("violate PodSecurity"));
    new.for_each(|warning| checked.warn(warning));
    match refusal {
        None => checked.pass("The API server admits it."),
        Some(words) if words.contains("\" cannot ") && !belongs => {
            checked.warn(format!("There was no dry run: {words}"))
        }
        Some(words) if words.contains("\" cannot ") => {
            checked.refuse(words, "Request a role that allows it.");
        }
        Some(words) if foreseen(&words) && !checked.allowed => {
            checked.pass("The API server refuses it too.")
        }
        // The file makes the account first, which a dry run does not.
        Some(words) if words.contains("serviceaccount \"") => {
            checked.pass("It waits for its ServiceAccount.")
        }
        Some(words) => drop(checked.refuse(
            words,
            "These are the cluster's own words. If they name a webhook or a policy, ask its owner.",
        )),
    }
}
