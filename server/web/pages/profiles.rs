//! Profiles: editing them with their impact in view, and rolling them out.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::{
    prelude::*,
    profile_form::{inputs, typed},
    saves::{self, Edited},
};
use crate::{
    app::{
        guardrails::{self, LiveImpact},
        profiles::{self, Impact},
        requests::WarnedSubmission,
        settings,
    },
    domain::{
        admission::{Enforcement, Guardrail, PullPolicy},
        formats::input,
        tenancy::profile::{Isolation, PodSecurity, Profile, ProfileSpec},
        values::names::{GuardrailName, ProfileName},
    },
};

pub fn routes() -> Vec<Route> {
    vec![
        get("/profiles", list),
        form_at("/new/profile", create),
        form_at("/profiles/{profile}", view),
        form_at("/profiles/{profile}/edit", edit),
        form_at("/profiles/{profile}/delete", delete),
    ]
}

async fn list(visit: Visit, form: Form, paging: Paging) -> Reply {
    render!(visit, form, "profiles/list.html", profiles: Page<Profile> = profiles::list(&visit.app, &visit.caller, &paging).await?)
}

async fn view(visit: Visit, mut form: Form, At(name): At<ProfileName>, paging: Paging) -> Reply {
    let (app, caller, input) =
        (&visit.app, &visit.caller, read(json!({"reason": form.value("reason")})));
    let outcomes = form
        .attempt(input, async |rollout| {
            profiles::roll_out_with_warnings(app, caller, &name, rollout).await
        })
        .await?;
    render!(
        visit,
        form,
        "profiles/view.html",
        profile: Profile = profiles::get(app, caller, &name).await?,
        impacts: Page<Impact> = paging.slice(profiles::impact(app, caller, &name, None).await?)?,
        defaults: BTreeSet<GuardrailName> = settings::default_guardrails(app).await?,
        outcomes: Option<Vec<WarnedSubmission>> = outcomes,
    )
}

async fn create(visit: Visit, mut form: Form) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_be_admin()?;
    form.start_with(&inputs(&ProfileSpec::default()));
    let input = input::both(form.name::<ProfileName>(), typed(&form));
    let create = async |(name, spec)| {
        must_be_free(&name, profiles::get(app, caller, &name).await)?;
        profiles::put_with_warnings(app, caller, &name, spec).await
    };
    match form.attempt(input, create).await? {
        Some(saved) => visit.done_with(
            format!("/profiles/{}", saved.profile.name),
            "The profile is created.",
            &saved.warnings,
        ),
        None => editor(&visit, &form, None, None).await,
    }
}

async fn edit(visit: Visit, mut form: Form, At(name): At<ProfileName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_be_admin()?;
    let stored = profiles::get(app, caller, &name).await?;
    let caller = &form.edit(caller, &stored, &inputs(&stored.spec));
    saves::fill_to_restore(&visit, &mut form, Edited::Profile(name.clone()), inputs).await?;
    if let Some(saved) = form
        .attempt(typed(&form), async |spec| {
            profiles::put_with_warnings(app, caller, &name, spec).await
        })
        .await?
    {
        let what = format!(
            "Saved as revision {}. No namespace changes until it is rolled out.",
            saved.profile.revision
        );
        return visit.done_with(format!("/profiles/{name}"), &what, &saved.warnings);
    }
    let impacts = match form.note_input(typed(&form))? {
        Some(spec) => Some(profiles::impact(app, caller, &name, Some(spec)).await?),
        None => None,
    };
    editor(&visit, &form, Some(name), impacts).await
}

async fn delete(visit: Visit, mut form: Form, At(name): At<ProfileName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_be_admin()?;
    profiles::get(app, caller, &name).await?;
    match form.attempt(Ok(()), async |()| profiles::delete(app, caller, &name).await).await? {
        Some(()) => visit.done("/profiles", "The profile is deleted."),
        None => render!(visit, form, "profiles/delete.html", name: ProfileName = name),
    }
}

async fn editor(
    visit: &Visit,
    form: &Form,
    name: Option<ProfileName>,
    impacts: Option<Vec<Impact>>,
) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let denied = match (&name, typed(form)) {
        (Some(name), Ok(spec)) => guardrails::newly_denied(app, caller, name, &spec).await?,
        _ => Vec::new(),
    };
    render!(
        visit,
        form,
        "profiles/edit.html",
        name: Option<ProfileName> = name,
        impacts: Option<Vec<Impact>> = impacts,
        defaults: BTreeSet<GuardrailName> = settings::default_guardrails(app).await?,
        denied: Vec<(GuardrailName, LiveImpact)> = denied,
        guardrails: Vec<Guardrail> = guardrails::list(app, caller, &Paging::all()).await?.items,
    )
}
