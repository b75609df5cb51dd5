//! Keeps one request open for what a file wants, and none for what it no longer does.

use super::{Coming, Outcome, Run, Step};
use crate::{
    app::{
        Paging,
        requests::{self, Background, Decision, RequestFilter, Verdict},
    },
    domain::{
        requests::{Ask, Draft, Kind, RequestId, Source, State, Terms},
        values::{
            labels,
            names::{ClusterName, NamespaceName, TenantName},
        },
    },
    error::{Error, Result},
    store::{self, requests::Request},
};

/// Starts the reason of each request that a file opens.
const DECLARED: &str = "Declared in a file.";
const UNDECLARED: &str = "No longer declared in the files that made it.";
/// How far back the requests of one kind about one namespace or tenant are looked at.
const RECENT: i64 = 50;

/// What some requests are about.
#[derive(Clone)]
pub(super) struct Subject<'a> {
    pub tenant: &'a TenantName,
    /// Empty for a tenant.
    pub clusters: Vec<ClusterName>,
    pub namespace: Option<&'a NamespaceName>,
    /// The kinds of request by which one object of a file comes about.
    pub kinds: &'a [Kind],
    pub source: Source,
}

pub(super) struct Asked {
    pub step: Step,
    /// None where nothing was asked, or it is stored already.
    pub coming: Option<Coming>,
    /// The request, if it is the caller's own and came from a file.
    pub own_request: Option<RequestId>,
}

impl<'a> Subject<'a> {
    pub fn tenant(tenant: &'a TenantName, kinds: &'a [Kind]) -> Self {
        Self { tenant, clusters: Vec::new(), namespace: None, kinds, source: Source::File }
    }

    pub fn namespace(
        tenant: &'a TenantName,
        (cluster, namespace): (&ClusterName, &'a NamespaceName),
        kinds: &'a [Kind],
    ) -> Self {
        Self {
            clusters: vec![cluster.clone()],
            namespace: Some(namespace),
            ..Self::tenant(tenant, kinds)
        }
    }

    fn shares_a_cluster_with(&self, draft: &Draft) -> bool {
        let mut clusters = draft.cluster.iter().chain(draft.more_clusters.iter());
        draft.cluster.is_none() || clusters.any(|cluster| self.clusters.contains(cluster))
    }

    pub fn draft(&self, ask: Ask, reason: &str) -> Draft {
        let opening = if self.source == Source::Prune { UNDECLARED } else { DECLARED };
        Draft {
            tenant: self.tenant.clone(),
            cluster: self.clusters.first().cloned(),
            more_clusters: self.clusters.iter().skip(1).cloned().collect(),
            namespace: self.namespace.cloned(),
            reason: format!("{opening} {reason}").parse().expect("a line fits in a note"),
            ask,
        }
    }
}

impl From<Step> for Asked {
    fn from(step: Step) -> Self {
        Self { step, coming: None, own_request: None }
    }
}

fn asks_the_same(one: &Draft, other: &Draft) -> bool {
    one.ask == other.ask && one.cluster == other.cluster && one.more_clusters == other.more_clusters
}

impl Run<'_> {
    /// Sees that a request for `ask` is open, and withdraws the caller's others about `subject`.
    pub(super) async fn ask(&mut self, subject: &Subject<'_>, ask: Option<Ask>) -> Result<Asked> {
        let earlier = self.earlier_requests(subject).await?;
        self.ask_among(subject, ask, &earlier).await
    }

    /// The same, where only `earlier` are about it.
    pub(super) async fn ask_among(
        &mut self,
        subject: &Subject<'_>,
        ask: Option<Ask>,
        earlier: &[Request],
    ) -> Result<Asked> {
        let drafts = Vec::from_iter(ask.map(|ask| self.draft(subject, ask)));
        let mut asked = match drafts.first() {
            Some(draft) => self.see_that_one_is_open(draft, subject.source, earlier).await?,
            None => Outcome::Unchanged.because("").into(),
        };
        self.withdraw_outdated(earlier, &drafts, &mut asked.step).await?;
        Ok(asked)
    }

    pub(super) fn draft(&self, subject: &Subject<'_>, ask: Ask) -> Draft {
        subject.draft(ask, self.reason.as_deref().unwrap_or_default())
    }

