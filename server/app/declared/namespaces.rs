//! What takes a request on a cluster: namespaces, what is within them, and operators.

use super::{
    Coming, Outcome, Run, Step,
    asking::{Asked, Subject},
    if_any, or_refusal,
};
use crate::{
    app::{
        Paging, clusters,
        namespaces::{self, Address},
        profiles,
    },
    domain::{
        DateTime,
        bundles::Spec,
        moment,
        requests::{Ask, InstallAsk, Kind as RequestKind, Source},
        tenancy::declared::{Kind, Namespace, Operator, Spread, Within},
        values::names::{ClusterName, NamespaceName, TenantName},
    },
    error::{Error, Result},
    store::{self, sets::Member},
};

/// A release is among them so that a namespace which returns to the files has its own withdrawn.
const OF_A_NAMESPACE: &[RequestKind] = &[
    RequestKind::Namespace,
    RequestKind::Quota,
    RequestKind::Rollout,
    RequestKind::Extend,
    RequestKind::Release,
];

impl Run<'_> {
    pub(super) async fn spread(&mut self, spread: &Spread) -> Result<Vec<Step>> {
        let mut clusters = clusters::list(self.app, self.caller, &Paging::all()).await?.items;
        clusters.retain(|stored| !self.assumed.clusters.contains_key(&stored.name));
        clusters.extend(self.assumed.clusters.values().cloned());
        let each = spread.on(&clusters)?;
        for namespace in &each {
            if !self.declared.insert((Kind::Namespace, namespace.label())) {
                return Err(Error::conflict(format!("{} is declared twice.", namespace.label())));
            }
        }
        self.namespaces(&each).await
    }

    /// `each` is one namespace on each of its clusters. Those that need the same share a request.
    pub(super) async fn namespaces(&mut self, each: &[Namespace]) -> Result<Vec<Step>> {
        let Some(first) = each.first() else { return Ok(Vec::new()) };
        if self.coming(Kind::Tenant, &first.tenant).is_some() {
            for namespace in each {
                self.coming.insert((Kind::Namespace, namespace.label()), Coming::OnApproval);
            }
            return Ok(vec![after_approval_of("tenant", &first.tenant)]);
        }
        let mut asks: Vec<(Ask, Vec<ClusterName>)> = Vec::new();
        for namespace in each {
            for ask in self.asks_for(namespace).await? {
                match asks.iter_mut().find(|(known, _)| *known == ask) {
                    Some((_, clusters)) => clusters.push(namespace.cluster.clone()),
                    None => asks.push((ask, vec![namespace.cluster.clone()])),
                }
            }
        }
        let subject = Subject {
            clusters: each.iter().map(|namespace| namespace.cluster.clone()).collect(),
            namespace: Some(&first.name),
            ..Subject::tenant(&first.tenant, OF_A_NAMESPACE)
        };
        let earlier = self.earlier_requests(&subject).await?;
        let mut drafts = Vec::new();
        let mut steps = Vec::new();
        for (ask, clusters) in asks {
            let draft = self.draft(&Subject { clusters: clusters.clone(), ..subject.clone() }, ask);
            let asked = self.see_that_one_is_open(&draft, Source::File, &earlier).await;
            let asked = or_refusal(asked)?.unwrap_or_else(Asked::from);
            for cluster in clusters.iter().filter(|_| draft.kind() == RequestKind::Namespace) {
                self.note(Kind::Namespace, format!("{cluster}/{}", first.name), &asked).await?;
            }
            drafts.push(draft);
            steps.push(asked.step);
        }
        // A refusal is last, so that it keeps the earlier requests open.
        steps.sort_by_key(|step| step.outcome == Outcome::Refused);
        let mut last = steps.pop().unwrap_or_else(|| Outcome::Unchanged.because(""));
        self.withdraw_outdated(&earlier, &drafts, &mut last).await?;
        steps.push(last);
        Ok(steps)
    }

    async fn asks_for(&self, wanted: &Namespace) -> Result<Vec<Ask>> {
        clusters::get(self.app, self.caller, &wanted.cluster).await?;
        let current = self.current(&wanted.cluster, &wanted.name).await?;
        if let Some(Spec { tenant, .. }) = current.as_ref().filter(|it| it.tenant != wanted.tenant)
        {
            let why = format!("It belongs to {tenant}. Move it with a transfer request first.");
            return Err(Error::invalid("tenant", why));
        }
        if let Some(end) = current.as_ref().and_then(released_until) {
            return Err(Error::conflict(format!(
                "It is released, and is deleted on {}. Restore it, or take it out of the files.",
                moment(&end)
            )));
        }
        let stored = if_any(profiles::get(self.app, self.caller, &wanted.profile).await)?;
        let held = current.as_ref().filter(|current| wanted.holds(current)).map(|it| &it.profile);
        let latest = self.assumed.profiles.get(&wanted.profile).or(stored.as_ref()).or(held);
        let latest =
            latest.ok_or_else(|| Error::invalid("profile", "There is no such profile."))?;
        let ask = wanted.ask(current.as_ref(), latest);
        let rolls_out = matches!(ask, Some(Ask::Rollout(_)));
        if rolls_out && wanted.profile_revision.is_some_and(|number| number != latest.revision) {
            let why = format!(
                "This change takes a roll-out, which brings revision {}. Name that, or none.",
                latest.revision
            );
            return Err(Error::invalid("profile_revision", why));
        }
        Ok(ask.into_iter().chain(current.and_then(|it| wanted.ask_for_end(&it))).collect())
    }

    async fn current(&self, cluster: &ClusterName, name: &NamespaceName) -> Result<Option<Spec>> {
        let db = &mut *self.app.db().await?;
        let at = Address { cluster: cluster.clone(), namespace: name.clone() };
        match if_any(namespaces::find(db, self.caller.scope(), &at).await)? {
            Some(record) => Ok(Some(store::revisions::current(db, &record).await?.spec)),
            None => Ok(None),
        }
    }

    /// Records what a request makes, for the objects that follow and for pruning.
    async fn note(&mut self, kind: Kind, name: String, asked: &Asked) -> Result<()> {
        self.coming.extend(asked.coming.map(|coming| ((kind, name.clone()), coming)));
        if asked.own_request.is_some() {
            self.remember(Member { kind, name, request: asked.own_request }).await?;
        }
        Ok(())
    }

    pub(super) async fn within(&mut self, wanted: &Within) -> Result<Step> {
        let (cluster, name) = wanted.place();
        let ask = wanted.ask();
        let mut needed = vec![(Kind::Namespace, name.as_str())];
        needed.extend(wanted.peer().map(|peer| (Kind::Namespace, peer.as_str())));
        if let Ask::Operator(grant) = &ask {
            needed.push((Kind::Operator, &grant.operator));
        }
        let current = self.current(cluster, name).await?;
        if current.as_ref().is_some_and(|current| wanted.is_in(current)) {
            return Ok(Outcome::Unchanged.because(""));
        }
        let coming = |(kind, name): &(Kind, &str)| self.coming(*kind, &format!("{cluster}/{name}"));
        if let Some((kind, name)) = needed.iter().find(|it| coming(it) == Some(Coming::OnApproval))
        {
            return Ok(after_approval_of(&kind.to_string().to_lowercase(), name));
        }
        if let Some((_, name)) = needed.iter().find(|it| coming(it).is_some()) {
            let why = format!("It is asked for once {name} is there, and checked only then");
            return Ok(Outcome::Requested.because(why));
        }
        let current = current.ok_or(Error::NotFound("namespace"))?;
        let kinds = [ask.kind()];
        let subject = Subject::namespace(&current.tenant, (cluster, name), &kinds);
        // The others of its kind here are other objects'.
        let mut earlier = self.earlier_requests(&subject).await?;
        earlier.retain(|request| request.draft.ask == ask);
        let draft = self.draft(&subject, ask);
        let asked = self.see_that_one_is_open(&draft, Source::File, &earlier).await?;
        self.note(wanted.kind(), wanted.label(), &asked).await?;
        Ok(asked.step)
    }

    pub(super) async fn operator(&mut self, wanted: &Operator) -> Result<Step> {
        let Operator { name, cluster, version, rbac_only } = wanted;
        self.caller.must_oversee()?;
        let found = store::installations::get(&mut *self.app.db().await?, cluster, name).await?;
        let installed = found.and_then(|installation| installation.wanted);
        let version = version.or(installed.as_ref().map(|installed| installed.version));
        let is_as_declared = installed
            .as_ref()
            .is_some_and(|it| Some(it.version) == version && it.rbac_only == *rbac_only);
        let ask =
            Ask::Install(InstallAsk { operator: name.clone(), version, rbac_only: *rbac_only });
        let asked = self
            .ask_about_operator(cluster, name, (!is_as_declared).then_some(ask), Source::File)
            .await?;
        if installed.is_none() {
            self.note(Kind::Operator, format!("{cluster}/{name}"), &asked).await?;
        }
        Ok(asked.step)
    }

    pub(super) async fn ask_about_operator(
        &mut self,
        cluster: &ClusterName,
        operator: &str,
        ask: Option<Ask>,
        source: Source,
    ) -> Result<Asked> {
        let platform = TenantName::platform();
        let kinds = [RequestKind::Install, RequestKind::Uninstall];
        let subject = Subject {
            clusters: vec![cluster.clone()],
            source,
            ..Subject::tenant(&platform, &kinds)
        };
        let mut earlier = self.earlier_requests(&subject).await?;
        earlier.retain(|request| request.draft.to_json()["operator"] == operator);
        self.ask_among(&subject, ask, &earlier).await
    }
}

fn released_until(spec: &Spec) -> Option<DateTime> {
    spec.life.deletes_at.filter(|_| spec.life.ephemeral.is_none())
}

fn after_approval_of(sort: &str, name: &str) -> Step {
    Outcome::Waiting.because(format!("Apply this again once the {sort} {name} is approved"))
}
