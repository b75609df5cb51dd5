//! Tenants: their budget, people and namespaces.

use serde_json::Value;

use super::{
    prelude::*,
    saves::{self, Edited},
    usage, usage_chart,
};
use crate::{
    app::{
        automation::{self, Automation},
        namespaces::{self, NamespaceFilter, NamespaceSummary},
        tenants::{self, ChangedTenant, TenantPatch, TenantView},
        usage::History,
    },
    domain::{
        editable::TenantFields, listed, people::subject::Subject, tenancy::tenant::Tenant,
        values::names::TenantName,
    },
};

pub fn routes() -> Vec<Route> {
    vec![
        get("/tenants", list),
        form_at("/new/tenant", create),
        get("/tenants/{tenant}", view),
        form_at("/tenants/{tenant}/edit", edit),
        form_at("/tenants/{tenant}/delete", delete),
    ]
}

async fn list(visit: Visit, mut form: Form, paging: Paging) -> Reply {
    let found = form
        .listing(async |filter| tenants::list(&visit.app, &visit.caller, &filter, &paging).await)
        .await?;
    render!(visit, form, "tenants/list.html", tenants: Page<TenantView> = found)
}

pub async fn view(visit: Visit, form: Form, At(name): At<TenantName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let own = NamespaceFilter { tenant: Some(name.clone()), ..NamespaceFilter::default() };
    render!(
        visit,
        form,
        "tenants/view.html",
        view: TenantView = tenants::get(app, caller, &name).await?,
        namespaces: Page<NamespaceSummary> = namespaces::list(app, caller, &own, &Paging::first(20)).await?,
        past: History = usage::recent(&visit, &name, None).await?,
        automation: Vec<Automation> = automation::list(app, caller, &name).await?,
    )
}

/// The people and the budget of a tenant, as they were typed.
pub fn team(form: &Form) -> Result<Value> {
    Ok(
        json!({"owners": form.words("owners"), "members": form.subjects("members"), "budget": form.map("budget")?}),
    )
}

/// The same, with what only an admin sets.
fn whole(form: &Form) -> Result<Value> {
    let mut fields = team(form)?;
    let params = form.yaml("guardrail_params")?;
    fields["guardrail_params"] = if params.is_null() { json!({}) } else { params };
    fields["labels"] = form.map("labels")?;
    Ok(fields)
}

async fn create(visit: Visit, mut form: Form) -> Reply {
    visit.caller.must_be_admin()?;
    let input = whole(&form).and_then(|mut fields| {
        fields["name"] = json!(form.value("name"));
        read(fields)
    });
    match form
        .attempt(input, async |new| tenants::create(&visit.app, &visit.caller, new).await)
        .await?
    {
        Some(view) => {
            visit.done(format!("/tenants/{}", view.tenant.name), "The tenant is created.")
        }
        None => render!(visit, form, "tenants/edit.html", name: Option<TenantName> = None),
    }
}

fn inputs(tenant: &TenantFields) -> Value {
    let members: Vec<_> = tenant.members.iter().map(Subject::typed).collect();
    json!({
        "owners": tenant.owners,
        "members": members,
        "budget": tenant.budget,
        "labels": tenant.labels,
        "guardrail_params": show::params(&tenant.guardrail_params),
    })
}

async fn edit(visit: Visit, mut form: Form, At(name): At<TenantName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let tenant = tenants::get(app, caller, &name).await?.tenant;
    caller.must_govern(&name)?;
    let caller = &form.edit(caller, &tenant, &inputs(&tenant.clone().into()));
    saves::fill_to_restore(&visit, &mut form, Edited::Tenant(name.clone()), inputs).await?;
    if visit.asks_first(&form) && patch(&visit, &form).is_ok_and(|it| omits_someone(&it, &tenant)) {
        let trial = async |patch| Box::pin(tenants::try_update(app, caller, &name, patch)).await;
        let Some(tried) = form.attempt(patch(&visit, &form), trial).await? else {
            return render!(visit, form, "tenants/edit.html", name: Option<TenantName> = Some(name));
        };
        if let Some(question) = removing(&tenant, &tried) {
            return question.show(&visit, &form);
        }
    }
    let update = async |patch| tenants::update_with_warnings(app, caller, &name, patch).await;
    match form.attempt(patch(&visit, &form), update).await? {
        Some(changed) => {
            let consequences = changed.consequences();
            visit.done_with(format!("/tenants/{name}"), "The tenant is saved.", &consequences)
        }
        None => render!(visit, form, "tenants/edit.html", name: Option<TenantName> = Some(name)),
    }
}

fn patch(visit: &Visit, form: &Form) -> Result<TenantPatch> {
    if visit.caller.is_admin() {
        return read(whole(form)?);
    }
    read(json!({"members": form.subjects("members")}))
}

/// Only such a change is tried first, because a trial revises each of the tenant's namespaces.
fn omits_someone(patch: &TenantPatch, tenant: &Tenant) -> bool {
    let owners = patch.owners.as_ref().unwrap_or(&tenant.owners);
    let members = patch.members.as_ref().unwrap_or(&tenant.members);
    tenant.owners.iter().any(|owner| !owners.contains(owner))
        || tenant.members.iter().any(|member| !members.contains(member))
}

/// None where nobody loses anything.
fn removing(before: &Tenant, tried: &ChangedTenant) -> Option<Confirmation> {
    let after = &tried.view.tenant;
    let leavers = listed(before.leavers(after));
    let former_owners = listed(before.owners.iter().filter(|it| !after.owners.contains(it)));
    if leavers.is_empty() && former_owners.is_empty() {
        return None;
    }
    let name = &before.name;
    let leaving = format!(
        "Leaving {name}: {leavers}. They lose every role in its namespaces, also those that \
         requests gave them, and their pending requests there are withdrawn."
    );
    let demoted = format!(
        "No longer owning {name}: {former_owners}. The tokens of the automation accounts that they \
         made for it end."
    );
    let signed_out = format!(
        "Signed out of Leasehold, with all their sessions and API tokens: {}.",
        listed(&tried.signed_out)
    );
    let question = Confirmation::of("Remove them and save", format!("/tenants/{name}"))
        .says_if(!leavers.is_empty(), leaving)
        .says_if(!former_owners.is_empty(), demoted)
        .says_if(!tried.signed_out.is_empty(), signed_out);
    Some(question)
}

async fn delete(visit: Visit, mut form: Form, At(name): At<TenantName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    tenants::get(app, caller, &name).await?;
    caller.must_be_admin()?;
    match form.attempt(Ok(()), async |()| tenants::delete(app, caller, &name).await).await? {
        Some(()) => visit.done("/tenants", "The tenant is deleted."),
        None => render!(visit, form, "tenants/delete.html", name: TenantName = name),
    }
}
