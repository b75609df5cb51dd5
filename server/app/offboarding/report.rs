//! How far a person's offboarding has come, and what it leaves behind.

use serde::Serialize;
use utoipa::ToSchema;

use super::survivors::{self, Survivor};
use crate::{
    domain::{
        people::{subject::Hat, user::User},
        values::names::{TenantName, UserName, WorkflowName},
    },
    error::Result,
    store::{
        self, Db, Paging,
        users::leaving::{self, UnconfirmedRevocation},
    },
};

#[derive(Debug, Serialize, ToSchema)]
pub struct Offboarding {
    pub user: UserName,
    /// The tenants that they own, or owned until now.
    pub owns: Vec<TenantName>,
    /// Access that Leasehold cannot end by itself, or has not ended yet.
    pub survives: Vec<Survivor>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct OffboardingReport {
    #[serde(flatten)]
    pub offboarding: Offboarding,
    pub state: OffboardingState,
    /// Where the person may still be bound. Each is in `survives` too.
    pub unconfirmed: Vec<UnconfirmedRevocation>,
    /// The workflows that nobody could satisfy without this person.
    pub workflows: Vec<StrandedWorkflow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OffboardingState {
    /// The account is enabled, or is in a tenant.
    NotStarted,
    /// A cluster has yet to confirm that the person's bindings are gone.
    Ending,
    Ended,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct StrandedWorkflow {
    pub name: WorkflowName,
    /// Names the stage that lacks an approver.
    pub warning: String,
}

pub(super) async fn about(db: &mut Db, user: &User) -> Result<OffboardingReport> {
    let name = &user.name;
    let unconfirmed = leaving::unconfirmed_revocations(db, name).await?;
    let tenants = store::tenants::joined_by(db, &[Hat::user(name)]).await?;
    let state = if !user.disabled || !tenants.is_empty() {
        OffboardingState::NotStarted
    } else if unconfirmed.is_empty() {
        OffboardingState::Ended
    } else {
        OffboardingState::Ending
    };
    let survives = survivors::of(db, name, &unconfirmed).await?;
    Ok(OffboardingReport {
        offboarding: Offboarding { user: name.clone(), owns: user.owns.clone(), survives },
        state,
        unconfirmed,
        workflows: stranded_workflows(db, user).await?,
    })
}

async fn stranded_workflows(db: &mut Db, leaver: &User) -> Result<Vec<StrandedWorkflow>> {
    let mut without_them = store::users::list(db, &Paging::all()).await?.items;
    without_them.retain(|person| person.name != leaver.name);
    let mut with_them = without_them.clone();
    with_them.push(User { disabled: false, ..leaver.clone() });

    let mut stranded = Vec::new();
    for workflow in store::workflows::list(db, &Paging::all()).await?.items {
        let Some(warning) = workflow.spec.unsatisfiable(&without_them) else { continue };
        let lacked_one_anyway = workflow.spec.unsatisfiable(&with_them).as_ref() == Some(&warning);
        if !lacked_one_anyway {
            stranded.push(StrandedWorkflow { name: workflow.name, warning });
        }
    }
    Ok(stranded)
}
