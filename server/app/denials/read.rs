//! Denials as callers see them: explained, with their remedy and their history.

use std::collections::HashMap;

use chrono::Utc;
use serde::Serialize;
use utoipa::ToSchema;

use super::{DenialFilter, Trend, find, remedies::Remedies};
use crate::{
    access::Caller,
    app::{App, Page, Paging},
    domain::{
        DateTime,
        denials::{Cause, DenialKind, DenialState, Outcome, Source, Workload, remedy::Remedy},
        requests::{RequestId, State},
        values::names::{ClusterName, TenantName},
    },
    error::Result,
    store::{self, Db, denials::Denial},
};

const HOURS: usize = 24;
pub const DAYS: usize = 30;

#[derive(Debug, Serialize, ToSchema)]
pub struct DenialView {
    pub id: i64,
    pub kind: DenialKind,
    pub outcome: Outcome,
    pub state: DenialState,
    /// Null outside the managed namespaces.
    pub tenant: Option<TenantName>,
    pub cluster: ClusterName,
    pub namespace: Option<String>,
    /// What the tenant wrote, such as `Deployment/web`.
    pub workload: Option<Workload>,
    /// Who called, as the cluster names them.
    pub user: Option<String>,
    /// The fields of its kind, as `leasehold explain` gives them.
    pub cause: Cause,
    pub count: i64,
    pub sources: Vec<Source>,
    /// The latest refusal, in the API server's words.
    pub message: String,
    pub explanation: String,
    pub remedy: Remedy,
    pub request: Option<RequestId>,
    pub request_state: Option<State>,
    /// Whether the caller can make the remedy's request now.
    pub may_request: bool,
    /// Whether the caller can mute, resolve and reopen it.
    pub may_change: bool,
    /// How often it has come back after it was resolved.
    pub reopened: i32,
    pub first_seen: DateTime,
    pub last_seen: DateTime,
    pub resolved_at: Option<DateTime>,
    /// Its count in each of the last 24 hours, the oldest first.
    pub hours: Vec<i64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct DenialDetail {
    #[serde(flatten)]
    pub denial: DenialView,
    /// Its count on each of the last 30 days in UTC, the oldest first.
    pub days: Vec<i64>,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Trends {
    pub tenants: Vec<Trend>,
    pub rules: Vec<Trend>,
}

/// Each denial's counts in the last `length` spans of `span` hours.
async fn series(
    db: &mut Db,
    ids: &[i64],
    length: usize,
    span: i64,
) -> Result<HashMap<i64, Vec<i64>>> {
    let first = Utc::now().timestamp() / 3600 / span - length as i64 + 1;
    let mut all: HashMap<_, _> = ids.iter().map(|id| (*id, vec![0; length])).collect();
    for (id, hour, count) in store::denials::trends::hours(db, ids, first * span).await? {
        if let Some(slot) =
            all.get_mut(&id).and_then(|counts| counts.get_mut((hour / span - first) as usize))
        {
            *slot += count;
        }
    }
    Ok(all)
}

pub(super) async fn views(
    db: &mut Db,
    caller: &Caller,
    denials: Vec<Denial>,
) -> Result<Vec<DenialView>> {
    let remedies = Remedies::gather(db, caller, &denials).await?;
    let mut hours =
        series(db, &denials.iter().map(|denial| denial.record.id).collect::<Vec<_>>(), HOURS, 1)
            .await?;
    let view = |denial: Denial| {
        let (remedy, awaited) = (remedies.of(&denial), denial.awaited());
        let Denial { record, cluster, tenant, request, request_state } = denial;
        let may_change =
            tenant.as_ref().map_or(caller.is_admin(), |tenant| caller.acts_for(tenant));
        let mut explanation = record.cause.explanation();
        if remedies.is_by_a_freeze(&record) {
            explanation += " The namespace is frozen.";
        }
        DenialView {
            id: record.id,
            kind: record.cause.kind(),
            outcome: record.outcome,
            state: record.state,
            count: record.count(),
            sources: record.sources(),
            explanation,
            may_request: may_change
                && remedy.request.is_some()
                && awaited.is_none()
                && record.state != DenialState::Resolved,
            hours: hours.remove(&record.id).unwrap_or_default(),
            namespace: record.namespace,
            workload: record.workload,
            user: record.actor,
            cause: record.cause,
            message: record.message,
            reopened: record.reopened,
            first_seen: record.first_seen,
            last_seen: record.last_seen,
            resolved_at: record.resolved_at,
            tenant,
            cluster,
            remedy,
            request,
            request_state,
            may_change,
        }
    };
    Ok(denials.into_iter().map(view).collect())
}

pub async fn list(
    app: &App,
    caller: &Caller,
    filter: &DenialFilter,
    paging: &Paging,
) -> Result<Page<DenialView>> {
    let db = &mut *app.db().await?;
    let Page { items, next } = store::denials::list(db, caller.scope(), filter, paging).await?;
    Ok(Page { items: views(db, caller, items).await?, next })
}

pub async fn get(app: &App, caller: &Caller, id: i64) -> Result<DenialDetail> {
    let db = &mut *app.db().await?;
    let denial = find(db, caller, id).await?;
    let days = series(db, &[id], DAYS, 24).await?.remove(&id).unwrap_or_default();
    Ok(DenialDetail { denial: views(db, caller, vec![denial]).await?.remove(0), days })
}

pub async fn trends(app: &App, caller: &Caller, filter: &DenialFilter) -> Result<Trends> {
    let first = Utc::now().timestamp() / 86_400 - DAYS as i64 + 1;
    let all = store::denials::trends::days(
        &mut *app.db().await?,
        caller.scope(),
        filter,
        first,
        DAYS as i64,
    )
    .await?;
    let (tenants, rules) = all.into_iter().partition(|trend| trend.kind.is_none());
    Ok(Trends { tenants, rules })
}
