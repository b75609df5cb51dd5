//! Operators: the catalogue, one operator's rights, its place on a cluster, and a cluster's scan.

use super::prelude::*;
use crate::{
    app::{
        namespaces::{Pause, Repair},
        operators::{
            self, CrdFit, EditionReport, EditionView, InstallationDetail, InstallationState,
            InstallationView, Scan, ScanQuery, Standing, Upload, WhichVersion,
        },
    },
    domain::{
        crds::Fault,
        operators::catalogue::{Answer, Cell, Edition, GridRow, VERBS},
        values::names::{ClusterName, OperatorName},
    },
    web::extract::Query,
};

type OnCluster = At<(ClusterName, OperatorName)>;

pub fn routes() -> Vec<Route> {
    vec![
        get("/operators", list),
        form_at("/new/operator", upload),
        get("/operators/{operator}", view),
        post("/operators/{operator}/delete", delete),
        form_at("/clusters/{cluster}/operators/{operator}", on_cluster),
        post("/clusters/{cluster}/operators/{operator}/pause", pause),
        get("/clusters/{cluster}/scan", scan),
    ]
}

async fn list(visit: Visit, form: Form, paging: Paging) -> Reply {
    let installations = operators::installations(&visit.app, &visit.caller).await?;
    render!(
        visit,
        form,
        "operators/list.html",
        editions: Page<Edition> = operators::list(&visit.app, &visit.caller, &paging).await?,
        installations: Vec<InstallationView> = installations,
    )
}

async fn upload(visit: Visit, mut form: Form) -> Reply {
    visit.caller.must_be_admin()?;
    let mut follows = None;
    if let Some(name) = form.name::<OperatorName>().ok().filter(|_| form.is_fresh()) {
        follows = start_with_latest(&visit, &mut form, &name).await?;
    }
    let input = read::<Upload>(json!({
        "name": form.value("name"),
        "manifest": form.secret("manifest"),
        "operator_namespace": form.value("operator_namespace"),
        "without": form.words("without"),
        "allow_cluster_read": form.flag("allow_cluster_read"),
        "watch": form.value("watch"),
        "watch_one": form.flag("watch_one"),
        "watch_container": form.value("watch_container"),
        "watch_also": form.words("watch_also"),
        "watch_repeat": form.flag("watch_repeat"),
        "watch_remove": form.words("watch_remove"),
        "watch_set": form.words("watch_set"),
        "scope": form.value("scope"),
    }));
    match form
        .attempt(input, async |upload| operators::upload(&visit.app, &visit.caller, upload).await)
        .await?
    {
        Some(view) => {
            let EditionReport { view, warnings, .. } = operators::report(&visit.app, view).await?;
            let Edition { name, version, .. } = view.edition;
            let done = format!("Version {version} is in the catalogue.");
            visit.done_with(format!("/operators/{name}"), &done, &warnings)
        }
        None => {
            render!(visit, form, "operators/upload.html", follows: Option<EditionReport> = follows)
        }
    }
}

/// Gives the form the options of an operator's latest version, which it returns.
async fn start_with_latest(
    visit: &Visit,
    form: &mut Form,
    name: &OperatorName,
) -> Result<Option<EditionReport>> {
    let latest = match operators::get(&visit.app, &visit.caller, name, None).await {
        Err(Error::NotFound(_)) => return Ok(None),
        found => operators::report(&visit.app, found?).await?,
    };
    form.start_with(&latest.options.clone().unwrap_or_default());
    form.set("name", name);
    Ok(Some(latest))
}

async fn view(
    visit: Visit,
    form: Form,
    At(name): At<OperatorName>,
    Query(which): Query<WhichVersion>,
) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let mut installations = operators::installations(app, caller).await?;
    installations.retain(|installation| installation.operator == name);
    let fits = if caller.oversees() {
        operators::crd_fit(app, caller, &name, which.version).await?
    } else {
        Vec::new()
    };
    let view = operators::get(app, caller, &name, which.version).await?;
    let EditionReport { view, options, warnings } = operators::report(app, view).await?;
    render!(
        visit,
        form,
        "operators/view.html",
        view: EditionView = view,
        left_out: Vec<String> = options.unwrap_or_default().without,
        warnings: Vec<String> = warnings,
        fits: Vec<CrdFit> = fits,
        installations: Vec<InstallationView> = installations,
    )
}

