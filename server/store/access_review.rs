//! Who holds which role where: Leasehold's grants from the revisions, and other bindings as they
//! were seen.

mod cursor;
pub(crate) mod overdue;

use serde::{Deserialize, Serialize};
use sqlx::{Postgres, postgres::PgArguments, query::QueryAs, query_as};
use utoipa::{IntoParams, ToSchema};

use self::cursor::{Cursor, Place};
use super::{Db, Page, Paging, Scope, users};
use crate::{
    domain::{
        DateTime, Instant,
        bundles::Origin,
        requests::RequestId,
        values::names::{ClusterName, NamespaceName, TenantName, UserName},
    },
    error::Result,
};

const MOST_PLACES_AT_ONCE: usize = 500;

type Select<'q, T> = QueryAs<'q, Postgres, T, PgArguments>;

#[derive(Clone, Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Holding {
    pub cluster: ClusterName,
    /// Null for a ClusterRoleBinding, which holds in every namespace.
    pub namespace: Option<String>,
    pub tenant: Option<TenantName>,
    pub subject_kind: String,
    pub subject: String,
    /// A ServiceAccount's own namespace.
    pub subject_namespace: Option<String>,
    /// A ClusterRole, or `Role/name`.
    pub role: String,
    #[sqlx(json)]
    pub origin: Origin,
    /// The name of a binding that is in no namespace's bundle, or is for the whole cluster.
    pub binding: Option<String>,
    pub request: Option<RequestId>,
    #[sqlx(json)]
    pub approvers: Vec<UserName>,
    pub ends_at: Option<DateTime>,
    /// The namespace was frozen, which leaves at most `view` of the role.
    pub frozen: bool,
}

impl Holding {
    /// Whether it was past its end at that moment, and held all the same.
    pub(crate) fn is_overdue(&self, at: DateTime) -> bool {
        self.ends_at.is_some_and(|end| end <= at)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AccessFilter {
    pub tenant: Option<TenantName>,
    pub cluster: Option<ClusterName>,
    pub namespace: Option<NamespaceName>,
    /// What this person can reach, by name or through their groups. In any case of letters.
    pub user: Option<String>,
    /// As of then. A date means the end of that day, in UTC.
    pub at: Option<Instant>,
}

/// Bindings for a whole cluster are shown only to those who may read everything.
///
/// It works out the holdings of a few places at a time, until the page is full.
pub async fn list(
    db: &mut Db,
    scope: &Scope,
    filter: &AccessFilter,
    now: DateTime,
    paging: &Paging,
) -> Result<Page<Holding>> {
    let user = users::as_spelled(db, filter.user.clone()).await?;
    let filter = &AccessFilter { user, ..filter.clone() };
    let review = Review { scope, filter, at: filter.at.map_or(now, Instant::end) };
    let Cursor { place, skip } = paging.after_name().parse()?;
    let rows = paging.rows() as usize;
    // Most namespaces have two holdings or more.
    let at_once = (rows / 2 + 1).min(MOST_PLACES_AT_ONCE);
    let mut holdings = Vec::new();
    let mut next = Some(place);
    while let Some(first) = next.filter(|_| holdings.len() < skip.saturating_add(rows)) {
        let mut places = review.places(db, &first, at_once + 1).await?;
        next = if places.len() > at_once { places.pop() } else { None };
        holdings.extend(review.holdings(db, &places).await?);
    }
    holdings.truncate(skip.saturating_add(rows));
    let shown = &holdings[..holdings.len().saturating_sub(1)];
    let cursor = Cursor::after(shown).to_string();
    holdings.drain(..skip.min(holdings.len()));
    Ok(paging.page(holdings, |_| cursor.clone()))
}

/// What is asked. The parameters of its two statements are named at their heads.
struct Review<'a> {
    scope: &'a Scope,
    filter: &'a AccessFilter,
    at: DateTime,
}

const PLACES: &str = include_str!("access_review/places.sql");
const HOLDINGS: &str = include_str!("access_review/holdings.sql");

impl Review<'_> {
    async fn places(&self, db: &mut Db, first: &Place, limit: usize) -> Result<Vec<Place>> {
        let select = self.bound(query_as(PLACES)).bind(&first.cluster).bind(&first.namespace);
        Ok(select.bind(limit as i64).fetch_all(db).await?)
    }

    async fn holdings(&self, db: &mut Db, places: &[Place]) -> Result<Vec<Holding>> {
        let clusters: Vec<_> = places.iter().map(|place| &place.cluster).collect();
        let namespaces: Vec<_> = places.iter().map(|place| &place.namespace).collect();
        Ok(self.bound(query_as(HOLDINGS)).bind(clusters).bind(namespaces).fetch_all(db).await?)
    }

    /// It is planned anew each time, since the filters that are given decide which index serves.
    fn bound<'q, T>(&'q self, select: Select<'q, T>) -> Select<'q, T> {
        select
            .persistent(false)
            .bind(self.scope.everything())
            .bind(self.scope.tenants())
            .bind(self.at)
            .bind(&self.filter.tenant)
            .bind(&self.filter.cluster)
            .bind(&self.filter.namespace)
            .bind(&self.filter.user)
    }
}

/// The namespaces in which this person, or a group that they have been in, has ever held more than
/// `view`.
pub async fn once_written_by(db: &mut Db, user: &UserName) -> Result<Vec<(ClusterName, String)>> {
    let sql = "
        select distinct n.cluster, n.name
        from namespaces n join revisions r on r.namespace_id = n.id,
            jsonb_array_elements(r.spec->'grants') g
        where n.phase <> 'gone' and g->>'role' <> 'view' and (
            (g->'subject'->>'kind' = 'User' and g->'subject'->>'name' = $1)
            or (g->'subject'->>'kind' = 'Group' and g->'subject'->>'name' in (
                select unnest(groups) from group_history where user_name = $1)))";
    Ok(query_as(sql).bind(user).fetch_all(db).await?)
}
