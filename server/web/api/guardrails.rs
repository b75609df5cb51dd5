//! Guardrails, and preflight.

use serde::Deserialize;
use utoipa::IntoParams;

use super::{json::Raw, prelude::*};
use crate::{
    app::{
        guardrails::{self, LiveImpact, Standings, Trial, TrialInput, WarnedGuardrail},
        namespaces::{self, Address},
        preflight,
    },
    domain::{
        admission::{GuardrailSpec, preflight::Report},
        values::names::{ClusterName, GuardrailName, ProfileName},
    },
    web::extract::Within,
};

pub fn routes(config: &mut Routes) {
    config
        .service(list_guardrails)
        .service(try_guardrail)
        .service(get_guardrail)
        .service(put_guardrail);
    config.service(get_guardrail_impact).service(list_standings).service(end_exception);
    config.service(run_preflight).service(get_rules);
}

/// List guardrails
#[utoipa::path(params(Paging), responses((status = OK, body = Page<WarnedGuardrail>)))]
#[get("/guardrails")]
async fn list_guardrails(
    app: App,
    caller: Caller,
    paging: Paging,
) -> Result<Json<Page<WarnedGuardrail>>> {
    let Page { items, next } = guardrails::list(&app, &caller, &paging).await?;
    Ok(Json(Page { items: guardrails::flagged(items).await?, next }))
}

/// Read a guardrail's latest revision
#[utoipa::path(responses((status = OK, body = WarnedGuardrail)))]
#[get("/guardrails/{guardrail}")]
async fn get_guardrail(
    app: App,
    caller: Caller,
    At(name): At<GuardrailName>,
) -> Result<Tagged<WarnedGuardrail>> {
    let guardrail = guardrails::get(&app, &caller, &name).await?;
    let view = guardrails::flagged(vec![guardrail]).await?.remove(0);
    Ok(Tagged::by(view, |view| &view.guardrail))
}

/// Create a guardrail, or store its next revision
///
/// The body may also be a ValidatingAdmissionPolicy, as JSON or YAML, with one object of params
/// after it. What is left out stays as it is.
#[utoipa::path(request_body = GuardrailSpec, responses((status = OK, body = WarnedGuardrail)))]
#[put("/guardrails/{guardrail}")]
async fn put_guardrail(
    app: App,
    Editor(caller): Editor,
    At(name): At<GuardrailName>,
    body: Raw,
) -> Result<Tagged<WarnedGuardrail>> {
    let saved = guardrails::put_text(&app, &caller, &name, &body.text()?).await?;
    let view = guardrails::warned(&app, saved).await?;
    Ok(Tagged::by(view, |view| &view.guardrail))
}

/// Compile a guardrail and try it, without storing it
#[utoipa::path(responses((status = OK, body = Trial)))]
#[post("/guardrail-trials")]
async fn try_guardrail(
    app: App,
    caller: Caller,
    Json(input): Json<TrialInput>,
) -> Result<Json<Trial>> {
    guardrails::trial(&app, &caller, input).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ImpactFilter {
    profile: Option<ProfileName>,
}

/// The live objects that a guardrail would refuse
#[utoipa::path(params(ImpactFilter), responses((status = OK, body = LiveImpact)))]
#[get("/guardrails/{guardrail}/impact")]
async fn get_guardrail_impact(
    app: App,
    caller: Caller,
    At(name): At<GuardrailName>,
    Query(filter): Query<ImpactFilter>,
) -> Result<Json<LiveImpact>> {
    guardrails::impact(&app, &caller, &name, filter.profile).await.map(Json)
}

/// How each guardrail is enforced on a cluster
#[utoipa::path(responses((status = OK, body = Standings)))]
#[get("/clusters/{cluster}/guardrails")]
async fn list_standings(
    app: App,
    caller: Caller,
    At(name): At<ClusterName>,
) -> Result<Json<Standings>> {
    guardrails::standings(&app, &caller, &name).await.map(Json)
}

/// End an exception early
#[utoipa::path(responses((status = NO_CONTENT)))]
#[delete("/clusters/{cluster}/namespaces/{namespace}/exceptions/{guardrail}")]
async fn end_exception(
    app: App,
    caller: Caller,
    Within(at, name): Within<GuardrailName>,
) -> Result<HttpResponse> {
    namespaces::end_exception(&app, &caller, &at, &name).await.map(no_content)
}

/// Run admission on a manifest, with a dry run as the caller
#[utoipa::path(request_body(content_type = "application/yaml"), responses((status = OK, body = Report)))]
#[post("/clusters/{cluster}/namespaces/{namespace}/preflight")]
async fn run_preflight(
    app: App,
    caller: Caller,
    At(at): At<Address>,
    manifest: Raw,
) -> Result<Json<Report>> {
    preflight::run(&app, &caller, &at, manifest.0.into()).await.map(Json)
}

/// Download a namespace's bundle with its guardrails, for `leasehold preflight --rules`
#[utoipa::path(responses((status = OK, content_type = "application/yaml")))]
#[get("/clusters/{cluster}/namespaces/{namespace}/rules")]
async fn get_rules(app: App, caller: Caller, At(at): At<Address>) -> Result<HttpResponse> {
    Ok(download::yaml(
        &format!("{}-rules.yaml", at.namespace),
        preflight::rules(&app, &caller, &at).await?,
    ))
}