async fn delete(visit: Visit, mut form: Form, At(name): At<OperatorName>) -> Reply {
    if visit.asks_first(&form) {
        visit.caller.must_be_admin()?;
        let latest = operators::get(&visit.app, &visit.caller, &name, None).await?.latest_version;
        let versions = show::counted(latest as usize, "version");
        return Confirmation::of(
            format!("Delete the operator {name}"),
            format!("/operators/{name}"),
        )
        .says(format!("It leaves the catalogue with all that was uploaded of it: {versions}."))
        .says("To offer it again, an admin must upload its manifest again.")
        .show(&visit, &form);
    }
    match form
        .attempt(Ok(()), async |()| operators::delete(&visit.app, &visit.caller, &name).await)
        .await?
    {
        Some(()) => visit.done("/operators", format!("{name} is out of the catalogue.")),
        None => view(visit, form, At(name), Query(WhichVersion::default())).await,
    }
}

async fn on_cluster(
    visit: Visit,
    mut form: Form,
    At((cluster, name)): OnCluster,
    paging: Paging,
    request: actix_web::HttpRequest,
) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    if form
        .attempt(Ok(()), async |()| operators::recheck(app, caller, &cluster, &name).await)
        .await?
        .is_some()
    {
        return visit.done(&visit.path, "The cluster is being asked again.");
    }
    let installation = match operators::installation_detail(app, caller, &cluster, &name).await {
        Err(Error::NotFound(_)) => None,
        found => Some(found?),
    };
    let repairs = match installation {
        Some(_) => operators::repairs(app, caller, &cluster, &name, &paging).await?,
        None => Page::from(Vec::new()),
    };
    // It lists every binding of the cluster, which is too much for each refresh.
    let standing = match crate::web::extract::is_htmx(&request) {
        true => Ok(Standing::default()),
        false => match operators::standing(app, caller, &cluster, &name).await {
            Err(Error::Unavailable(why)) => Err(why),
            found => Ok(found?),
        },
    };
    render!(
        visit,
        form,
        "operators/on_cluster.html",
        cluster: ClusterName = cluster,
        name: OperatorName = name,
        installation: Option<InstallationDetail> = installation,
        repairs: Page<Repair> = repairs,
        standing: Result<Standing, String> = standing,
    )
}

async fn pause(visit: Visit, form: Form, At((cluster, name)): OnCluster) -> Reply {
    let page = format!("/clusters/{cluster}/operators/{name}");
    if visit.asks_first(&form) {
        visit.caller.must_be_admin()?;
        return Confirmation::of("Undo the edits", page)
            .says(format!("The objects of {name} on {cluster} are made as they were approved."))
            .says("What was edited on the cluster is lost, and its pods may restart.")
            .show(&visit, &form);
    }
    let paused = form.flag("paused");
    operators::pause(&visit.app, &visit.caller, &cluster, &name, Pause { paused }).await?;
    let done = if paused { "Its repairs are paused." } else { "Its repairs are resumed." };
    visit.done(page, done)
}

async fn scan(
    visit: Visit,
    mut form: Form,
    At(name): At<ClusterName>,
    Query(query): Query<ScanQuery>,
) -> Reply {
    let found = match operators::scan(&visit.app, &visit.caller, &name, &query).await {
        Err(error @ (Error::Invalid(_) | Error::Unavailable(_) | Error::Conflict(_))) => {
            form.note(Err(error))?
        }
        found => Some(found?),
    };
    render!(
        visit,
        form,
        "operators/scan.html",
        name: ClusterName = name,
        scan: Option<Scan> = found,
    )
}

/// One fault often repeats at many paths of a CRD.
fn alike(faults: &[Fault]) -> Vec<Vec<&Fault>> {
    let mut groups = std::collections::BTreeMap::<_, Vec<_>>::new();
    faults.iter().for_each(|fault| groups.entry((&fault.crd, fault.code)).or_default().push(fault));
    groups.into_values().collect()
}

fn by_right(answers: &[Answer]) -> Vec<&[Answer]> {
    answers
        .chunk_by(|a, b| (&a.account, &a.verb, &a.resource) == (&b.account, &b.verb, &b.resource))
        .collect()
}

/// The verbs of a row that have no column.
fn other_verbs(row: &GridRow) -> Vec<(&String, &Cell)> {
    row.verbs.iter().filter(|(verb, _)| !VERBS.contains(&verb.as_str())).collect()
}
