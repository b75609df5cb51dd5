//! The steps from an empty installation to one that tenants can use, and which of them are done.

use serde::Serialize;
use utoipa::ToSchema;

use super::{App, Paging, guardrails, single_sign_on};
use crate::{
    access::Caller,
    domain::{
        admission::Route,
        clusters::Cluster,
        listed,
        people::user::User,
        requests::{Kind, Workflow},
    },
    error::Result,
    store::{self, Db},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Progress {
    Done,
    Todo,
    /// Not done, and tenants can do without it.
    Optional,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = SetupStep)]
pub struct Step {
    /// `cluster`, `webhook`, `single_sign_on`, `approver` or `tenant`.
    pub name: &'static str,
    pub title: &'static str,
    pub state: Progress,
    /// How it stands, or what to do.
    pub detail: String,
    /// The page on which it is done, where there is one.
    pub path: Option<String>,
}

impl Step {
    fn new(
        name: &'static str,
        title: &'static str,
        (state, detail): (Progress, impl Into<String>),
    ) -> Self {
        Self { name, title, state, detail: detail.into(), path: None }
    }

    fn at(self, path: impl Into<String>) -> Self {
        Self { path: (self.state != Progress::Done).then(|| path.into()), ..self }
    }
}

pub async fn checklist(app: &App, caller: &Caller) -> Result<Vec<Step>> {
    caller.must_oversee()?;
    let db = &mut *app.db().await?;
    let clusters = store::clusters::list(db, &Paging::all()).await?.items;
    let cluster = match &clusters[..] {
        [] => (
            Progress::Todo,
            "Give Leasehold an account on a cluster, and paste its kubeconfig.".into(),
        ),
        all => (
            Progress::Done,
            format!("Registered: {}.", listed(all.iter().take(10).map(|it| &it.name))),
        ),
    };
    let sign_on = match single_sign_on::label(app) {
        Some(provider) => (Progress::Done, format!("People sign in with {provider}.")),
        None => {
            let variables =
                "LEASEHOLD_OIDC_ISSUER, LEASEHOLD_OIDC_CLIENT_ID and LEASEHOLD_OIDC_CLIENT_SECRET";
            let callback = app.link("/sign-in/oidc/callback");
            (
                Progress::Optional,
                format!(
                    "Register {callback} with your OpenID Connect provider, and restart with \
                     {variables}. Until then, people need local accounts."
                ),
            )
        }
    };
    let approver = match store::users::admins(db).await? {
        2.. => (Progress::Done, "Another admin can approve an admin's requests."),
        _ if others_can_approve(db).await? => {
            (Progress::Done, "A workflow names who else approves.")
        }
        _ => (
            Progress::Todo,
            "Nobody approves their own request. Add another admin, or a workflow that names \
             others who have an account.",
        ),
    };
    let tenant = match store::tenants::any(db).await? {
        true => (Progress::Done, "Its people can request namespaces."),
        false => (
            Progress::Todo,
            "A tenant is a team: its owners, its members and a budget. Each owner needs an account \
             first, so create one under People, or have them sign in once.",
        ),
    };
    Ok(vec![
        Step::new("cluster", "Register a cluster", cluster).at("/new/cluster"),
        webhook(app, db, &clusters).await?,
        Step::new("single_sign_on", "Turn on single sign-on", sign_on),
        Step::new("approver", "Add a second approver", approver).at("/new/user?admin=on"),
        Step::new("tenant", "Create a first tenant", tenant).at("/new/tenant"),
    ])
}

async fn others_can_approve(db: &mut Db) -> Result<bool> {
    let workflows = store::workflows::list(db, &Paging::all()).await?.items;
    let people = store::users::list(db, &Paging::all()).await?.items;
    Ok(workflows.iter().any(|workflow| spares_a_second_admin(workflow, &people)))
}

/// Whether people who exist could approve the only admin's request for a namespace.
fn spares_a_second_admin(Workflow { spec, .. }: &Workflow, people: &[User]) -> bool {
    let kinds = &spec.matches.kinds;
    if spec.stages.is_empty() || !(kinds.is_empty() || kinds.contains(&Kind::Namespace)) {
        return false;
    }
    let mut approvers = people.to_vec();
    approvers.retain(|person| spec.allow_self_approval || !person.admin);
    spec.unsatisfiable(&approvers).is_none()
}

async fn webhook(app: &App, db: &mut Db, clusters: &[Cluster]) -> Result<Step> {
    let step =
        |standing: (_, String)| Step::new("webhook", "Let clusters reach the webhook", standing);
    for cluster in clusters {
        let defaults = store::guardrails::status(db, &cluster.name).await?.mutation_problem;
        if let Some(why) = guardrails::unguarded(db, cluster).await?.or(defaults) {
            return Ok(step((Progress::Todo, format!("{}: {why}", cluster.name)))
                .at(format!("/clusters/{}", cluster.name)));
        }
    }
    let old = clusters.iter().filter(|cluster| Route::of(&cluster.capabilities) == Route::Webhook);
    let old = listed(old.map(|cluster| &cluster.name));
    Ok(step(match app.gate() {
        _ if clusters.is_empty() => (
            Progress::Todo,
            "Clusters before Kubernetes 1.30 need it for guardrails. It is tried as soon as one \
             is registered."
                .into(),
        ),
        Some(gate) if !old.is_empty() => {
            (Progress::Done, format!("It is reached at {} from {old}.", gate.url))
        }
        Some(_) => (
            Progress::Done,
            "Every cluster enforces guardrails by itself. The webhook is on, for pod defaults."
                .into(),
        ),
        None => (
            Progress::Done,
            "Every cluster enforces guardrails by itself. Only pod defaults would need \
             LEASEHOLD_WEBHOOK_LISTEN."
                .into(),
        ),
    }))
}
