//! Accounts, as admins manage them, and offboarding.

use serde_json::Value;

use super::{
    prelude::*,
    saves::{self, Edited},
    visit::redirect,
};
use crate::{
    app::{
        offboarding::{self, OffboardingReport, OffboardingState},
        single_sign_on,
        users::{self, UserPatch},
    },
    domain::{people::user::User, values::names::UserName},
};

pub fn routes() -> Vec<Route> {
    vec![
        get("/users", list),
        form_at("/new/user", create),
        form_at("/users/{user}", edit),
        form_at("/users/{user}/offboarding", offboard),
    ]
}

async fn list(visit: Visit, form: Form, paging: Paging) -> Reply {
    render!(visit, form, "users/list.html", users: Page<User> = users::list(&visit.app, &visit.caller, &paging).await?)
}

fn typed(form: &Form) -> Value {
    json!({
        "email": form.value("email"),
        "groups": form.lines("groups"),
        "admin": form.flag("admin"),
        "auditor": form.flag("auditor"),
        "password": form.secret("password"),
    })
}

async fn create(visit: Visit, mut form: Form) -> Reply {
    visit.caller.must_be_admin()?;
    let mut fields = typed(&form);
    fields["name"] = json!(form.value("name"));
    match form
        .attempt(read(fields), async |new| users::create(&visit.app, &visit.caller, new).await)
        .await?
    {
        Some(user) => visit.done("/users", format!("The account {} is created.", user.name)),
        None => {
            render!(visit, form, "users/edit.html", user: Option<User> = None, problem: Option<String> = None)
        }
    }
}

async fn edit(visit: Visit, mut form: Form, At(name): At<UserName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let user = users::get(app, caller, &name).await?;
    let caller = &form.edit(caller, &user, &user);
    saves::fill_to_restore(&visit, &mut form, Edited::User(name.clone()), Value::clone).await?;
    if let Some(question) = taking_away(&user, &form).filter(|_| visit.asks_first(&form)) {
        caller.must_be_admin()?;
        return question.show(&visit, &form);
    }
    let whole = |patch: UserPatch| UserPatch {
        email: Some(patch.email.flatten()),
        disabled: Some(form.flag("disabled")),
        ..patch
    };
    let input = read(typed(&form)).map(whole);
    let update = async |patch| users::update_with_warnings(app, caller, &name, patch).await;
    match form.attempt(input, update).await? {
        Some(changed) => {
            visit.done_with(format!("/users/{name}"), "The account is saved.", &changed.warnings)
        }
        None => render!(
            visit,
            form,
            "users/edit.html",
            user: Option<User> = Some(user),
            problem: Option<String> = single_sign_on::problem(app, caller, &name).await?,
        ),
    }
}

/// None where the account is neither disabled nor demoted.
fn taking_away(user: &User, form: &Form) -> Option<Confirmation> {
    let name = &user.name;
    let back = format!("/users/{name}");
    let question = if form.flag("disabled") && !user.disabled {
        Confirmation::of(format!("Disable {name}"), back).says(
            "Their sessions, tokens and bindings end, and their pending requests are withdrawn. \
             Enabling the account again brings back only the roles that their tenants give.",
        )
    } else if user.admin && !form.flag("admin") {
        Confirmation::of(format!("Make {name} no longer an admin"), back).says(
            "They can no longer run Leasehold or approve as an admin. The tokens of the automation \
             accounts that they made end, except in the tenants that they own.",
        )
    } else {
        return None;
    };
    let unsent = "The new password is left out of this save. Set it afterwards.";
    Some(question.says_if(form.flag("password"), unsent))
}

async fn offboard(visit: Visit, mut form: Form, At(name): At<UserName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let handover = read(json!({"successor": form.value("successor")}));
    let start = async |handover| offboarding::start(app, caller, &name, handover).await;
    if form.attempt(handover, start).await?.is_some() {
        // The page itself says how far it has come.
        return Ok(redirect(&visit.path).finish());
    }
    let report = offboarding::status(app, caller, &name).await?;
    render!(visit, form, "users/offboarding.html", report: OffboardingReport = report)
}
