//! What admins set directly: guardrails, profiles, workflows and tenants.

use serde::Serialize;
use serde_json::Value;

use super::{Outcome, Run, Step, if_any};
use crate::{
    app::{
        guardrails, profiles,
        tenants::{self, TenantPatch},
        workflows,
    },
    domain::{
        listed,
        requests::WorkflowSpec,
        tenancy::{
            declared::{Kind, differences},
            profile::ProfileSpec,
            tenant::Tenant,
        },
        values::names::{GuardrailName, ProfileName, TenantName, WorkflowName},
    },
    error::Result,
};

impl Run<'_> {
    /// Stores `wanted` unless it is what is there. A dry run only checks it.
    async fn set<T: Serialize>(
        &self,
        (before, wanted): (Option<&T>, &T),
        check: impl AsyncFnOnce() -> Result<()>,
        store: impl AsyncFnOnce() -> Result<()>,
    ) -> Result<Step> {
        let step = match before.map(|before| differences(before, wanted)) {
            Some(fields) if fields.is_empty() => return Ok(Outcome::Unchanged.because("")),
            Some(fields) => Outcome::Changed.because(listed(fields)),
            None => Outcome::Created.because(""),
        };
        self.caller.must_be_admin()?;
        if self.dry { check().await } else { store().await }.map(|()| step)
    }

    pub(super) async fn guardrail(&self, name: &GuardrailName, fields: &Value) -> Result<Step> {
        let before = if_any(guardrails::get(self.app, self.caller, name).await)?
            .map(|guardrail| guardrail.spec);
        let spec = guardrails::read(fields.to_string(), before.clone()).await?;
        let check = async || guardrails::checked(self.app, name, spec.clone()).await.map(drop);
        let store =
            async || guardrails::put(self.app, self.caller, name, spec.clone()).await.map(drop);
        self.set((before.as_ref(), &spec), check, store).await
    }

    pub(super) async fn profile(&self, name: &ProfileName, spec: ProfileSpec) -> Result<Step> {
        let before =
            if_any(profiles::get(self.app, self.caller, name).await)?.map(|profile| profile.spec);
        let check = async || {
            let mut rest = spec.clone();
            rest.guardrails.retain(|guardrail, _| !self.awaits(Kind::Guardrail, guardrail));
            guardrails::must_exist(&mut *self.app.db().await?, &rest).await
        };
        let store =
            async || profiles::put(self.app, self.caller, name, spec.clone()).await.map(drop);
        self.set((before.as_ref(), &spec), check, store).await
    }

    pub(super) async fn workflow(&self, name: &WorkflowName, spec: WorkflowSpec) -> Result<Step> {
        let stored = if_any(workflows::get(self.app, self.caller, name).await)?;
        let before = stored.as_ref().map(|stored| &stored.workflow.spec);
        let tenants = self.coming_tenants();
        let check = async || workflows::dry_run(self.app, name, &spec, &tenants).await;
        let store =
            async || workflows::put(self.app, self.caller, name, spec.clone()).await.map(drop);
        let mut step = self.set((before, &spec), check, store).await?;
        for warning in workflows::warnings(self.app, &spec, &tenants).await? {
            let separator = if step.detail.is_empty() { "" } else { " " };
            step.detail = format!("{}{separator}Warning: {warning}", step.detail);
        }
        Ok(step)
    }

    fn coming_tenants(&self) -> Vec<TenantName> {
        let tenants = self.coming.iter().filter(|(kind, _)| *kind == Kind::Tenant);
        tenants.filter_map(|(_, name)| name.parse().ok()).collect()
    }

    pub(super) async fn tenant(&self, wanted: Tenant) -> Result<Step> {
        let (app, caller) = (self.app, self.caller);
        let before =
            if_any(tenants::find(&mut *app.db().await?, caller.scope(), &wanted.name).await)?;
        let before = before.map(|tenant| Tenant { disabled: Vec::new(), ..tenant });
        if !caller.is_admin() {
            return Box::pin(self.ask_for_tenant(before, wanted)).await;
        }
        let check = async || {
            tenants::check_newcomers(&mut *app.db().await?, before.as_ref(), &wanted).await
        };
        let store = async || {
            let Tenant { name, owners, members, budget, .. } = wanted.clone();
            let patch =
                TenantPatch { owners: Some(owners), members: Some(members), budget: Some(budget) };
            match before {
                Some(_) => tenants::update(app, caller, &name, patch).await.map(drop),
                None => tenants::create(app, caller, wanted.clone().into()).await.map(drop),
            }
        };
        self.set((before.as_ref(), &wanted), check, store).await
    }
}
