//! What takes a request: every namespace, and a tenant or budget that someone other than an admin
//! declares.

use super::{Outcome, Run, Step, if_any};
use crate::{
    app::{
        Paging, clusters,
        namespaces::{self, Address},
        profiles,
        requests::{self, Background, Decision, RequestFilter, Verdict},
        tenants::{self, TenantPatch},
    },
    domain::{
        requests::{Ask, BudgetAsk, Draft, Kind as RequestKind, Source, State, TenantAsk},
        tenancy::{
            declared::{Kind, Namespace},
            tenant::Tenant,
        },
        values::names::TenantName,
    },
    error::{Error, Result},
    store::{self, requests::Request},
};

/// Starts the reason of each request that a file opens.
const DECLARED: &str = "Declared in a file.";
/// How far back the requests about one namespace or tenant are looked at.
const RECENT: i64 = 50;

impl Run<'_> {
    pub(super) async fn namespace(&self, wanted: &Namespace) -> Result<Step> {
        let (app, caller) = (self.app, self.caller);
        let at = Address { cluster: wanted.cluster.clone(), namespace: wanted.name.clone() };
        let current = {
            let db = &mut *app.db().await?;
            clusters::find(db, &at.cluster).await?;
            match if_any(namespaces::find(db, caller.scope(), &at).await)? {
                Some(record) => Some(store::revisions::current(db, &record).await?.spec),
                None => None,
            }
        };
        if let Some(owner) =
            current.as_ref().map(|spec| &spec.tenant).filter(|owner| **owner != wanted.tenant)
        {
            return Err(Error::invalid(
                "tenant",
                format!("It belongs to {owner}. Move it with a transfer request first."),
            ));
        }
        if self.awaits(Kind::Profile, &wanted.profile) {
            return Ok(Outcome::Requested
                .because(format!("With the profile {} as it is declared", wanted.profile)));
        }
        if self.awaits(Kind::Tenant, &wanted.tenant) && current.is_none() {
            let exists =
                if_any(tenants::find(&mut *app.db().await?, caller.scope(), &wanted.tenant).await)?
                    .is_some();
            if self.dry && caller.is_admin() {
                return Ok(Outcome::Requested
                    .because(format!("For the tenant {} as it is declared", wanted.tenant)));
            } else if !exists {
                return Ok(Outcome::Waiting.because(format!(
                    "Apply this again once the tenant {} is approved",
                    wanted.tenant
                )));
            }
        }
        let latest = if_any(profiles::get(app, caller, &wanted.profile).await)?;
        let latest =
            latest.ok_or_else(|| Error::invalid("profile", "There is no such profile."))?;
        self.ask(&wanted.tenant, Some(at), wanted.ask(current.as_ref(), &latest)).await
    }

    pub(super) async fn ask_for_tenant(
        &self,
        before: Option<Tenant>,
        wanted: Tenant,
    ) -> Result<Step> {
        let Tenant { name, owners, members, mut budget, .. } = wanted.clone();
        let Some(before) = before else {
            return self
                .ask(&name, None, Some(Ask::Tenant(TenantAsk { owners, members, budget })))
                .await;
        };
        if owners != before.owners || before.budget.keys().any(|key| !budget.contains_key(key)) {
            return Err(Error::forbidden(
                "Only an admin changes a tenant's owners, or lifts a cap from its budget.",
            ));
        }
        let members = Some(members).filter(|members| *members != before.members);
        if members.is_some() {
            self.caller.must_govern(&name)?;
            tenants::check_newcomers(&mut *self.app.db().await?, Some(&before), &wanted).await?;
        }
        budget.retain(|key, amount| before.budget.get(key) != Some(amount));
        let mut step = self
            .ask(&name, None, (!budget.is_empty()).then_some(Ask::Budget(BudgetAsk { budget })))
            .await?;
        if members.is_some() {
            if !self.dry {
                tenants::update(
                    self.app,
                    self.caller,
                    &name,
                    TenantPatch { members, ..TenantPatch::default() },
                )
                .await?;
            }
            if step.outcome == Outcome::Unchanged {
                step = Outcome::Changed.because("members");
            } else {
                step.add_sentence("Its members change at once");
            }
        }
        Ok(step)
    }

    /// Sees that one request for `ask` is open, and withdraws the caller's own for what a file said
    /// before.
    async fn ask(
        &self,
        tenant: &TenantName,
        at: Option<Address>,
        ask: Option<Ask>,
    ) -> Result<Step> {
        let earlier = self.earlier_requests(tenant, at.as_ref()).await?;
        let mut step = match &ask {
            Some(ask) => self.see_that_one_is_open(tenant, at, ask, &earlier).await?,
            None => Outcome::Unchanged.because(""),
        };
        if step.outcome == Outcome::Refused {
            return Ok(step);
        }
        for request in &earlier {
            let is_own = request.author == *self.caller.name() && is_from_a_file(request);
            let is_outdated = Some(&request.draft.ask) != ask.as_ref();
            if request.state == State::Pending && is_own && is_outdated {
                self.withdraw(request).await?;
                step.add_sentence(&format!("It withdraws request {}", request.id));
            }
        }
        Ok(step)
    }

    /// The latest requests about a namespace, or else about the tenant itself, that are pending or
    /// came from a file. Newest first.
    async fn earlier_requests(
        &self,
        tenant: &TenantName,
        at: Option<&Address>,
    ) -> Result<Vec<Request>> {
        let kinds = match at {
            Some(_) => vec![None],
            None => vec![Some(RequestKind::Budget), Some(RequestKind::Tenant)],
        };
        let db = &mut *self.app.db().await?;
        let mut earlier = Vec::new();
        for kind in kinds {
            let filter = RequestFilter {
                kind,
                tenant: Some(tenant.clone()),
                cluster: at.map(|at| at.cluster.clone()),
                namespace: at.map(|at| at.namespace.clone()),
                ..RequestFilter::default()
            };
            let recent = Paging::first(RECENT);
            let page = store::requests::list(db, self.caller.scope(), &filter, &recent).await?;
            earlier.extend(page.items);
        }
        earlier.retain(|request| request.state == State::Pending || is_from_a_file(request));
        Ok(earlier)
    }

    async fn see_that_one_is_open(
        &self,
        tenant: &TenantName,
        at: Option<Address>,
        ask: &Ask,
        earlier: &[Request],
    ) -> Result<Step> {
        let is_same_and =
            |request: &Request, state| request.draft.ask == *ask && request.state == state;
        if let Some(open) = earlier.iter().find(|request| is_same_and(request, State::Pending)) {
            let waiting = Outcome::Waiting.because(&open.terms.summary);
            return Ok(Step { request: Some(open.id), ..waiting });
        }
        if let Some(last) = earlier.first().filter(|last| is_same_and(last, State::Rejected)) {
            let why = format!(
                "Request {} asked for this, and was rejected. Change the file, or ask by hand.",
                last.id
            );
            return Ok(Step { request: Some(last.id), ..Outcome::Refused.because(why) });
        }
        let reason = format!("{DECLARED} {}", self.reason.as_deref().unwrap_or_default());
        let (cluster, namespace) = at.map(|at| (at.cluster, at.namespace)).unzip();
        let draft = Draft {
            tenant: tenant.clone(),
            cluster,
            namespace,
            reason: reason.parse().expect("a line fits in a note"),
            ask: ask.clone(),
        };
        Box::pin(self.open(draft)).await
    }

    async fn open(&self, draft: Draft) -> Result<Step> {
        let (request, terms) = if self.dry {
            let preview = requests::preview(self.app, self.caller, &draft).await?;
            Error::unless_empty(preview.errors)?;
            (None, preview.terms)
        } else {
            let background = Background { source: Source::File, ..Background::default() };
            let request = requests::submit_from(self.app, self.caller, draft, background).await?;
            (Some(request.id), request.terms)
        };
        let mut step = Step { request, ..Outcome::Requested.because(terms.summary) };
        for warning in &terms.warnings {
            step.add_sentence(&format!("Warning: {warning}"));
        }
        Ok(step)
    }

    async fn withdraw(&self, request: &Request) -> Result<()> {
        if self.dry {
            return Ok(());
        }
        let comment = Some("The file has changed.".parse().expect("a note"));
        let decision = Decision { digest: None, comment };
        requests::decide(self.app, self.caller, request.id, Verdict::Withdraw, decision).await?;
        Ok(())
    }
}

fn is_from_a_file(request: &Request) -> bool {
    request.review.source == Source::File
}
