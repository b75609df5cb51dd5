//! Making and editing a request beside its live preview, and trying one against the workflows.

use super::{composer::Composer, fields, spare::Spare};
use crate::{
    app::requests::{self, Preview, Routing},
    domain::{
        bundles::Control,
        formats::input,
        requests::{Kind, RequestId},
        values::names::UserName,
    },
    web::pages::prelude::*,
};

/// A preview should not wait for the reason, which is typed last.
const NO_REASON_YET: &str = "…";

pub async fn create(visit: Visit, mut form: Form) -> Reply {
    let composer = Composer::load(&visit, &mut form).await?;
    let draft = composer.draft(&form, form.value("reason"));
    match form
        .attempt(draft, async |draft| requests::submit(&visit.app, &visit.caller, draft).await)
        .await?
    {
        Some(request) => visit.done(format!("/requests/{}", request.id), "Your request is made."),
        None => with_preview(visit, form, composer, None).await,
    }
}

pub async fn edit(visit: Visit, mut form: Form, At(id): At<RequestId>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let stored = requests::get(app, caller, id).await?;
    if !stored.may.edit {
        return Err(Error::forbidden(
            "Only its author can edit a request, and only while it is pending.",
        ));
    }
    let caller = &form.edit(caller, &stored.request.draft, &fields::inputs(&stored.request.draft));
    let mut composer = Composer::load(&visit, &mut form).await?;
    composer.kinds = vec![stored.request.draft.kind()];
    let draft = composer.draft(&form, form.value("reason"));
    match form.attempt(draft, async |draft| requests::edit(app, caller, id, draft).await).await? {
        Some(_) => visit.done(
            format!("/requests/{id}"),
            "Your request is edited, and its approvals start again.",
        ),
        None => with_preview(visit, form, composer, Some(id)).await,
    }
}

async fn with_preview(
    visit: Visit,
    mut form: Form,
    composer: Composer,
    editing: Option<RequestId>,
) -> Reply {
    let draft = composer.draft(&form, form.value("reason").or(Some(NO_REASON_YET)));
    let mut preview = None;
    if let Some(draft) = form.note_input(draft)? {
        preview = form.note(requests::preview(&visit.app, &visit.caller, &draft).await)?;
    }
    if let Some(preview) = &preview {
        form.note(Error::unless_empty(preview.errors.clone()))?;
    }
    let mut spare = Spare::default();
    if let (Some(preview), Some(tenant)) = (&preview, composer.payer(&form)) {
        spare = Spare::find(&visit, tenant, preview, form.value("place")).await?;
    }
    composer.place_faults(&mut form);
    render!(
        visit,
        form,
        "requests/compose.html",
        spare: Spare = spare,
        composer: Composer = composer,
        preview: Option<Preview> = preview,
        editing: Option<RequestId> = editing,
    )
}

#[derive(serde::Deserialize)]
struct Whose {
    author: Option<UserName>,
}

pub async fn trial(visit: Visit, mut form: Form) -> Reply {
    visit.caller.must_oversee()?;
    let composer = Composer::load(&visit, &mut form).await?;
    form.suggest("namespace", Some("example").filter(|_| form.is_fresh()));
    let whose = read::<Whose>(json!({"author": form.value("author")}));
    let draft = composer.draft(&form, form.value("reason").or(Some(NO_REASON_YET)));
    let mut routing = None;
    if let Some((Whose { author }, draft)) = form.note_input(input::both(whose, draft))? {
        let tried = requests::trial(&visit.app, &visit.caller, &draft, author.as_ref()).await;
        routing = form.note(tried)?;
    }
    composer.place_faults(&mut form);
    render!(visit, form, "requests/trial.html", composer: Composer = composer, routing: Option<Routing> = routing)
}
