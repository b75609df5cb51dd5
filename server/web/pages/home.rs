//! The first page. For an approver: what waits for me? For a tenant: what is mine, and what is
//! stuck?

use super::prelude::*;
use crate::{
    app::{
        audit, clusters,
        denials::{self, DenialFilter, DenialView},
        fleet::{self, LostSource},
        namespaces::{self, Address, GrantView, NamespaceSummary, OverdueOnCluster},
        requests::{self, RequestFilter, RequestView, WaitingFor},
        setup::{self, Progress, Step},
        single_sign_on,
        suggestions::{self, SuggestionView},
        tenants::{self, TenantView},
        updates,
    },
    domain::{clusters::Cluster, requests::State},
};

const SHOWN: i64 = 6;
const MOST_GRANTS: i64 = 20;

pub fn routes() -> Vec<Route> {
    vec![get("/", home), get("/setup", checklist)]
}

async fn checklist(visit: Visit, form: Form) -> Reply {
    render!(visit, form, "setup.html", steps: Vec<Step> = setup::checklist(&visit.app, &visit.caller).await?)
}

async fn home(visit: Visit, form: Form) -> Reply {
    let (app, caller, few) = (&visit.app, &visit.caller, &Paging::first(SHOWN));
    let requests = async |filter| requests::list_as_stored(app, caller, &filter, few).await;
    let inbox = RequestFilter { waiting: Some(WaitingFor::Me), ..RequestFilter::default() };
    let in_state = |state| RequestFilter { state: Some(state), ..RequestFilter::default() };
    let own = RequestFilter { author: Some(caller.name().clone()), ..in_state(State::Pending) };
    let mut open = requests(in_state(State::Failed)).await?.items;
    open.extend(requests(in_state(State::Approved)).await?.items);
    open.extend(requests(own).await?.items);

    let mut steps =
        if caller.is_admin() { setup::checklist(app, caller).await? } else { Vec::new() };
    steps.retain(|step| step.state != Progress::Done);
    render!(
        visit,
        form,
        "home.html",
        steps: Option<Vec<Step>> = Some(steps).filter(|steps| steps.iter().any(|step| step.state == Progress::Todo)),
        inbox: Page<RequestView> = requests(inbox).await?,
        overdue: Vec<OverdueOnCluster> = audit::overdue_summary(app, caller).await?,
        sign_in_problem: Option<String> = single_sign_on::problem(app, caller, caller.name()).await?,
        lost: Vec<LostSource> = fleet::lost_sources(app, caller).await?,
        updates: usize = if caller.is_admin() { updates::list(app, caller).await?.len() } else { 0 },
        open: Vec<RequestView> = open,
        grants: Vec<(Address, GrantView)> = namespaces::granted(app, caller, MOST_GRANTS).await?,
        denials: Page<DenialView> = denials::list(app, caller, &DenialFilter::open(), &Paging::first(3)).await?,
        suggestions: Vec<SuggestionView> = suggestions::list(app, caller, &Default::default(), &Paging::first(3)).await?.items,
        namespaces: Page<NamespaceSummary> = namespaces::glance(app, caller, SHOWN).await?,
        tenants: Page<TenantView> = tenants::list(app, caller, &Default::default(), few).await?,
        clusters: Vec<Cluster> = clusters::list(app, caller, &Paging::all()).await?.items,
    )
}
