//! What rolling a profile out would change in each namespace, and what would not start again there.

use std::time::Duration;

use futures::{StreamExt, stream};
use serde::Serialize;
use tokio::time::{Instant, timeout_at};
use utoipa::ToSchema;

use super::get;
use crate::{
    access::Caller,
    app::{App, Paging, clusters, restarts, tenants},
    cluster::kinds,
    domain::{
        bundles::{self, ChangeSet, Spec},
        clusters::Cluster,
        tenancy::profile::ProfileSpec,
        values::names::{ClusterName, NamespaceName, ProfileName, TenantName},
    },
    error::Result,
    store::{self, namespaces::NamespaceFilter},
};

/// Each costs its cluster a dozen lists. A roll-out's own request looks at every namespace.
const MOST_SURVEYED: usize = 20;
const AT_ONCE: usize = 4;
const PATIENCE: Duration = Duration::from_secs(10);

/// What a roll-out would change in one namespace.
#[derive(Debug, Serialize, ToSchema)]
pub struct Impact {
    pub tenant: TenantName,
    pub cluster: ClusterName,
    pub namespace: NamespaceName,
    /// The revision of the profile that it is pinned to.
    pub pinned: i32,
    pub details: Vec<String>,
    /// What runs there and would not start again. Null where the cluster was not asked.
    pub refused: Option<Vec<String>>,
}

pub(super) struct Behind {
    pub impact: Impact,
    /// For the first few: its spec after the roll-out, and its cluster.
    to_survey: Option<Box<(Spec, Cluster)>>,
}

/// The caller's namespaces on this profile that a roll-out would change. `edit` tries a spec that
/// is not saved yet.
pub async fn impact(
    app: &App,
    caller: &Caller,
    name: &ProfileName,
    edit: Option<ProfileSpec>,
) -> Result<Vec<Impact>> {
    let behind = behind(app, caller, name, edit).await?;
    let deadline = Instant::now() + PATIENCE;
    let surveys = behind.into_iter().map(|behind| survey(app, behind, deadline));
    Ok(stream::iter(surveys).buffered(AT_ONCE).collect().await)
}

async fn survey(app: &App, Behind { impact, to_survey }: Behind, deadline: Instant) -> Impact {
    let Some((spec, cluster)) = to_survey.as_deref() else { return impact };
    let ask = async {
        let client = app.client(&cluster.name).await.ok()?;
        let live = client.get(kinds::NAMESPACE, "", &spec.name).await.ok()??;
        restarts::survey(app, &client, cluster, spec, &live).await.ok()
    };
    let survey = timeout_at(deadline, Box::pin(ask)).await.ok().flatten();
    Impact { refused: survey.map(|survey| survey.refused), ..impact }
}

pub(super) async fn behind(
    app: &App,
    caller: &Caller,
    name: &ProfileName,
    edit: Option<ProfileSpec>,
) -> Result<Vec<Behind>> {
    let mut profile = get(app, caller, name).await?;
    if let Some(spec) = edit.filter(|spec| *spec != profile.spec) {
        spec.check()?;
        // Saving it would leave every namespace a revision behind.
        profile.revision += 1;
        profile.spec = spec;
    }
    let db = &mut *app.db().await?;
    let (_, defaults) = store::settings::with_defaults(db).await?;
    let filter = NamespaceFilter { profile: Some(name.clone()), ..NamespaceFilter::default() };
    let mut behind = Vec::new();
    for namespace in
        store::namespaces::list(db, caller.scope(), &filter, &Paging::all()).await?.items
    {
        let current = store::revisions::current(db, &namespace).await?;
        let mut spec = Spec { profile: profile.clone(), ..current.spec };
        let tenant = tenants::find(db, caller.scope(), &namespace.tenant).await?;
        let cluster = clusters::find(db, &namespace.cluster).await?;
        spec.settle(&tenant, &cluster.settings);
        spec.place_on(&namespace.cluster);
        spec.guarding.defaults = defaults.clone();
        let details =
            bundles::describe(&ChangeSet::between(&current.bundle, &bundles::render(&spec)));
        if !details.is_empty() || namespace.profile_revision != profile.revision {
            let impact = Impact {
                tenant: namespace.tenant,
                cluster: namespace.cluster,
                namespace: namespace.name,
                pinned: namespace.profile_revision,
                details,
                refused: None,
            };
            let is_asked = behind.len() < MOST_SURVEYED && cluster.unreachable.is_none();
            behind.push(Behind { impact, to_survey: is_asked.then(|| (spec, cluster).into()) });
        }
    }
    Ok(behind)
}
