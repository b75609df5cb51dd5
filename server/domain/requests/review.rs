//! A request's state machine: whose word is still needed, and what each act does.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Draft, Stage, WorkflowSpec};
use crate::{
    domain::{
        DateTime,
        people::{
            subject::{Hat, overlap},
            user::User,
        },
        values::names::{TenantName, UserName, WorkflowName},
    },
    error::{Error, Result},
};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    sqlx::Type,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum State {
    Pending,
    /// Approved, and not yet applied.
    Approved,
    Applied,
    /// Approved, and refused by the cluster.
    Failed,
    Rejected,
    Withdrawn,
    Expired,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    pub user: UserName,
    /// Counted from 0.
    pub stage: usize,
    pub at: DateTime,
}

/// The workflow that a request started with, and how far it has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    /// None for the fallback.
    pub workflow: Option<WorkflowName>,
    pub rules: WorkflowSpec,
    /// Why the stages differ from the workflow's.
    pub warning: Option<String>,
    /// Why the denial that it answers cannot be taken on trust.
    #[serde(default)]
    pub doubt: Option<String>,
    tenant: TenantName,
    /// The author, whoever stands behind an automation account, and a grant's recipient.
    interested: Vec<Hat>,
    pub approvals: Vec<Approval>,
    pub changes_requested_by: Option<UserName>,
}

impl Review {
    pub fn new(
        workflow: Option<WorkflowName>,
        rules: WorkflowSpec,
        draft: &Draft,
        author: &User,
    ) -> Self {
        let behind = author.automation_for.as_ref().map(|_| Hat::user(&author.created_by));
        let interested =
            [Some(Hat::user(&author.name)), behind, draft.recipient().map(|subject| subject.hat())];
        Self {
            workflow,
            rules,
            warning: None,
            doubt: None,
            tenant: draft.tenant.clone(),
            interested: interested.into_iter().flatten().collect(),
            approvals: Vec::new(),
            changes_requested_by: None,
        }
    }

    /// Adds the fallback's stage, unless an admin must approve already.
    pub fn require_admin(&mut self) {
        let admin = WorkflowSpec::fallback().stages.remove(0);
        if self.rules.stages.iter().all(|stage| stage.approvers != admin.approvers) {
            self.rules.stages.push(admin);
        }
    }

    pub fn given(&self, stage: usize) -> impl Iterator<Item = &UserName> {
        self.approvals
            .iter()
            .filter(move |approval| approval.stage == stage)
            .map(|approval| &approval.user)
    }

    fn missing(&self, stage: usize) -> usize {
        self.rules.stages[stage].required.saturating_sub(self.given(stage).count())
    }

    /// The stage that waits. None once all are satisfied.
    pub fn stage(&self) -> Option<usize> {
        (0..self.rules.stages.len()).find(|stage| self.missing(*stage) > 0)
    }

    pub fn approvers(&self) -> Vec<UserName> {
        self.approvals.iter().map(|approval| approval.user.clone()).collect()
    }

    /// Everyone whom any stage names.
    pub fn named(&self) -> Vec<Hat> {
        self.rules.stages.iter().flat_map(|stage| stage.approvers.hats(&self.tenant)).collect()
    }

    /// Whose word is awaited: the stage's approvers, or nobody while the author is asked for
    /// changes.
    pub fn waiting(&self) -> Vec<Hat> {
        let stage = self.stage().filter(|_| self.changes_requested_by.is_none());
        stage.map(|stage| self.rules.stages[stage].approvers.hats(&self.tenant)).unwrap_or_default()
    }

    /// Who does not count: the interested, and those who have counted once.
    pub fn barred(&self) -> Vec<Hat> {
        let interested =
            self.interested.iter().filter(|_| !self.rules.allow_self_approval).cloned();
        interested.chain(self.approvals.iter().map(|approval| Hat::user(&approval.user))).collect()
    }

    /// The stage in which `user` may speak now.
    pub fn voice(&self, user: &User) -> Result<usize> {
        let hats = user.hats();
        let stage = self
            .stage()
            .ok_or_else(|| Error::conflict("This request has all of its approvals."))?;
        let Stage { name, approvers, .. } = &self.rules.stages[stage];
        if self.approvals.iter().any(|approval| approval.user == user.name) {
            Err(Error::conflict("You have already approved this request. One person counts once."))
        } else if overlap(&hats, &self.barred()) {
            Err(Error::forbidden("Nobody approves their own request, or a grant to themselves."))
        } else if !user.can_approve() || !overlap(&hats, &approvers.hats(&self.tenant)) {
            Err(Error::forbidden(format!("The stage “{name}” waits for {}.", approvers.in_words())))
        } else {
            Ok(stage)
        }
    }

    pub fn may_approve(&self, user: &User) -> Result<usize> {
        let stage = self.voice(user)?;
        match &self.changes_requested_by {
            Some(asker) if *asker != user.name => Err(Error::conflict(format!(
                "{asker} asked for changes, which the author has not made."
            ))),
            _ => Ok(stage),
        }
    }

    /// Returns whether this was the last approval needed.
    pub fn approve(&mut self, user: &User, at: DateTime) -> Result<bool> {
        let stage = self.may_approve(user)?;
        self.changes_requested_by = None;
        self.approvals.push(Approval { user: user.name.clone(), stage, at });
        Ok(self.stage().is_none())
    }

    /// Admins and everyone whom a stage names may refuse a request, so one that nobody can approve
    /// can still be ended.
    pub fn may_refuse(&self, user: &User) -> Result<()> {
        if user.admin || (user.can_approve() && overlap(&user.hats(), &self.named())) {
            return Ok(());
        }
        Err(Error::forbidden("Only an admin or one of this request's approvers can do this."))
    }

    pub fn ask_for_changes(&mut self, user: &User) -> Result<()> {
        self.may_refuse(user)?;
        self.changes_requested_by = Some(user.name.clone());
        Ok(())
    }

    /// Voids the approvals given. Returns whether there were any.
    pub fn lapse(&mut self) -> bool {
        !std::mem::take(&mut self.approvals).is_empty()
    }

    /// Forgets the word of someone whose account is disabled.
    pub fn strike(&mut self, user: &UserName) {
        self.approvals.retain(|approval| approval.user != *user);
        self.changes_requested_by.take_if(|asker| asker == user);
    }

    /// The stage that the people who exist today could not satisfy, if there is one.
    pub fn unsatisfiable(&self, people: &[User]) -> Option<String> {
        let seats: Vec<_> = (0..self.rules.stages.len()).map(|stage| self.missing(stage)).collect();
        let barred = self.barred();
        let eligible = |stage: &Stage, user: &User| {
            let hats = user.hats();
            user.can_approve()
                && overlap(&hats, &stage.approvers.hats(&self.tenant))
                && !overlap(&hats, &barred)
        };
        self.rules.shortage(&seats, eligible, people)
    }
}

#[cfg(test)]
#[path = "review_tests.rs"]
mod tests;
