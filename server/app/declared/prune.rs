//! Takes away what a set of files has made, and no longer declares.

use super::{Outcome, Run, Step, asking::Subject, if_any, or_refusal};
use crate::{
    access::Scope,
    app::{
        channels,
        namespaces::{self, Address},
        profiles, tenants,
    },
    domain::{
        requests::{Ask, Kind as RequestKind, ReleaseAsk, Source, State, UninstallAsk},
        tenancy::declared::{Kind, Within},
    },
    error::{Error, Result},
    store::{self, namespaces::Namespace, requests::Request, sets::Member},
};

impl Run<'_> {
    pub(super) async fn prune(&mut self) -> Result<()> {
        let Some(set) = &self.set else { return Ok(()) };
        let mut left =
            store::sets::members(&mut *self.app.db().await?, self.caller.name(), set).await?;
        left.retain(|member| !self.declared.contains(&(member.kind, member.name.clone())));
        left.sort_by_key(|member| std::cmp::Reverse(member.kind.turn()));
        let has_refusals = self.rows.iter().any(|row| row.object.outcome == Outcome::Refused);
        for member in left {
            let step = if has_refusals {
                let why = "It has left the files, but a run with a refusal prunes nothing";
                Some(Outcome::Waiting.because(why))
            } else {
                or_refusal(Box::pin(self.take_away(&member)).await)?.unwrap_or_else(Some)
            };
            let is_over = step
                .as_ref()
                .is_none_or(|it| matches!(it.outcome, Outcome::Pruned | Outcome::Unchanged));
            if is_over && !self.dry {
                store::sets::remove(&mut *self.app.db().await?, self.caller.name(), &member)
                    .await?;
            }
            self.rows.extend(step.map(|step| step.row(member.kind, member.name)));
        }
        Ok(())
    }

    /// None where nothing is left of it.
    async fn take_away(&mut self, member: &Member) -> Result<Option<Step>> {
        let Some(id) = member.request else { return self.delete(member).await.map(Some) };
        let found = store::requests::get(&mut *self.app.db().await?, Scope::SYSTEM, id).await?;
        let Some(request) = found else { return Ok(None) };
        match request.state {
            State::Pending => {
                self.withdraw(id).await?;
                let step = Outcome::Pruned.because(format!("It withdraws request {id}"));
                Ok(Some(Step { request: Some(id), ..step }))
            }
            State::Rejected | State::Withdrawn | State::Expired => Ok(None),
            State::Approved | State::Applied | State::Failed => match member.kind {
                Kind::Namespace => self.release(member, &request).await,
                Kind::Operator => self.uninstall(&request).await,
                _ => self.revoke(&request).await,
            },
        }
    }

    async fn delete(&mut self, Member { kind, name, .. }: &Member) -> Result<Step> {
        let Self { app, caller, dry, .. } = *self;
        caller.must_be_admin()?;
        let outcome = match kind {
            Kind::Tenant if dry => {
                tenants::try_delete(app, caller, &parsed(name)?, &self.assumed).await
            }
            Kind::Tenant => tenants::delete(app, caller, &parsed(name)?).await,
            Kind::Profile if dry => {
                profiles::deletable(&mut *app.begin().await?, caller, &parsed(name)?)
                    .await
                    .map(drop)
            }
            Kind::Profile => profiles::delete(app, caller, &parsed(name)?).await,
            Kind::Channel if dry => Ok(()),
            Kind::Channel => channels::delete(app, caller, &parsed(name)?).await,
            // Without it, requests would go to a workflow that may be laxer.
            _ => Err(Error::conflict(format!(
                "Pruning it takes a person. An admin can delete it at {}",
                app.link(&format!("/workflows/{name}"))
            ))),
        };
        match outcome {
            Ok(()) => {
                self.assumed.deleted.insert((*kind, name.clone()));
                Ok(Outcome::Pruned.because("It has left the files, and is deleted"))
            }
            Err(Error::Conflict(why)) => {
                Ok(Outcome::Waiting.because(format!("It has left the files. {why}")))
            }
            Err(error) => Err(error),
        }
    }

    async fn find(&self, at: Option<Address>) -> Result<Option<(Address, Namespace)>> {
        let Some(at) = at else { return Ok(None) };
        let found = namespaces::find(&mut *self.app.db().await?, self.caller.scope(), &at).await;
        Ok(if_any(found)?.map(|record| (at, record)))
    }

    async fn release(&mut self, member: &Member, made_by: &Request) -> Result<Option<Step>> {
        let Some((at, record)) = self.find(Address::read(&member.name)).await? else {
            return Ok(None);
        };
        let maker = store::revisions::first_request(&mut *self.app.db().await?, &record).await?;
        let is_going = record.life.deletes_at.is_some() || record.life.let_go;
        if maker != Some(made_by.id) || record.tenant != made_by.draft.tenant || is_going {
            return Ok(None);
        }
        let place = (&at.cluster, &at.namespace);
        let subject = Subject {
            source: Source::Prune,
            ..Subject::namespace(&record.tenant, place, &[RequestKind::Release])
        };
        let asked = self.ask(&subject, Some(Ask::Release(ReleaseAsk { keep: false }))).await?;
        Ok(Some(kept_if_rejected(asked.step)))
    }

    async fn uninstall(&mut self, made_by: &Request) -> Result<Option<Step>> {
        let (Ask::Install(install), Some(cluster)) = (&made_by.draft.ask, &made_by.draft.cluster)
        else {
            return Ok(None);
        };
        let operator = &install.operator;
        let found =
            store::installations::get(&mut *self.app.db().await?, cluster, operator).await?;
        if found.is_none_or(|installation| installation.wanted.is_none()) {
            return Ok(None);
        }
        let ask = Ask::Uninstall(UninstallAsk { operator: operator.clone() });
        let asked = self.ask_about_operator(cluster, operator, Some(ask), Source::Prune).await?;
        Ok(Some(kept_if_rejected(asked.step)))
    }

    async fn revoke(&self, made_by: &Request) -> Result<Option<Step>> {
        let at = made_by.draft.place().map(|(cluster, namespace)| Address {
            cluster: cluster.clone(),
            namespace: namespace.clone(),
        });
        let Some((at, record)) = self.find(at).await? else { return Ok(None) };
        let spec = store::revisions::current(&mut *self.app.db().await?, &record).await?.spec;
        if !Within::is_left_of(made_by.id, &spec) {
            return Ok(None);
        }
        let caller = &self.caller.for_pruning_in(&record.tenant);
        caller.must_govern(&record.tenant)?;
        match &made_by.draft.ask {
            _ if self.dry => {}
            Ask::Operator(grant) => {
                namespaces::revoke_operator(self.app, caller, &at, &grant.operator).await?
            }
            _ => namespaces::revoke(self.app, caller, &at, made_by.id).await?,
        }
        Ok(Some(Outcome::Pruned.because("It has left the files, and is revoked")))
    }
}

/// An approver has decided that it stays, so the set lets go of it.
fn kept_if_rejected(step: Step) -> Step {
    match (step.outcome, step.request) {
        (Outcome::Refused, Some(id)) => {
            let why =
                format!("Request {id} was rejected, so it stays, and is no longer this set's");
            Step { request: Some(id), ..Outcome::Unchanged.because(why) }
        }
        _ => step,
    }
}

fn parsed<T: std::str::FromStr<Err = String>>(name: &str) -> Result<T> {
    name.parse().map_err(|why| Error::invalid("name", why))
}
