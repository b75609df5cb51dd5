//! The earlier revisions of what can be edited, and the way from one back into its editor.

use serde::{Serialize, de::DeserializeOwned};

use super::prelude::*;
pub use crate::app::saves::Edited;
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
    let what = Edited::named(kind, &name)?;
    let paging = Paging::first(SHOWN).from(visit.parameter("cursor"));
    let found = saves::list(&visit.app, &visit.caller, &what, &paging).await?;
    render!(
        visit,
        form,
        "saves.html",
        title: String = title(&what),
        editor: String = editor(&what),
        page: String = page(&what),
        omission: Option<&'static str> = omission(&what),
        obstacle: Option<&'static str> = what.why_not_restored(&visit.app, &visit.caller).await?,
        saves: Page<Save> = found,
    )
}

fn title(what: &Edited) -> String {
    match what {
        Edited::Channel(name) => name.to_string(),
        Edited::Cluster(name) => name.to_string(),
        Edited::Guardrail(name) => name.to_string(),
        Edited::Limits => "Limits on callers".into(),
        Edited::Periods => "Periods for suggestions".into(),
        Edited::Prices(name) => format!("Prices of {name}"),
        Edited::Profile(name) => name.to_string(),
        Edited::Settings => "Settings".into(),
        Edited::Tenant(name) => name.to_string(),
        Edited::User(name) => name.to_string(),
        Edited::Workflow(name) => name.to_string(),
    }
}

fn editor(what: &Edited) -> String {
    match what {
        Edited::Channel(name) => format!("/notices/channels/{name}"),
        Edited::Cluster(name) => format!("/clusters/{name}/edit"),
        Edited::Guardrail(name) => format!("/guardrails/{name}"),
        Edited::Limits => "/settings/limits".into(),
        Edited::Periods => "/settings/suggestions".into(),
        Edited::Prices(name) => format!("/clusters/{name}/prices"),
        Edited::Profile(name) => format!("/profiles/{name}/edit"),
        Edited::Settings => "/settings".into(),
        Edited::Tenant(name) => format!("/tenants/{name}/edit"),
        Edited::User(name) => format!("/users/{name}"),
        Edited::Workflow(name) => format!("/workflows/{name}"),
    }
}

/// Where it is shown, which an auditor can open too.
fn page(what: &Edited) -> String {
    match what {
        Edited::Cluster(name) => format!("/clusters/{name}"),
        Edited::Profile(name) => format!("/profiles/{name}"),
        Edited::Tenant(name) => format!("/tenants/{name}"),
        _ => editor(what),
    }
}

/// What its editor can change, but its revisions do not hold.
fn omission(what: &Edited) -> Option<&'static str> {
    match what {
        Edited::Channel(_) => Some("its URL or its secret"),
        Edited::Cluster(_) => Some("its credential"),
        Edited::User(_) => Some("the password"),
        _ => None,
    }
}

/// Fills an editor with the revision that it was opened to restore, if it was. `inputs` turns a
/// spec into the form's inputs.
pub async fn fill_to_restore<Spec: DeserializeOwned, Inputs: Serialize>(
    visit: &Visit,
    form: &mut Form,
    what: Edited,
    inputs: impl FnOnce(&Spec) -> Inputs,
) -> Result<()> {
    let Some(number) = visit.parameter("revision").filter(|_| form.is_fresh()) else {
        return Ok(());
    };
    let number = number.trim().parse().map_err(|_| Error::NotFound("revision"))?;
    let earlier = saves::to_restore(&visit.app, &visit.caller, &what, number).await?;
    form.restore(number, &inputs(&input::read(earlier.spec)?));
    Ok(())
}
