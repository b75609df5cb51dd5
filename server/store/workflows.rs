//! Workflows.

use sqlx::{Result, query, query_as, types::Json};

use super::{Db, Page, Paging};
use crate::domain::{
    requests::Workflow,
    values::names::{UserName, WorkflowName},
};

pub async fn get(db: &mut Db, name: &WorkflowName) -> Result<Option<Workflow>> {
    query_as("select * from workflows where name = $1").bind(name).fetch_optional(db).await
}

pub async fn list(db: &mut Db, paging: &Paging) -> Result<Page<Workflow>> {
    let sql = "select * from workflows where name > $1 order by name limit $2";
    let found = query_as(sql).bind(paging.after_name()).bind(paging.rows()).fetch_all(db).await?;
    Ok(paging.page(found, |workflow: &Workflow| workflow.name.to_string()))
}

pub async fn save(db: &mut Db, workflow: &Workflow) -> Result<()> {
    let sql = "insert into workflows (name, spec) values ($1, $2)
        on conflict (name) do update set spec = $2";
    query(sql).bind(&workflow.name).bind(Json(&workflow.spec)).execute(db).await?;
    Ok(())
}

/// Saves it, and keeps it as its next revision. To be called under the lock of edits.
pub(crate) async fn revise(db: &mut Db, workflow: &Workflow, by: &UserName) -> Result<()> {
    save(db, workflow).await?;
    let sql = "insert into workflow_revisions
        select $1, coalesce(max(revision), 0) + 1, $2, $3, now()
        from workflow_revisions where name = $1";
    query(sql).bind(&workflow.name).bind(Json(&workflow.spec)).bind(by).execute(db).await?;
    Ok(())
}

/// Its revisions go with it.
pub async fn delete(db: &mut Db, name: &WorkflowName) -> Result<Option<Workflow>> {
    let sql = "delete from workflows where name = $1 returning *";
    query_as(sql).bind(name).fetch_optional(db).await
}
