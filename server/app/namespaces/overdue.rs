//! The grants and exceptions that are past their end and still in force.
//!
//! Either the end has not been written as a revision yet, or the cluster has not taken that one.

use chrono::Utc;

use crate::{
    access::{Caller, Scope},
    app::{App, Page, Paging},
    error::Result,
    store::{
        Db,
        access_review::overdue::{self, OverdueOnCluster, OverdueRight},
    },
};

/// Oldest first.
pub async fn overdue(app: &App, caller: &Caller, paging: &Paging) -> Result<Page<OverdueRight>> {
    overdue::list(&mut *app.db().await?, caller.scope(), Utc::now(), paging).await
}

/// A cluster that has none is left out.
pub async fn overdue_by_cluster(db: &mut Db, scope: &Scope) -> Result<Vec<OverdueOnCluster>> {
    overdue::by_cluster(db, scope, Utc::now()).await
}
