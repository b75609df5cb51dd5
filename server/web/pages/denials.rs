//! What the clusters refused: the inbox, one denial, trends, and pasted logs.

use strum::VariantArray;

use super::prelude::*;
use crate::{
    app::{
        denials::{self, DenialDetail, DenialFilter, DenialView, Paste, StateChange, Trends},
        namespaces::{self, Address},
    },
    domain::denials::{DenialKind, DenialState, Outcome, read::Explained},
};

const STATES: &[DenialState] = &[DenialState::Open, DenialState::Resolved, DenialState::Muted];
const ADMITTED: &[Outcome] = &[Outcome::NotRunning, Outcome::Warned, Outcome::Audited];

pub fn routes() -> Vec<Route> {
    vec![
        get("/denials", list),
        get("/denials/trends", trends),
        form_at("/denials/paste", paste),
        form_at("/denials/{id}", view),
    ]
}

async fn list(visit: Visit, mut form: Form, paging: Paging) -> Reply {
    let (app, caller, mut not_running) = (&visit.app, &visit.caller, Vec::new());
    form.suggest("state", Some(DenialState::Open));
    let find = async |filter: DenialFilter| {
        if filter.kind.is_none() && filter.outcome.unwrap_or_default() == Outcome::Refused {
            let idle = DenialFilter { outcome: Some(Outcome::NotRunning), ..filter.clone() };
            not_running = denials::list(app, caller, &idle, &Paging::first(10)).await?.items;
        }
        denials::list(app, caller, &filter, &paging).await
    };
    let found = form.listing(find).await?;
    render!(visit, form, "denials/list.html", denials: Page<DenialView> = found, not_running: Vec<DenialView> = not_running)
}

async fn trends(visit: Visit, mut form: Form) -> Reply {
    let find =
        async |filter| Ok(vec![denials::trends(&visit.app, &visit.caller, &filter).await?].into());
    let trends = form.listing(find).await?.items.pop().unwrap_or_default();
    render!(visit, form, "denials/trends.html", trends: Trends = trends)
}

/// A form with a state changes the denial, and any other requests its remedy.
async fn view(visit: Visit, mut form: Form, At(id): At<i64>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    if form.flag("state") {
        let input = read::<StateChange>(json!({"state": form.value("state")}));
        if let Some(changed) = form
            .attempt(input, async |change| denials::change(app, caller, id, change).await)
            .await?
        {
            return visit.done(&visit.path, format!("The denial is {}.", changed.denial.state));
        }
    } else {
        let input =
            read(json!({"reason": form.value("reason"), "expires_in": form.value("expires_in")}));
        if let Some(made) = form
            .attempt(input, async |options| denials::request_remedy(app, caller, id, options).await)
            .await?
        {
            return visit.done(format!("/requests/{}", made.id), "Your request is made.");
        }
    }
    render!(visit, form, "denials/view.html", detail: DenialDetail = denials::get(app, caller, id).await?)
}

async fn paste(visit: Visit, mut form: Form) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let typed = |form: &Form| read::<Paste>(json!({"text": form.value("text")}));
    let place = form.value("place").and_then(Address::read).ok_or_else(|| Error::missing("place"));
    let input = typed(&form).and_then(|paste| Ok((place?, paste)));
    if let Some(filed) = form
        .attempt(input, async |(at, paste)| denials::paste(app, caller, &at, paste).await)
        .await?
    {
        let path = if let [only] = &filed[..] {
            format!("/denials/{}", only.id)
        } else {
            "/denials".into()
        };
        return visit.done(path, format!("Filed {}.", show::counted(filed.len(), "denial")));
    }
    let explained = match typed(&form) {
        Ok(paste) => Some(denials::explain(caller, paste).await?),
        Err(_) => None,
    };
    let own = namespaces::list(app, caller, &Default::default(), &Paging::first(2000)).await?.items;
    let places = own
        .iter()
        .filter(|it| caller.acts_for(&it.tenant))
        .map(|it| format!("{}/{}", it.cluster, it.name));
    render!(visit, form, "denials/paste.html", explained: Option<Explained> = explained, places: Vec<String> = places.collect())
}
