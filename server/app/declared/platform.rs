//! What admins set directly: guardrails, profiles, workflows and clusters' settings.

use serde_json::Value;

use super::{Outcome, Run, Step, if_any};
use crate::{
    app::{
        clusters::{self, ClusterInput},
        guardrails, profiles, workflows,
    },
    domain::{
        admission::Guardrail,
        clusters::Cluster,
        formats::input,
        requests::WorkflowSpec,
        tenancy::profile::{Profile, ProfileSpec},
        values::names::{ClusterName, GuardrailName, ProfileName, WorkflowName},
    },
    error::{Error, Result},
};

impl Run<'_> {
    /// Whether a step changes something, which only an admin may.
    pub(super) fn takes(&self, step: &Step) -> Result<bool> {
        if step.outcome == Outcome::Unchanged {
            return Ok(false);
        }
        self.caller.must_be_admin().map(|()| true)
    }

    pub(super) async fn guardrail(&mut self, name: &GuardrailName, fields: &Value) -> Result<Step> {
        let before = if_any(guardrails::get(self.app, self.caller, name).await)?.map(|it| it.spec);
        let spec = guardrails::read(fields.to_string(), before.clone()).await?;
        let step = Step::between(before.as_ref(), &spec);
        if !self.takes(&step)? {
            return Ok(step);
        }
        if self.dry {
            let (guardrail, _): (Guardrail, _) = guardrails::checked(self.app, name, spec).await?;
            self.assumed.guardrails.insert(name.clone(), guardrail);
        } else {
            guardrails::put(self.app, self.caller, name, spec).await?;
        }
        Ok(step)
    }

    pub(super) async fn profile(&mut self, name: &ProfileName, spec: ProfileSpec) -> Result<Step> {
        let Self { app, caller, .. } = *self;
        let before = if_any(profiles::get(app, caller, name).await)?;
        let mut step = Step::between(before.as_ref().map(|before| &before.spec), &spec);
        if !self.takes(&step)? {
            return Ok(step);
        }
        if self.dry {
            step.warnings = profiles::try_put(app, caller, name, &spec, &self.assumed).await?;
            let revision = before.map_or(1, |before| before.revision + 1);
            self.assumed
                .profiles
                .insert(name.clone(), Profile { name: name.clone(), revision, spec });
        } else {
            step.warnings = profiles::put_with_warnings(app, caller, name, spec).await?.warnings;
        }
        Ok(step)
    }

    pub(super) async fn workflow(
        &mut self,
        name: &WorkflowName,
        spec: WorkflowSpec,
    ) -> Result<Step> {
        let stored = if_any(workflows::get(self.app, self.caller, name).await)?;
        let mut step = Step::between(stored.as_ref().map(|stored| &stored.workflow.spec), &spec);
        step.warnings = workflows::warnings(self.app, &spec, &self.assumed).await?;
        if !self.takes(&step)? {
            return Ok(step);
        }
        if self.dry {
            workflows::dry_run(self.app, name, &spec, &self.assumed).await?;
            self.assumed.workflows.insert(name.clone(), spec);
        } else {
            workflows::put(self.app, self.caller, name, spec).await?;
        }
        Ok(step)
    }

    pub(super) async fn cluster(&mut self, name: &ClusterName, fields: Value) -> Result<Step> {
        let Some(before) = if_any(clusters::get(self.app, self.caller, name).await)? else {
            let why = "It is not registered. That takes its kubeconfig, so do it by hand first.";
            return Err(Error::conflict(why));
        };
        let given: ClusterInput = input::read(fields)?;
        let settings = given.clone().over(before.settings.clone())?;
        let step = Step::between(Some(&before.settings), &settings);
        if !self.takes(&step)? {
            return Ok(step);
        }
        if self.dry {
            if settings.gateway && !before.settings.gateway {
                clusters::check_impersonation(self.app, name).await?;
            }
            let cluster = Cluster { settings, ..before };
            clusters::check_platform_namespaces(&mut *self.app.db().await?, &cluster).await?;
            self.assumed.clusters.insert(name.clone(), cluster);
        } else {
            clusters::update(self.app, self.caller, name, given).await?;
        }
        Ok(step)
    }
}
