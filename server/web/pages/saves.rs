//! The earlier revisions of a guardrail, a profile or a workflow.

use serde::de::DeserializeOwned;

use super::prelude::*;
use crate::{
    app::saves::{self, Save, SavedKind},
    domain::formats::input,
};

/// Each is drawn as a diff, which takes a while.
const SHOWN: i64 = 10;

pub fn routes() -> Vec<Route> {
    vec![get("/revisions/{kind}/{name}", list)]
}

async fn list(visit: Visit, form: Form, At((kind, name)): At<(SavedKind, String)>) -> Reply {
    let paging = Paging::first(SHOWN).from(form.value("cursor").map(String::from));
    let found = saves::list(&visit.app, &visit.caller, (kind, &name), &paging).await?;
    let page = format!("/{kind}s/{name}");
    let editor = match kind {
        SavedKind::Guardrail | SavedKind::Workflow => page.clone(),
        SavedKind::Profile => format!("{page}/edit"),
    };
    render!(
        visit,
        form,
        "saves.html",
        name: String = name,
        page: String = page,
        editor: String = editor,
        saves: Page<Save> = found,
    )
}

/// The revision that an editor was opened to restore, with its number.
pub async fn to_restore<Spec: DeserializeOwned>(
    visit: &Visit,
    form: &Form,
    what: (SavedKind, &str),
) -> Result<Option<(i32, Spec)>> {
    let Some(number) = form.value("revision").filter(|_| form.is_fresh()) else { return Ok(None) };
    let number = number.parse().map_err(|_| Error::NotFound("revision"))?;
    let earlier = saves::get(&visit.app, &visit.caller, what, number).await?;
    Ok(Some((number, input::read(earlier.spec)?)))
}
