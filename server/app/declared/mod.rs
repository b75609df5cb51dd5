//! Makes Leasehold as files declare it, through the same use cases, rights and approvals as any
//! other change.

mod asking;
mod channel;
mod export;
mod namespaces;
mod platform;
mod prune;
mod report;
mod tenant;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use export::{export, today};
pub(crate) use report::Row;
use report::Step;
pub use report::{ObjectOutcome, Outcome};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{App, aside, requests::Assumed};
use crate::{
    access::Caller,
    domain::{
        manifest::Manifest,
        tenancy::declared::{Declared, Kind},
        values::names::{Label, Line},
    },
    error::{Error, Result},
    store::{self, sets::Member},
};

/// A file to apply, as part of no set.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Application {
    pub manifest: String,
    #[serde(default)]
    pub dry_run: bool,
    pub reason: Option<Line>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Application)]
pub(crate) struct SetApplication {
    /// YAML or JSON: objects of `leasehold.dev/v1`.
    pub manifest: String,
    /// Says what would happen, and changes nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// For the approvers of the requests that it opens, such as a commit's subject.
    pub reason: Option<Line>,
    /// Names these files, so that what they make is remembered. Each account has its own sets.
    pub set: Option<Label>,
    /// Also takes away what this set has made and no longer declares.
    #[serde(default)]
    pub prune: bool,
}

#[deprecated = "use `ObjectOutcome`"]
pub type Fared = ObjectOutcome;

struct Run<'a> {
    app: &'a App,
    caller: &'a Caller,
    dry: bool,
    reason: Option<Line>,
    set: Option<Label>,
    /// In a dry run: what the real one would have stored by now.
    assumed: Assumed,
    /// By kind and name: what was asked for, and is not stored.
    coming: BTreeMap<(Kind, String), Coming>,
    /// Everything that the files name, with a namespace once for each of its clusters.
    declared: BTreeSet<(Kind, String)>,
    rows: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Coming {
    OnApproval,
    /// It needs no approver, so only a dry run lacks it.
    AtOnce,
}

/// A file that cannot be read changes nothing. Otherwise each object stands or falls alone.
pub async fn apply(
    app: &App,
    caller: &Caller,
    Application { manifest, dry_run, reason }: Application,
) -> Result<Vec<ObjectOutcome>> {
    let application = SetApplication { manifest, dry_run, reason, set: None, prune: false };
    let rows = apply_set(app, caller, application).await?;
    Ok(rows.into_iter().map(|row| row.object).collect())
}

pub(crate) async fn apply_set(
    app: &App,
    caller: &Caller,
    SetApplication { manifest, dry_run, reason, set, prune }: SetApplication,
) -> Result<Vec<Row>> {
    if caller.read_only && !dry_run {
        return Err(Error::forbidden("This token is read-only, so it can only do a dry run."));
    }
    if prune && set.is_none() {
        return Err(Error::invalid("set", "Name the set of files to prune."));
    }
    let all = aside(move || Declared::all(&Manifest::read_sent(manifest.as_bytes())?)).await?;
    let mut all = all.map_err(|error| Error::invalid("manifest", error.to_string()))?;
    if prune && all.is_empty() {
        return Err(Error::invalid("manifest", "It declares nothing, so nothing is pruned."));
    }
    all.sort_by_key(|declared| declared.kind().turn());
    let mut run = Run {
        app,
        caller: &caller.for_files(),
        dry: dry_run,
        reason,
        set,
        assumed: Assumed::default(),
        coming: BTreeMap::new(),
        declared: BTreeSet::new(),
        rows: Vec::new(),
    };
    for declared in all {
        Box::pin(run.apply(declared)).await?;
    }
    run.rows.sort_by_key(|row| row.object.kind);
    run.take_over_from_other_sets().await?;
    if prune {
        Box::pin(run.prune()).await?;
    }
    Ok(run.rows)
}

impl Run<'_> {
    async fn apply(&mut self, declared: Declared) -> Result<()> {
        let kind = declared.kind();
        let name = declared.name();
        self.declared.insert((kind, name.clone()));
        let one = |step| vec![step];
        let steps = match declared {
            Declared::Guardrail(name, fields) => {
                Box::pin(self.guardrail(&name, &fields)).await.map(one)
            }
            Declared::Profile(name, spec) => Box::pin(self.profile(&name, *spec)).await.map(one),
            Declared::Tenant(tenant) => Box::pin(self.tenant(tenant)).await.map(one),
            Declared::Workflow(name, spec) => Box::pin(self.workflow(&name, spec)).await.map(one),
            Declared::Cluster(name, fields) => Box::pin(self.cluster(&name, fields)).await.map(one),
            Declared::Channel(channel) => Box::pin(self.channel(channel)).await.map(one),
            Declared::Operator(operator) => Box::pin(self.operator(&operator)).await.map(one),
            Declared::Namespace(namespace) => Box::pin(self.namespaces(&[namespace])).await,
            Declared::Spread(spread) => Box::pin(self.spread(&spread)).await,
            Declared::Within(within) => Box::pin(self.within(&within)).await.map(one),
        };
        for step in or_refusal(steps)?.unwrap_or_else(one) {
            // No use case deletes a guardrail.
            if step.outcome == Outcome::Created && kind != Kind::Guardrail {
                self.remember(Member { kind, name: name.clone(), request: None }).await?;
            }
            self.rows.push(step.row(kind, name.clone()));
        }
        Ok(())
    }

    /// Notes that the set has made something.
    async fn remember(&self, member: Member) -> Result<()> {
        if let Some(set) = self.set.as_ref().filter(|_| !self.dry) {
            store::sets::add(&mut *self.app.db().await?, self.caller.name(), set, &member).await?;
        }
        Ok(())
    }

    /// What has moved here from another set's files is not pruned with those.
    async fn take_over_from_other_sets(&self) -> Result<()> {
        if let Some(set) = self.set.as_ref().filter(|_| !self.dry) {
            let names: Vec<_> =
                self.declared.iter().map(|(kind, name)| format!("{kind} {name}")).collect();
            store::sets::take_over(&mut *self.app.db().await?, self.caller.name(), set, &names)
                .await?;
        }
        Ok(())
    }

    fn coming(&self, kind: Kind, name: &str) -> Option<Coming> {
        self.coming.get(&(kind, name.into())).copied()
    }
}

/// Only Leasehold's own failure ends a run. Any other error is one object's row.
fn or_refusal<T>(outcome: Result<T>) -> Result<Result<T, Step>> {
    match outcome {
        Err(error @ Error::Internal(_)) => Err(error),
        other => Ok(other.map_err(|error| Outcome::Refused.because(error.to_string()))),
    }
}

fn if_any<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}
