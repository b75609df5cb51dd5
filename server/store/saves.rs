//! The earlier revisions of guardrails, profiles and workflows.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::query_as;
use utoipa::ToSchema;

use super::{Db, Page, Paging};
use crate::{domain::DateTime, error::Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SavedKind {
    Guardrail,
    Profile,
    Workflow,
}

/// One revision of a guardrail, a profile or a workflow.
#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Save {
    pub revision: i32,
    /// Null where nobody saved it by hand, as for one that ships with Leasehold.
    pub saved_by: Option<String>,
    pub saved_at: Option<DateTime>,
    /// As a PUT takes it.
    pub spec: Value,
    /// The spec of the revision before.
    #[serde(skip)]
    pub previous: Option<Value>,
}

/// Newest first.
pub async fn list(db: &mut Db, kind: SavedKind, name: &str, paging: &Paging) -> Result<Page<Save>> {
    let below = paging.number()?.unwrap_or(i64::MAX);
    let saves = newest_below(db, kind, name, below, paging.rows()).await?;
    Ok(paging.page(saves, |save| save.revision.to_string()))
}

pub async fn get(db: &mut Db, kind: SavedKind, name: &str, number: i32) -> Result<Option<Save>> {
    let mut found = newest_below(db, kind, name, i64::from(number) + 1, 1).await?;
    Ok(found.pop().filter(|save| save.revision == number))
}

/// Who saved a guardrail or a profile is known only from the audit trail.
async fn newest_below(
    db: &mut Db,
    kind: SavedKind,
    name: &str,
    below: i64,
    limit: i64,
) -> Result<Vec<Save>> {
    let sql = "
        with saves as (
            select revision, spec, null as saved_by, null::timestamptz as saved_at
            from guardrails where $1 = 'guardrail' and name = $2
            union all
            select revision, spec, null, null from profiles where $1 = 'profile' and name = $2
            union all
            select revision, spec, saved_by, saved_at
            from workflow_revisions where $1 = 'workflow' and name = $2
        )
        select s.revision, s.spec, coalesce(s.saved_by, entry.actor) as saved_by,
            coalesce(s.saved_at, entry.at) as saved_at,
            (select spec from saves where revision = s.revision - 1) as previous
        from (select * from saves where revision < $3 order by revision desc limit $4) s
            left join lateral (
                select actor, at from audit
                where last_word(target) = $2 and action = $1 || '.changed'
                    and after->'revision' = to_jsonb(s.revision)
                order by id desc limit 1
            ) entry on true
        order by s.revision desc";
    let select = query_as(sql).bind(kind.to_string()).bind(name).bind(below).bind(limit);
    Ok(select.fetch_all(db).await?)
}
