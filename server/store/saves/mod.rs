//! The earlier revisions of what can be edited.

mod trail;

use serde::Serialize;
use serde_json::Value;
use sqlx::query_as;
pub use trail::Trail;
use utoipa::ToSchema;

use super::{Db, Page, Paging};
use crate::{domain::DateTime, error::Result};

/// One revision of something that can be edited.
#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Save {
    pub revision: i32,
    /// Null where nobody saved it by hand, as for one that ships with Leasehold.
    pub saved_by: Option<String>,
    pub saved_at: Option<DateTime>,
    /// As a PUT or a PATCH takes it. It never holds a credential.
    pub spec: Value,
    /// The spec of the revision before.
    #[serde(skip)]
    pub previous: Option<Value>,
}

/// Which revisions to read: the newest `count` whose numbers are below `below`.
#[derive(Clone, Copy)]
pub struct Window {
    below: i64,
    count: i64,
}

impl Window {
    pub fn of_page(paging: &Paging) -> Result<Self> {
        Ok(Self { below: paging.number()?.unwrap_or(i64::MAX), count: paging.rows() })
    }

    pub fn ending_at(number: i32) -> Self {
        Self { below: i64::from(number) + 1, count: 1 }
    }
}

/// `saves` are those of [`Window::of_page`].
pub fn page(saves: Vec<Save>, paging: &Paging) -> Page<Save> {
    paging.page(saves, |save| save.revision.to_string())
}

/// The tables that hold revisions. All else has them only in the audit trail.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Table {
    Guardrail,
    Profile,
    Workflow,
}

/// Newest first. Who saved a guardrail or a profile is known only from the audit trail.
pub async fn in_table(db: &mut Db, table: Table, name: &str, window: Window) -> Result<Vec<Save>> {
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
    let select = query_as(sql).bind(table.to_string()).bind(name);
    Ok(select.bind(window.below).bind(window.count).fetch_all(db).await?)
}
