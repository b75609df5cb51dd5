//! Answers for an auditor: the trail, the access review, and both as CSV.

use chrono::Utc;
use futures::{Stream, stream};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    App, Page, Paging,
    namespaces::{self, OverdueOnCluster},
};
pub use crate::store::{
    access_review::{AccessFilter, Holding},
    audit::{AuditEntry, AuditFilter, TrailFilter},
};
use crate::{
    access::Caller,
    domain::{DateTime, Instant, formats::spreadsheet},
    error::{Error, Result},
    store::{self, audit},
};

const BATCH: i64 = 2000;
const TRAIL_COLUMNS: &[&str] =
    &["id", "at", "actor", "action", "tenant", "target", "before", "after"];
const REVIEW_COLUMNS: &[&str] = &[
    "cluster",
    "namespace",
    "tenant",
    "subject_kind",
    "subject",
    "subject_namespace",
    "role",
    "origin",
    "binding",
    "request",
    "approvers",
    "ends_at",
    "frozen",
    "overdue",
];

/// A row of the access review.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct ReviewedHolding {
    #[serde(flatten)]
    pub holding: Holding,
    /// It was past its end, and held all the same.
    pub overdue: bool,
}

fn must_read_trail(caller: &Caller) -> Result<()> {
    if caller.oversees() || !caller.scope().owned().is_empty() {
        return Ok(());
    }
    Err(Error::forbidden("Only admins, auditors and tenants' owners read the audit trail."))
}

pub async fn trail(
    app: &App,
    caller: &Caller,
    filter: impl Into<TrailFilter>,
    paging: &Paging,
) -> Result<Page<AuditEntry>> {
    must_read_trail(caller)?;
    audit::list(&mut *app.db().await?, caller.scope(), filter, paging).await
}

pub async fn review(
    app: &App,
    caller: &Caller,
    filter: &AccessFilter,
    paging: &Paging,
) -> Result<Page<Holding>> {
    store::access_review::list(&mut *app.db().await?, caller.scope(), filter, Utc::now(), paging)
        .await
}

/// As `review`, with whether each role was overdue at the moment that is asked about.
pub(crate) async fn review_with_overdue(
    app: &App,
    caller: &Caller,
    filter: &AccessFilter,
    paging: &Paging,
) -> Result<Page<ReviewedHolding>> {
    let page = review(app, caller, filter, paging).await?;
    let at = moment_of(filter);
    Ok(page.map(|holding| ReviewedHolding { overdue: holding.is_overdue(at), holding }))
}

/// The moment that a review is about. Nothing is known of the future.
fn moment_of(filter: &AccessFilter) -> DateTime {
    let now = Utc::now();
    filter.at.map_or(now, |at| at.end().min(now))
}

/// How many rights are overdue on each cluster, among the namespaces that the caller can see.
pub(crate) async fn overdue_summary(app: &App, caller: &Caller) -> Result<Vec<OverdueOnCluster>> {
    namespaces::overdue_by_cluster(&mut *app.db().await?, caller.scope()).await
}

pub async fn export_trail(
    app: App,
    caller: Caller,
    filter: impl Into<TrailFilter>,
) -> Result<impl Stream<Item = Result<Vec<u8>>>> {
    let filter = filter.into();
    must_read_trail(&caller)?;
    audit::record(caller.name(), "download.audit", "audit.csv")
        .after(&filter)
        .write(&mut *app.db().await?)
        .await?;
    Ok(csv(TRAIL_COLUMNS, async move |paging| trail(&app, &caller, filter.clone(), &paging).await))
}

pub async fn export_review(
    app: App,
    caller: Caller,
    mut filter: AccessFilter,
) -> Result<impl Stream<Item = Result<Vec<u8>>>> {
    // One moment for all batches, so that no row is missed or doubled between them.
    filter.at = Some(Instant::Moment(moment_of(&filter)));
    audit::record(caller.name(), "download.access", "access.csv")
        .after(&filter)
        .write(&mut *app.db().await?)
        .await?;
    let batch = async move |paging| review_with_overdue(&app, &caller, &filter, &paging).await;
    Ok(csv(REVIEW_COLUMNS, batch))
}

/// Reads a batch at a time, so that memory does not grow with the trail.
pub(super) fn csv<T: Serialize>(
    columns: &'static [&'static str],
    batch: impl AsyncFn(Paging) -> Result<Page<T>>,
) -> impl Stream<Item = Result<Vec<u8>>> {
    let start = (batch, Some(Paging::first(BATCH)), spreadsheet::header(columns));
    stream::try_unfold(start, move |(batch, paging, mut bytes)| async move {
        let Some(paging) = paging else { return Ok(None) };
        let Page { items, next } = batch(paging.clone()).await?;
        bytes.extend(spreadsheet::rows(columns, &items));
        Ok(Some((bytes, (batch, next.map(|cursor| paging.from(Some(cursor))), Vec::new()))))
    })
}
