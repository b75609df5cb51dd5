//! Clusters: registering them, and their settings.

use serde_json::Value;
use strum::VariantArray;

use super::{
    prelude::*,
    saves::{self, Edited},
};
use crate::{
    app::{
        clusters::{self, ClusterInput, ClusterView},
        doctor,
        fleet::{self, FleetEntry, Removal},
        gateway::{self, GatewayCredential},
        guardrails::{self, Standings},
    },
    domain::{
        admission::FailurePolicy,
        clusters::{Cluster, ClusterSettings, SharedResource, SignInMethod},
        people::subject::Subject,
        values::names::ClusterName,
    },
};

pub fn routes() -> Vec<Route> {
    vec![
        get("/clusters", list),
        form_at("/new/cluster", register),
        get("/clusters/{cluster}", view),
        form_at("/clusters/{cluster}/edit", edit),
        post("/clusters/{cluster}/resume", resume),
        post("/clusters/{cluster}/credentials", credential),
        form_at("/clusters/{cluster}/remove", remove),
    ]
}

async fn list(visit: Visit, form: Form, paging: Paging) -> Reply {
    let unled = fleet::unled(&visit.app).await?;
    if visit.caller.oversees() {
        let found = fleet::overview(&visit.app, &visit.caller, &paging).await?;
        return render!(
            visit,
            form,
            "clusters/fleet.html",
            fleet: Page<FleetEntry> = found,
            unled: Vec<ClusterName> = unled,
        );
    }
    let found = clusters::list(&visit.app, &visit.caller, &paging).await?;
    render!(
        visit,
        form,
        "clusters/list.html",
        clusters: Page<Cluster> = found,
        unled: Vec<ClusterName> = unled,
    )
}

async fn view(visit: Visit, form: Form, At(name): At<ClusterName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let cluster = clusters::get(app, caller, &name).await?;
    let ClusterView { cluster, warnings, led } =
        clusters::with_warnings(app, caller, cluster).await?;
    render!(
        visit,
        form,
        "clusters/view.html",
        cluster: Cluster = cluster,
        warnings: Vec<String> = warnings,
        led: bool = led,
        standings: Standings = guardrails::standings(app, caller, &name).await?,
    )
}

/// Also checks all that needs no call to the cluster, since a kubeconfig must be pasted again once
/// the form is sent.
fn typed(form: &Form) -> Result<ClusterInput> {
    let mut input: ClusterInput = read(json!({
        "name": form.value("name"),
        "kubeconfig": form.value("kubeconfig").and(form.secret("kubeconfig")),
        "context": form.value("context"),
        "tenants": form.words("tenants"),
        "labels": form.map("labels")?,
        "user_prefix": form.value("user_prefix").unwrap_or_default(),
        "group_prefix": form.value("group_prefix").unwrap_or_default(),
        "platform_namespaces": form.words("platform_namespaces"),
        "platform_cidrs": form.words("platform_cidrs"),
        "platform_admins": form.lines("platform_admins"),
        "user_claim": form.value("user_claim"),
        "sign_in": form.map("sign_in")?,
        "gateway": form.flag("gateway"),
        "gateway_lists": form.words("gateway_lists"),
        "webhooks": {
            "validation_failure": form.value("webhooks.validation_failure"),
            "mutation_failure": form.value("webhooks.mutation_failure"),
            "timeout_seconds": form.number("webhooks.timeout_seconds")?,
        },
    }))?;
    input.user_claim = Some(input.user_claim.flatten());
    input.check().map(|()| input)
}

async fn register(visit: Visit, mut form: Form) -> Reply {
    visit.caller.must_be_admin()?;
    match form
        .attempt(typed(&form), async |input| {
            clusters::register(&visit.app, &visit.caller, input).await
        })
        .await?
    {
        Some(cluster) => {
            let found = doctor::registration_warnings(&visit.app, &visit.caller, &cluster);
            let page = match Box::pin(found).await[..] {
                [] => format!("/clusters/{}", cluster.name),
                _ => format!("/clusters/{}/doctor", cluster.name),
            };
            let twin = clusters::twin_warning(&visit.app, &cluster.name).await?;
            visit.done_with(page, "The cluster is registered.", twin.as_slice())
        }
        None => render!(visit, form, "clusters/edit.html", name: Option<ClusterName> = None),
    }
}

fn inputs(settings: &ClusterSettings) -> Value {
    let mut inputs = json!(settings);
    inputs["platform_admins"] = settings.platform_admins.iter().map(Subject::typed).collect();
    inputs
}

async fn edit(visit: Visit, mut form: Form, At(name): At<ClusterName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_be_admin()?;
    let cluster = clusters::get(app, caller, &name).await?;
    let caller = &form.edit(caller, &cluster, &inputs(&cluster.settings));
    saves::fill_to_restore(&visit, &mut form, Edited::Cluster(name.clone()), inputs).await?;
    match form
        .attempt(typed(&form), async |input| clusters::update(app, caller, &name, input).await)
        .await?
    {
        Some(_) => visit.done(
            format!("/clusters/{name}"),
            "Saved. A namespace that exists takes this up with its next roll-out.",
        ),
        None => render!(visit, form, "clusters/edit.html", name: Option<ClusterName> = Some(name)),
    }
}

async fn credential(visit: Visit, mut form: Form, At(name): At<ClusterName>) -> Reply {
    let input =
        read(json!({"expires_in": form.value("expires_in"), "namespace": form.value("namespace")}));
    let issue = async |new| gateway::issue(&visit.app, &visit.caller, &name, new).await;
    let Some(issued) = form.attempt(input, issue).await? else {
        return view(visit, form, At(name)).await;
    };
    render!(visit, form, "clusters/credential.html", name: ClusterName = name, issued: GatewayCredential = issued)
}

async fn resume(visit: Visit, mut form: Form, At(name): At<ClusterName>) -> Reply {
    if visit.asks_first(&form) {
        visit.caller.must_be_admin()?;
        return Confirmation::of(format!("Resume {name}"), format!("/clusters/{name}"))
            .says("Each namespace is made as this database has it, grants included.")
            .says("What was changed after the backup is undone, and every release is called off.")
            .show(&visit, &form);
    }
    match form
        .attempt(Ok(()), async |()| fleet::resume(&visit.app, &visit.caller, &name).await)
        .await?
    {
        Some(()) => visit.done(format!("/clusters/{name}"), "It is resumed."),
        None => view(visit, form, At(name)).await,
    }
}

async fn remove(visit: Visit, mut form: Form, At(name): At<ClusterName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_be_admin()?;
    clusters::get(app, caller, &name).await?;
    let removal =
        (form.value("name") == Some(name.as_str())).then(|| Removal { force: form.flag("force") });
    let removal = removal.ok_or_else(|| Error::invalid("name", format!("Type {name}.")));
    match form
        .attempt(removal, async |removal| fleet::remove(app, caller, &name, removal).await)
        .await?
    {
        Some(()) => visit.done("/clusters", "The cluster is removed. Its namespaces stay."),
        None => render!(visit, form, "clusters/remove.html", name: ClusterName = name),
    }
}
