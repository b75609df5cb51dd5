//! Namespaces: use against quota, access, history and downloads.

use actix_web::http::StatusCode;
use strum::VariantArray;

use super::{failure, prelude::*, usage, usage_chart};
use crate::{
    app::{
        audit::{self, AccessFilter, Holding},
        clusters,
        denials::{self, DenialFilter, DenialView},
        namespaces::{
            self, Address, Departure, NamespaceReport, NamespaceState, NamespaceSummary,
            NamespaceView, Network, ProvidedView, Repair, RevisionSummary, RevisionView,
        },
        requests::{self, RequestFilter, RequestView},
        suggestions::{self, SuggestionFilter, SuggestionView},
        usage::History,
    },
    domain::{
        bundles::Control,
        clusters::{Cluster, SignInMethod},
        denials::Outcome,
        network::Connection,
        requests::State,
        tenancy::adoption::Survey,
    },
    web::extract::Within,
};

pub fn routes() -> Vec<Route> {
    vec![
        get("/namespaces", list),
        get("/clusters/{cluster}/namespaces/{namespace}", view),
        get("/clusters/{cluster}/namespaces/{namespace}/kubeconfig", kubeconfig),
        get("/clusters/{cluster}/namespaces/{namespace}/survey", survey),
        get("/clusters/{cluster}/namespaces/{namespace}/drift", drift),
        get("/clusters/{cluster}/namespaces/{namespace}/revisions", history),
        get("/clusters/{cluster}/namespaces/{namespace}/revisions/{number}", revision),
        get("/clusters/{cluster}/namespaces/{namespace}/revisions/{number}/bundle", bundle),
    ]
}

async fn list(visit: Visit, mut form: Form, paging: Paging) -> Reply {
    let found = form
        .listing(async |filter| namespaces::list(&visit.app, &visit.caller, &filter, &paging).await)
        .await?;
    render!(visit, form, "namespaces/list.html", namespaces: Page<NamespaceSummary> = found)
}

pub async fn view(visit: Visit, form: Form, At(at): At<Address>) -> Reply {
    let (app, caller, few) = (&visit.app, &visit.caller, &Paging::first(5));
    let NamespaceReport { view, provided, connections, network } =
        match namespaces::report(app, caller, &at).await {
            Err(Error::NotFound(_)) => return gone(visit, form, at).await,
            found => found?,
        };
    let (cluster, namespace) = (Some(at.cluster.clone()), Some(at.namespace.clone()));
    let here = AccessFilter {
        cluster: cluster.clone(),
        namespace: namespace.clone(),
        ..AccessFilter::default()
    };
    let mut foreign = audit::review(app, caller, &here, &Paging::first(500)).await?.items;
    foreign.retain(|holding| holding.binding.is_some() && holding.namespace.is_some());
    let refused = DenialFilter {
        cluster: cluster.clone(),
        namespace: namespace.clone(),
        ..DenialFilter::open()
    };
    let idle = DenialFilter { outcome: Some(Outcome::NotRunning), ..refused.clone() };
    let suggested = SuggestionFilter {
        cluster: cluster.clone(),
        namespace: namespace.clone(),
        ..SuggestionFilter::default()
    };
    let pending = RequestFilter {
        cluster,
        namespace,
        state: Some(State::Pending),
        ..RequestFilter::default()
    };
    render!(
        visit,
        form,
        "namespaces/view.html",
        path: String = at.path(),
        bundle: String = namespaces::revision(app, caller, &at, view.summary.revision).await?.yaml,
        past: History = usage::recent(&visit, &view.summary.tenant, Some((&at.cluster, &at.namespace))).await?,
        suggestions: Vec<SuggestionView> = suggestions::list(app, caller, &suggested, few).await?.items,
        view: NamespaceView = view,
        provided: Vec<ProvidedView> = provided,
        connections: Vec<Connection> = connections,
        network: Network = network,
        cluster: Cluster = clusters::get(app, caller, &at.cluster).await?,
        foreign: Vec<Holding> = foreign,
        denials: Page<DenialView> = denials::list(app, caller, &refused, few).await?,
        not_running: Vec<DenialView> = denials::list(app, caller, &idle, few).await?.items,
        pending: Vec<RequestView> = requests::list(app, caller, &pending, few).await?.items,
        history: Page<RevisionSummary> = namespaces::history(app, caller, &at, few).await?,
        repairs: Vec<Repair> = namespaces::repairs(app, caller, &at, few).await?.items,
    )
}

async fn gone(visit: Visit, form: Form, at: Address) -> Reply {
    let departure = namespaces::departure(&visit.app, &visit.caller, &at).await?;
    let mut page = render!(
        visit,
        form,
        "namespaces/gone.html",
        at: Address = at,
        departure: Departure = departure,
    )?;
    *page.status_mut() = StatusCode::NOT_FOUND;
    failure::reload(&mut page);
    Ok(page)
}

async fn history(visit: Visit, form: Form, At(at): At<Address>, paging: Paging) -> Reply {
    let found = namespaces::history(&visit.app, &visit.caller, &at, &paging).await?;
    render!(visit, form, "namespaces/history.html", path: String = at.path(), at: Address = at, history: Page<RevisionSummary> = found)
}

async fn drift(visit: Visit, form: Form, At(at): At<Address>, paging: Paging) -> Reply {
    let found = namespaces::repairs(&visit.app, &visit.caller, &at, &paging).await?;
    render!(visit, form, "namespaces/drift.html", path: String = at.path(), at: Address = at, repairs: Page<Repair> = found)
}

async fn revision(visit: Visit, form: Form, Within(at, number): Within<i32>) -> Reply {
    let namespace = namespaces::get(&visit.app, &visit.caller, &at).await?.summary;
    let found = namespaces::revision(&visit.app, &visit.caller, &at, number).await?;
    render!(visit, form, "namespaces/revision.html", namespace: NamespaceSummary = namespace, revision: RevisionView = found)
}

async fn survey(visit: Visit, form: Form, At(at): At<Address>) -> Reply {
    let found = namespaces::survey(&visit.app, &visit.caller, &at).await?;
    render!(visit, form, "namespaces/survey.html", path: String = at.path(), at: Address = at, survey: Survey = found)
}

async fn bundle(visit: Visit, Within(at, number): Within<i32>) -> Reply {
    let text = namespaces::bundle(&visit.app, &visit.caller, &at, Some(number)).await?;
    Ok(download::yaml(&format!("{}-{number}.yaml", at.namespace), text))
}

async fn kubeconfig(visit: Visit, At(at): At<Address>) -> Reply {
    Ok(download::yaml(
        "kubeconfig.yaml",
        namespaces::kubeconfig(&visit.app, &visit.caller, &at).await?,
    ))
}
