//! Suggestions: their list, one with its evidence, and the periods behind them.

use serde_json::Value;
use strum::VariantArray;

use super::{
    prelude::*,
    saves::{self, Edited},
};
use crate::{
    app::suggestions::{
        self, MissingEvidence, SuggestionList, SuggestionState, SuggestionView, periods,
    },
    domain::{
        suggestions::{Periods, SuggestionKind},
        values::names::ClusterName,
    },
};

pub fn routes() -> Vec<Route> {
    vec![
        get("/suggestions", list),
        form_at("/suggestions/{id}", view),
        post("/clusters/{cluster}/suggestions", look_again),
        form_at("/settings/suggestions", edit_periods),
    ]
}

async fn list(visit: Visit, mut form: Form, paging: Paging) -> Reply {
    let mut lacking = Vec::new();
    let find = async |filter| {
        let SuggestionList { items, next, missing } =
            suggestions::list(&visit.app, &visit.caller, &filter, &paging).await?;
        lacking = missing;
        Ok(Page { items, next })
    };
    let found = form.listing(find).await?;
    render!(
        visit,
        form,
        "suggestions/list.html",
        suggestions: Page<SuggestionView> = found,
        missing: Vec<MissingEvidence> = lacking,
        periods: Periods = periods::get(&visit.app, &visit.caller).await?,
    )
}

/// The button that was pressed says whether to dismiss, to restore or to request.
async fn view(visit: Visit, mut form: Form, At(id): At<i64>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    if form.flag("dismiss") {
        let input = read(json!({"expires_in": form.value("expires_in")}));
        let dismiss = async |dismissal| suggestions::dismiss(app, caller, id, dismissal).await;
        if form.attempt(input, dismiss).await?.is_some() {
            return visit.done("/suggestions", "The suggestion is dismissed.");
        }
    } else if form.flag("restore") {
        let restore = async |()| suggestions::restore(app, caller, id).await;
        if form.attempt(Ok(()), restore).await?.is_some() {
            return visit.done(&visit.path, "The suggestion shows again.");
        }
    } else {
        let input = read(json!({"reason": form.value("reason")}));
        let request = async |reason| suggestions::request(app, caller, id, reason).await;
        if let Some(made) = form.attempt(input, request).await? {
            return visit.done(format!("/requests/{}", made.id), "Your request is made.");
        }
    }
    render!(visit, form, "suggestions/view.html", suggestion: SuggestionView = suggestions::get(app, caller, id).await?)
}

async fn look_again(visit: Visit, At(name): At<ClusterName>) -> Reply {
    suggestions::look_again(&visit.app, &visit.caller, &name).await?;
    visit.done(format!("/suggestions?cluster={name}"), "The cluster has been searched again.")
}

async fn edit_periods(visit: Visit, mut form: Form) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_oversee()?;
    let stored = periods::get(app, caller).await?;
    let caller = &form.edit(caller, &stored, &stored);
    saves::fill_to_restore(&visit, &mut form, Edited::Periods, Value::clone).await?;
    let input = read(
        json!({"quota": form.value("quota"), "idle": form.value("idle"), "rights": form.value("rights")}),
    );
    if form.attempt(input, async |new| periods::put(app, caller, new).await).await?.is_some() {
        return visit
            .done("/settings/suggestions", "The periods are saved. The next search goes by them.");
    }
    render!(visit, form, "suggestions/periods.html")
}
