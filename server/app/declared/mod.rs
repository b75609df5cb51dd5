//! Makes Leasehold as files declare it, through the same use cases, rights and approvals as any
//! other change.

mod asking;
mod platform;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{App, aside};
use crate::{
    access::Caller,
    domain::{
        manifest::Manifest,
        requests::RequestId,
        tenancy::declared::{Declared, Kind},
        values::names::Line,
    },
    error::{Error, Result},
};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Application {
    /// YAML or JSON: objects of `leasehold.dev/v1`.
    pub manifest: String,
    /// Says what would happen, and changes nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// For the approvers of the requests that it opens, such as a commit's subject.
    pub reason: Option<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = DeclaredOutcome)]
pub enum Outcome {
    Unchanged,
    Created,
    Changed,
    /// A request was opened for it.
    Requested,
    /// For a request that was already open.
    Waiting,
    Refused,
}

/// What happened to one object, or would happen.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = DeclaredObject)]
pub struct ObjectOutcome {
    pub kind: Kind,
    /// A namespace's is `cluster/name`.
    pub name: String,
    pub outcome: Outcome,
    pub request: Option<RequestId>,
    /// What differs, or why it is refused.
    pub detail: String,
}

#[deprecated = "use `ObjectOutcome`"]
pub type Fared = ObjectOutcome;

struct Step {
    outcome: Outcome,
    request: Option<RequestId>,
    detail: String,
}

impl Step {
    fn add_sentence(&mut self, sentence: &str) {
        if !self.detail.is_empty() {
            self.detail = format!("{}. ", self.detail.trim_end_matches('.'));
        }
        self.detail.push_str(sentence);
    }
}

impl Outcome {
    fn because(self, detail: impl Into<String>) -> Step {
        Step { outcome: self, request: None, detail: detail.into() }
    }
}

struct Run<'a> {
    app: &'a App,
    caller: &'a Caller,
    dry: bool,
    reason: Option<Line>,
    /// What is declared, but not stored yet: it waits for approval, or this is a dry run.
    coming: BTreeSet<(Kind, String)>,
}

impl Run<'_> {
    fn awaits(&self, kind: Kind, name: &str) -> bool {
        self.coming.contains(&(kind, name.into()))
    }
}

/// A file that cannot be read changes nothing. Otherwise each object stands or falls alone.
pub async fn apply(
    app: &App,
    caller: &Caller,
    Application { manifest, dry_run, reason }: Application,
) -> Result<Vec<ObjectOutcome>> {
    if caller.read_only && !dry_run {
        return Err(Error::forbidden("This token is read-only, so it can only do a dry run."));
    }
    let all = aside(move || Declared::all(&Manifest::read_sent(manifest.as_bytes())?)).await?;
    let all = all.map_err(|error| Error::invalid("manifest", error.to_string()))?;
    let (mut run, mut outcomes) =
        (Run { app, caller, dry: dry_run, reason, coming: BTreeSet::new() }, Vec::new());
    for declared in all {
        let (kind, name) = (declared.kind(), declared.name());
        let step = match declared {
            Declared::Guardrail(name, fields) => Box::pin(run.guardrail(&name, &fields)).await,
            Declared::Profile(name, spec) => Box::pin(run.profile(&name, *spec)).await,
            Declared::Tenant(tenant) => Box::pin(run.tenant(tenant)).await,
            Declared::Workflow(name, spec) => Box::pin(run.workflow(&name, spec)).await,
            Declared::Namespace(namespace) => Box::pin(run.namespace(&namespace)).await,
        };
        let Step { outcome, request, detail } = match step {
            Err(error @ Error::Internal(_)) => return Err(error),
            other => other.unwrap_or_else(|error| Outcome::Refused.because(error.to_string())),
        };
        let stored = matches!(outcome, Outcome::Created | Outcome::Changed) && !dry_run;
        if !stored && !matches!(outcome, Outcome::Unchanged | Outcome::Refused) {
            run.coming.insert((kind, name.clone()));
        }
        outcomes.push(ObjectOutcome { kind, name, outcome, request, detail });
    }
    Ok(outcomes)
}

fn if_any<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}
