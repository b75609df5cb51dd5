//! Tries a guardrail that is not saved yet.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{LiveImpact, aside, compiled, impact};
use crate::{
    access::Caller,
    app::App,
    domain::{
        admission::{self, Advice, Attempt, GuardrailSpec, Identity, Policy, preflight},
        manifest::{Catalog, Manifest, Object},
    },
    error::{Error, Result},
};

const MOST_OBJECTS: usize = 20;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TrialInput {
    pub guardrail: GuardrailSpec,
    /// A manifest of up to 20 objects, which a tenant is taken to create.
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
    pub objects: Vec<Tried>,
    pub live: Option<LiveImpact>,
}

pub async fn trial(app: &App, caller: &Caller, input: TrialInput) -> Result<Trial> {
    caller.must_oversee()?;
    let spec = aside(move || input.guardrail.normal()).await?;
    let (policy, params) = (compiled(&spec).await?, spec.params.clone());
    let mut trial = aside(move || try_on(&policy, &params, input.object.as_deref())).await?;
    if input.live {
        trial.live = Some(impact::of(app, "", &spec, None).await?);
    }
    Ok(trial)
}

fn try_on(policy: &Policy, params: &Value, pasted: Option<&str>) -> Result<Trial> {
    let manifest = pasted.map(|text| Manifest::read_sent(text.as_bytes())).transpose();
    let manifest =
        manifest.map_err(|why| Error::invalid("object", why.to_string()))?.unwrap_or_default();
    if manifest.objects.len() > MOST_OBJECTS {
        return Err(Error::invalid("object", format!("Paste at most {MOST_OBJECTS} objects.")));
    }
    let (catalog, by) = (Catalog::of(&manifest), Identity::tenant());
    let attempt = |object: Object| {
        Attempt::write(
            preflight::with_api_defaults(object.into_value()),
            Value::Null,
            &by,
            &catalog,
        )
    };
    let attempts: Vec<_> = preflight::placed(&manifest, "team").into_iter().map(attempt).collect();
    let tried = |attempt: &Attempt| {
        let namespace = json!({"metadata": {"name": attempt.namespace(), "labels": {}}});
        let failures = policy.objections(attempt, &namespace, params);
        let (kind, name, matched) =
            (attempt.kind().into(), attempt.name().into(), failures.is_some());
        Tried { kind, name, matched, failures: failures.unwrap_or_default() }
    };
    Ok(Trial {
        advice: admission::advice(policy, params, &attempts),
        objects: attempts.iter().map(tried).collect(),
        live: None,
    })
}