    /// The latest that are pending or came from a file. Newest first.
    pub(super) async fn earlier_requests(&self, subject: &Subject<'_>) -> Result<Vec<Request>> {
        let db = &mut *self.app.db().await?;
        let only_cluster = subject.clusters.first().filter(|_| subject.clusters.len() == 1);
        let mut earlier = Vec::new();
        for kind in subject.kinds {
            let filter = RequestFilter {
                kind: Some(*kind),
                tenant: Some(subject.tenant.clone()),
                cluster: only_cluster.cloned(),
                namespace: subject.namespace.cloned(),
                ..RequestFilter::default()
            };
            // A request is filed under its first cluster alone.
            let anywhere = RequestFilter { cluster: None, ..filter.clone() };
            let may_be_elsewhere = only_cluster.is_some() && subject.namespace.is_some();
            for filter in [filter].into_iter().chain(may_be_elsewhere.then_some(anywhere)) {
                let recent = Paging::first(RECENT);
                let found =
                    store::requests::list(db, self.caller.scope(), &filter, &recent).await?;
                earlier.extend(found.items);
            }
        }
        earlier.retain(|request| {
            subject.shares_a_cluster_with(&request.draft)
                && (request.state == State::Pending || is_from_a_file(request))
        });
        earlier.sort_by_key(|request| std::cmp::Reverse(request.id));
        earlier.dedup_by_key(|request| request.id);
        Ok(earlier)
    }

    pub(super) async fn see_that_one_is_open(
        &mut self,
        draft: &Draft,
        source: Source,
        earlier: &[Request],
    ) -> Result<Asked> {
        let is_same_and =
            |it: &Request, state| asks_the_same(&it.draft, draft) && it.state == state;
        if let Some(open) = earlier.iter().find(|request| is_same_and(request, State::Pending)) {
            let waiting = Outcome::Waiting.because(&open.terms.summary);
            return Ok(Asked {
                step: Step { request: Some(open.id), ..waiting },
                coming: Some(Coming::OnApproval),
                own_request: self.is_own(open).then_some(open.id),
            });
        }
        let last = earlier.iter().find(|request| request.draft.kind() == draft.kind());
        if let Some(last) = last.filter(|last| is_same_and(last, State::Rejected)) {
            let why = format!(
                "Request {} asked for this, and was rejected. Change the file, or ask by hand.",
                last.id
            );
            return Ok(Step { request: Some(last.id), ..Outcome::Refused.because(why) }.into());
        }
        Box::pin(self.open(draft, source)).await
    }

    async fn open(&mut self, draft: &Draft, source: Source) -> Result<Asked> {
        let Self { app, caller, .. } = *self;
        if !self.dry {
            let background = Background { source, ..Background::default() };
            let request = requests::submit_from(app, caller, draft.clone(), background).await?;
            return Ok(Asked {
                step: Step { request: Some(request.id), ..requested(request.terms) },
                coming: (request.state == State::Pending).then_some(Coming::OnApproval),
                own_request: Some(request.id),
            });
        }
        let (preview, charged) =
            requests::preview_assuming(app, caller, draft, source, &self.assumed).await?;
        Error::unless_empty(preview.errors)?;
        let mut coming = Coming::OnApproval;
        if preview.stages.is_empty() {
            coming = Coming::AtOnce;
            self.assumed.charged.extend(charged.map(|charged| (draft.tenant.clone(), charged)));
        }
        Ok(Asked { step: requested(preview.terms), coming: Some(coming), own_request: None })
    }

    /// Withdraws the caller's own among `earlier` that are not `wanted`, and says so in `step`.
    pub(super) async fn withdraw_outdated(
        &self,
        earlier: &[Request],
        wanted: &[Draft],
        step: &mut Step,
    ) -> Result<()> {
        if step.outcome == Outcome::Refused {
            return Ok(());
        }
        for request in earlier.iter().filter(|it| it.state == State::Pending && self.is_own(it)) {
            if !wanted.iter().any(|draft| asks_the_same(draft, &request.draft)) {
                self.withdraw(request.id).await?;
                step.add_sentence(&format!("It withdraws request {}", request.id));
            }
        }
        Ok(())
    }

    fn is_own(&self, request: &Request) -> bool {
        request.author == *self.caller.name() && is_from_a_file(request)
    }

    pub(super) async fn withdraw(&self, request: RequestId) -> Result<()> {
        if self.dry {
            return Ok(());
        }
        let comment = Some("The file has changed.".parse().expect("a note"));
        let decision = Decision { digest: None, comment };
        Box::pin(requests::decide(self.app, self.caller, request, Verdict::Withdraw, decision))
            .await?;
        Ok(())
    }
}

fn is_from_a_file(request: &Request) -> bool {
    matches!(request.review.source, Source::File | Source::Prune)
}

fn requested(terms: Terms) -> Step {
    let mut step = Step { warnings: terms.warnings, ..Outcome::Requested.because(terms.summary) };
    let mut changes = Vec::new();
    for change in terms.changes.0 {
        for mut field in change.fields {
            // What Leasehold notes for its own policies says nothing that another field does not.
            if field.path.last().is_none_or(|key| !key.starts_with(labels::OWN)) {
                field.path.insert(0, change.kind.clone());
                changes.push(field);
            }
        }
    }
    step.add_changes(changes);
    step
}
