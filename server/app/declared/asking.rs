//! What takes a request: every namespace, and a tenant or budget that someone other than an admin
//! declares.

use super::{Outcome, Run, Step, if_any};
use crate::{
    app::{
        Paging, clusters, namespaces,
        namespaces::Address,
        profiles, requests,
        requests::{Decision, RequestFilter, Verdict},
        tenants,
        tenants::TenantPatch,
    },
    domain::{
        requests::{Ask, BudgetAsk, Draft, Kind as RequestKind, State, TenantAsk},
        tenancy::{
            declared::{Kind, Namespace},
            tenant::Tenant,
        },
        values::names::TenantName,
    },
    error::{Error, Result},
    store,
    store::requests::Request,
};

/// Starts the reason of each request that a file opens, and so tells those from the ones that
/// people make.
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
            step = match step.outcome {
                Outcome::Unchanged => Outcome::Changed.because("members"),
                _ => {
                    Step { detail: format!("{}. Its members change at once", step.detail), ..step }
                }
            };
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
        let (app, caller) = (self.app, self.caller);
        let (cluster, namespace) = at.map(|at| (at.cluster, at.namespace)).unzip();
        let filter = RequestFilter {
            tenant: Some(tenant.clone()),
            cluster: cluster.clone(),
            namespace: namespace.clone(),
            ..RequestFilter::default()
        };
        let mut earlier = Vec::new();
        let kinds = if namespace.is_some() {
            &[None][..]
        } else {
            &[Some(RequestKind::Budget), Some(RequestKind::Tenant)]
        };
        for kind in kinds {
            let filter = RequestFilter { kind: *kind, ..filter.clone() };
            earlier.extend(
                store::requests::list(
                    &mut *app.db().await?,
                    caller.scope(),
                    &filter,
                    &Paging::first(RECENT),
                )
                .await?
                .items,
            );
        }
        earlier.retain(|request| {
            request.state == State::Pending || request.draft.reason.starts_with(DECLARED)
        });
        let is_it = |request: &&Request| Some(&request.draft.ask) == ask.as_ref();
        let mut step = match (
            &ask,
            earlier.iter().filter(is_it).find(|request| request.state == State::Pending),
        ) {
            (None, _) => Outcome::Unchanged.because(""),
            (_, Some(open)) => {
                Step { request: Some(open.id), ..Outcome::Waiting.because(&open.terms.summary) }
            }
            (Some(ask), None) => {
                if let Some(Request { id, .. }) =
                    earlier.first().filter(is_it).filter(|last| last.state == State::Rejected)
                {
                    let why = format!(
                        "Request {id} asked for this, and was rejected. Change the file, or ask \
                         by hand."
                    );
                    return Ok(Step { request: Some(*id), ..Outcome::Refused.because(why) });
                }
                let reason = format!("{DECLARED} {}", self.reason.as_deref().unwrap_or_default())
                    .parse()
                    .expect("a line fits in a note");
                self.open(Draft {
                    tenant: tenant.clone(),
                    cluster,
                    namespace,
                    reason,
                    ask: ask.clone(),
                })
                .await?
            }
        };
        let own =
            earlier.iter().filter(|it| it.state == State::Pending && it.author == *caller.name());

        for outdated in own.filter(|it| it.draft.reason.starts_with(DECLARED) && !is_it(it)) {
            if !self.dry {
                let comment = Some("The file has changed.".parse().expect("a note"));
                requests::decide(
                    app,
                    caller,
                    outdated.id,
                    Verdict::Withdraw,
                    Decision { digest: None, comment },
                )
                .await?;
            }
            step.detail = format!("{}. It withdraws request {}", step.detail, outdated.id)
                .trim_start_matches(". ")
                .into();
        }
        Ok(step)
    }

    async fn open(&self, draft: Draft) -> Result<Step> {
        if self.dry {
            let preview = requests::preview(self.app, self.caller, &draft).await?;
            return Error::unless_empty(preview.errors)
                .map(|()| Outcome::Requested.because(preview.terms.summary));
        }
        let request = requests::submit(self.app, self.caller, draft).await?;
        Ok(Step { request: Some(request.id), ..Outcome::Requested.because(request.terms.summary) })
    }
}
