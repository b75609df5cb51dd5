//! Tries a guardrail that is not saved yet.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{LiveImpact, aside, compiled_as_by_kubernetes, impact, warnings};
use crate::{
    access::{Caller, Scope},
    app::{App, Paging},
    domain::{
        admission::{
            self, Advice, Attempt, GuardrailSpec, Policy,
            preflight::{self, World},
        },
        bundles::{self, Control, Spec},
        manifest::{Manifest, ManifestError},
        values::names::NamespaceName,
    },
    error::{Error, Result},
    store,
};

const MOST_OBJECTS: usize = 20;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TrialInput {
    pub guardrail: GuardrailSpec,
    /// A manifest of up to 20 objects, which a tenant is taken to create. A Namespace among them
    /// is the one that they are created in.
    pub object: Option<String>,
    /// Also find the live objects that would fail.
    #[serde(default)]
    pub live: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Tried {
    pub kind: String,
    pub name: String,
    /// The policy applies to it.
    pub matched: bool,
    pub failures: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = GuardrailTrial)]
pub struct Trial {
    pub advice: Vec<Advice>,
    /// Params that are read and not given or the reverse, and resources that do not exist.
    pub warnings: Vec<String>,
    pub objects: Vec<Tried>,
    pub live: Option<LiveImpact>,
}

pub async fn trial(app: &App, caller: &Caller, input: TrialInput) -> Result<Trial> {
    caller.must_oversee()?;
    let spec = aside(move || input.guardrail.normal()).await?;
    let policy = compiled_as_by_kubernetes(&spec).await?;
    let pasted = aside(move || read(input.object.as_deref())).await?;
    let surroundings = surroundings(app, &pasted).await?;
    let mut warnings = policy.doubts_about_params(&spec.params);
    warnings.extend(warnings::unknown_resources(app, &policy).await?);
    let params = spec.params.clone();
    let trial = aside(move || try_on(&policy, &params, &pasted, surroundings)).await?;
    let live = if input.live { Some(impact::of(app, "", &spec, None).await?) } else { None };
    Ok(Trial { warnings, live, ..trial })
}

fn read(pasted: Option<&str>) -> Result<Manifest> {
    let unfit = |why: ManifestError| Error::invalid("object", why.to_string());
    let manifest = pasted.map(|text| Manifest::read_sent(text.as_bytes())).transpose();
    let manifest = manifest.map_err(unfit)?.unwrap_or_default();
    if manifest.objects.len() > MOST_OBJECTS {
        return Err(Error::invalid("object", format!("Paste at most {MOST_OBJECTS} objects.")));
    }
    manifest.objects.iter().try_for_each(preflight::check_object).map_err(unfit)?;
    Ok(manifest)
}

/// A Namespace, and then what admission reads in it. That is the pasted Namespace, or the managed
/// one that the objects name, or else a new one on the first profile.
async fn surroundings(app: &App, pasted: &Manifest) -> Result<Vec<Value>> {
    if let Some(namespace) = pasted.of_kind("", "Namespace").next() {
        return Ok(vec![namespace.value().clone()]);
    }
    let named = pasted.objects.iter().find_map(|object| object.namespace()?.parse().ok());
    let name: NamespaceName = named.unwrap_or_else(|| "team".parse().expect("it is a name"));
    let db = &mut *app.db().await?;
    if let Some(cluster) = store::namespaces::clusters_with(db, &name).await?.first()
        && let Some(record) = store::namespaces::get(db, Scope::SYSTEM, cluster, &name).await?
    {
        return Ok(store::revisions::current(db, &record).await?.stamped());
    }
    let Some(profile) = store::profiles::list(db, &Paging::first(1)).await?.items.pop() else {
        return Ok(vec![
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
        ]);
    };
    let mut spec = Spec::observed(name, "team".parse().expect("it is a name"), profile);
    spec.controls.extend([Control::Quota, Control::PodSecurity, Control::Labels]);
    Ok(bundles::render(&spec).objects().into_iter().cloned().collect())
}

fn try_on(
    policy: &Policy,
    params: &Value,
    pasted: &Manifest,
    surroundings: Vec<Value>,
) -> Result<Trial> {
    let namespace = surroundings[0].clone();
    let name = bundles::name_of(&namespace);
    let rules = Manifest::from_values(surroundings).map_err(anyhow::Error::from)?;
    let mut world = World::without_policies(&rules, name);
    world.catalog.learn(pasted);
    let objects = preflight::placed(pasted, name).into_iter().filter(|it| !it.is("", "Namespace"));
    let attempts: Vec<_> = objects.map(|it| preflight::created(it.into_value(), &world)).collect();
    let tried = |attempt: &Attempt| {
        let failures = policy.objections(attempt, &namespace, params);
        Tried {
            kind: attempt.kind().into(),
            name: attempt.name().into(),
            matched: failures.is_some(),
            failures: failures.unwrap_or_default(),
        }
    };
    Ok(Trial {
        advice: admission::advice_in(&namespace, policy, params, &attempts),
        warnings: Vec::new(),
        objects: attempts.iter().map(tried).collect(),
        live: None,
    })
}
