//! Which of the latest requests a workflow would match, and which each usual condition would.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{evaluate::evaluate, evaluation::Inputs, routing};
use crate::{
    access::Caller,
    app::{App, Paging, aside, users},
    domain::{
        bundles::Spec,
        requests::{self, Condition, Match, RequestId, USUAL},
    },
    error::{Error, Result},
    store::{self, Db, requests::Request},
};

const RECENT: i64 = 20;

/// The part of a workflow that says which requests get it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    #[serde(default, rename = "match")]
    pub matches: Match,
    pub when: Option<Condition>,
}

#[derive(Serialize, ToSchema)]
pub struct Matches {
    /// How many of the latest requests were tried. At most 20.
    pub tried: usize,
    /// Those that `match` and `when` select. Other workflows' priorities are not considered.
    pub requests: Vec<Matched>,
    pub usual: Vec<UsualMatches>,
}

/// A condition that many sites use, tried together with `match`.
#[derive(Serialize, ToSchema)]
pub struct UsualMatches {
    pub title: &'static str,
    pub when: Condition,
    pub requests: Vec<Matched>,
}

#[derive(Serialize, ToSchema)]
pub struct Matched {
    pub id: RequestId,
    pub summary: String,
    /// Why the condition cannot be evaluated for it. Null where it holds.
    pub error: Option<String>,
}

/// A request, with the variables that a condition is given for it.
struct Candidate {
    request: Request,
    facts: Value,
}

pub async fn matches(app: &App, caller: &Caller, selection: Selection) -> Result<Matches> {
    caller.must_oversee()?;
    let (tried, candidates) = selected(&mut *app.db().await?, caller, &selection.matches).await?;
    let judge = move || {
        if let Some(Err(why)) = selection.when.as_ref().map(Condition::check) {
            return Err(Error::invalid("when", why));
        }
        let usual = USUAL.iter().map(|usual| {
            let when = usual.condition();
            UsualMatches { title: usual.title, requests: meeting(Some(&when), &candidates), when }
        });
        let requests = meeting(selection.when.as_ref(), &candidates);
        Ok(Matches { tried, requests, usual: usual.collect() })
    };
    aside(judge).await?
}

fn meeting(condition: Option<&Condition>, candidates: &[Candidate]) -> Vec<Matched> {
    let mut matched = Vec::new();
    for Candidate { request, facts } in candidates {
        let holds = condition.map_or(Ok(true), |condition| condition.holds(facts));
        if holds != Ok(false) {
            let summary = request.terms.summary.clone();
            matched.push(Matched { id: request.id, summary, error: holds.err() });
        }
    }
    matched
}

/// How many recent requests there are, and those that `matches` selects.
async fn selected(
    db: &mut Db,
    caller: &Caller,
    matches: &Match,
) -> Result<(usize, Vec<Candidate>)> {
    let latest = Paging::first(RECENT);
    let recent = store::requests::list(db, caller.scope(), &Default::default(), &latest).await?;
    let clusters = store::clusters::list(db, &Paging::all()).await?.items;
    let tried = recent.items.len();
    let mut candidates = Vec::new();
    for request in recent.items {
        let draft = &request.draft;
        let cluster = clusters.iter().find(|cluster| draft.cluster.as_ref() == Some(&cluster.name));
        if !matches.selects(draft, cluster) {
            continue;
        }
        let account = store::users::get(db, &request.author).await?;
        let author =
            account.unwrap_or_else(|| users::blank(request.author.clone(), &request.author));
        let facts = match (resulting_spec(db, &request).await?, cluster) {
            (Some(spec), Some(cluster)) => {
                routing::facts(Inputs::of(&request)?, &author, &spec, cluster)
            }
            (None, _) | (_, None) => requests::facts(draft, None, &author, cluster),
        };
        candidates.push(Candidate { request, facts });
    }
    Ok((tried, candidates))
}

/// What its namespace became, or would become today. None where it could no longer be asked for.
async fn resulting_spec(db: &mut Db, request: &Request) -> Result<Option<Spec>> {
    if let (Some(namespace), Some(number)) = (request.namespace_id, request.revision) {
        return Ok(store::revisions::spec_of(db, namespace, number).await?);
    }
    if request.draft.place().is_none() {
        return Ok(None);
    }
    match Box::pin(evaluate(db, Inputs::of(request)?)).await {
        Ok(evaluation) => Ok(evaluation.namespace().map(|change| change.spec.clone())),
        Err(error @ (Error::Internal(_) | Error::Unavailable(_))) => Err(error),
        Err(_) => Ok(None),
    }
}
