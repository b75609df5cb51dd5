//! Guardrails and their editor.

use serde_json::Value;

use super::{
    prelude::*,
    saves::{self, Edited},
};
use crate::{
    app::{
        guardrails::{self, Trial, TrialInput, WarnedGuardrail},
        profiles,
    },
    domain::{
        admission::{Guardrail, GuardrailSpec},
        formats::{input, yaml},
        tenancy::profile::Profile,
        values::names::GuardrailName,
    },
};

const STARTER: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [apps]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [deployments]
  validations:
  - expression: \"'team' in object.metadata.?labels.orValue({})\"
    message: give it the label team
";

pub fn routes() -> Vec<Route> {
    vec![
        get("/guardrails", list),
        form_at("/new/guardrail", create),
        form_at("/guardrails/{guardrail}", edit),
    ]
}

async fn list(visit: Visit, form: Form, paging: Paging) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let Page { items, next } = guardrails::list(app, caller, &paging).await?;
    render!(
        visit,
        form,
        "guardrails/list.html",
        guardrails: Page<WarnedGuardrail> = Page { items: guardrails::flagged(items).await?, next },
        defaults: std::collections::BTreeSet<GuardrailName> = crate::app::settings::default_guardrails(app).await?,
        profiles: Vec<Profile> = profiles::list(app, caller, &Paging::all()).await?.items,
    )
}

fn inputs(spec: &GuardrailSpec) -> Value {
    let mut inputs = json!(spec);
    for text in ["policy", "params"] {
        inputs[text] = json!(Some(&inputs[text]).filter(|value| !value.is_null()).map(yaml::write));
    }
    inputs
}

/// The texts go as they were typed, since the indentation of their first line counts.
fn typed(form: &Form) -> Result<GuardrailSpec> {
    let text = |name| form.value(name).and(form.secret(name));
    let (description, exempt) = (form.value("description"), form.flag("exempt_platform"));
    read(
        json!({"description": description, "policy": text("policy"), "params": text("params"), "exempt_platform": exempt}),
    )
}

async fn create(visit: Visit, mut form: Form) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_be_admin()?;
    form.start_with(&json!({"policy": STARTER}));
    let input = input::both(form.name::<GuardrailName>(), typed(&form));
    let create = async |(name, spec)| {
        must_be_free(&name, guardrails::get(app, caller, &name).await)?;
        guardrails::put(app, caller, &name, spec).await
    };
    match form.attempt(input, create).await? {
        Some(saved) => visit.done(
            format!("/guardrails/{}", saved.name),
            "The guardrail is created. Turn it on in a profile.",
        ),
        None => editor(&visit, form, None).await,
    }
}

async fn edit(visit: Visit, mut form: Form, At(name): At<GuardrailName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    if !form.is_fresh() {
        caller.must_be_admin()?;
    }
    let stored = guardrails::get(app, caller, &name).await?;
    let caller = &form.edit(caller, &stored, &inputs(&stored.spec));
    saves::fill_to_restore(&visit, &mut form, Edited::Guardrail(name.clone()), inputs).await?;
    match form
        .attempt(typed(&form), async |spec| guardrails::put(app, caller, &name, spec).await)
        .await?
    {
        Some(saved) => visit.done(
            format!("/guardrails/{name}"),
            format!("Saved as revision {}, in force wherever it is on.", saved.revision),
        ),
        None => editor(&visit, form, Some(stored)).await,
    }
}

async fn editor(visit: &Visit, mut form: Form, stored: Option<Guardrail>) -> Reply {
    let mut trial = None;
    if let Some(guardrail) = typed(&form).ok().filter(|_| visit.caller.is_admin()) {
        let object = form.value("object").and(form.secret("object")).map(String::from);
        let input = TrialInput { guardrail, object, live: form.value("check") == Some("live") };
        trial = form.note(guardrails::trial(&visit.app, &visit.caller, input).await)?;
    }
    render!(visit, form, "guardrails/edit.html", stored: Option<Guardrail> = stored, trial: Option<Trial> = trial)
}
