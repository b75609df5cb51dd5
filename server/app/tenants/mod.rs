//! Tenants: their people and their budget.

mod deletion;
mod leavers;

pub(crate) use deletion::{delete, try_delete};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::{
    App, Page, Paging,
    guardrails::overrides::{self, Holder},
    requests::{self, Assumed},
};
pub use crate::store::tenants::TenantFilter;
use crate::{
    access::{Caller, Scope},
    domain::{
        admission::GuardrailParams,
        listed,
        people::subject::{Subject, SubjectKind},
        quota::{
            budget::{self, Meter},
            quantity::Quantity,
            resources::{self, Resources},
        },
        requests::Kind,
        tenancy::tenant::{NewTenant, Tenant},
        values::{
            labels::Labels,
            names::{TenantName, UserName},
        },
    },
    error::{Error, FieldError, Result},
    store::{self, Db, audit, requests::RequestFilter},
};

#[derive(Debug, Serialize, ToSchema)]
pub struct TenantView {
    #[serde(flatten)]
    pub tenant: Tenant,
    /// What its namespaces are charged, in every resource.
    #[schema(value_type = HashMap<String, Quantity>)]
    pub charged: Resources,
    /// The budgeted resources against what is charged.
    pub usage: Vec<Meter>,
    /// After a lowered budget or an adoption. It blocks only increases.
    pub over_budget: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct ChangedTenant {
    #[serde(flatten)]
    pub view: TenantView,
    /// Of the credentials that a former owner made: which stay, and which ended.
    pub warnings: Vec<String>,
    /// Those who left the tenant, and whose sessions and tokens ended with that.
    pub signed_out: Vec<UserName>,
}

impl ChangedTenant {
    /// Who was signed out, and the warnings.
    pub fn consequences(mut self) -> Vec<String> {
        if !self.signed_out.is_empty() {
            self.warnings.insert(0, format!("Signed out: {}.", listed(self.signed_out)));
        }
        self.warnings
    }
}

/// What is left out stays. Owners may change `members`; the rest is for admins.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TenantPatch {
    pub owners: Option<Vec<UserName>>,
    pub members: Option<Vec<Subject>>,
    /// Replaces the whole budget. `{}` lifts every cap.
    #[serde(default, deserialize_with = "some_budget")]
    #[schema(value_type = Option<HashMap<String, Quantity>>)]
    pub budget: Option<Resources>,
    /// Replaces them all, and takes effect in its namespaces at once.
    #[schema(value_type = Option<HashMap<String, Object>>)]
    pub guardrail_params: Option<GuardrailParams>,
    /// Replaces them all. Closed months keep those that it had.
    #[schema(value_type = Option<HashMap<String, String>>)]
    pub labels: Option<Labels>,
}

fn some_budget<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Resources>, D::Error> {
    #[derive(Deserialize)]
    #[serde(transparent)]
    struct Budget(#[serde(deserialize_with = "resources::budget")] Resources);
    Ok(Option::deserialize(deserializer)?.map(|Budget(budget)| budget))
}

pub(super) async fn find(db: &mut Db, scope: &Scope, name: &TenantName) -> Result<Tenant> {
    store::tenants::get(db, scope, name).await?.ok_or(Error::NotFound("tenant"))
}

fn charged_with(tenant: Tenant, charged: Resources) -> TenantView {
    let usage = budget::meters(&tenant.budget, &charged);
    TenantView { over_budget: usage.iter().any(|meter| meter.over), tenant, charged, usage }
}

async fn view(db: &mut Db, tenant: Tenant) -> Result<TenantView> {
    let charged = store::charges::of_tenant(db, &tenant.name).await?;
    Ok(charged_with(tenant, charged))
}

pub async fn get(app: &App, caller: &Caller, name: &TenantName) -> Result<TenantView> {
    let db = &mut *app.db().await?;
    let tenant = find(db, caller.scope(), name).await?;
    view(db, tenant).await
}

pub async fn list(
    app: &App,
    caller: &Caller,
    filter: &TenantFilter,
    paging: &Paging,
) -> Result<Page<TenantView>> {
    let db = &mut *app.db().await?;
    let page = store::tenants::list(db, caller.scope(), filter, paging).await?;
    let names: Vec<_> = page.items.iter().map(|tenant| &tenant.name).collect();
    let mut charges = store::charges::of_tenants(db, &names).await?;
    Ok(page.map(|tenant| {
        let charged = charges.remove(&tenant.name).unwrap_or_default();
        charged_with(tenant, charged)
    }))
}

/// The tenants that the caller can see, for a form's choices.
pub async fn names(app: &App, caller: &Caller) -> Result<Vec<TenantName>> {
    Ok(store::tenants::names(&mut *app.db().await?, caller.scope()).await?)
}

pub async fn create(app: &App, caller: &Caller, new: NewTenant) -> Result<TenantView> {
    caller.must_be_admin()?;
    let mut tx = app.begin().await?;
    store::locks::tenants(&mut tx, &[&new.name]).await?;
    let tenant = founded(&mut tx, new, "name").await?;
    check_params(&mut tx, None, &tenant, Assumed::NOTHING).await?;
    store::tenants::save(&mut tx, &tenant).await?;
    audit::record(caller.name(), "tenant.created", &tenant.name)
        .tenant(&tenant.name)
        .after(&tenant)
        .write(&mut tx)
        .await?;
    let view = view(&mut tx, tenant).await?;
    tx.commit().await?;
    Ok(view)
}

/// A tenant that could be stored now. `name_field` is where a taken name is reported.
pub(super) async fn founded(db: &mut Db, new: NewTenant, name_field: &str) -> Result<Tenant> {
    if new.name == TenantName::platform()
        || store::tenants::get(db, Scope::SYSTEM, &new.name).await?.is_some()
    {
        return Err(Error::taken(name_field, format!("The name {} is taken.", new.name)));
    }
    let tenant = Tenant::new(new)?;
    check_newcomers(db, None, &tenant).await.map(|()| tenant)
}

pub(super) async fn check_params(
    db: &mut Db,
    before: Option<&Tenant>,
    after: &Tenant,
    assumed: &Assumed,
) -> Result<()> {
    let params = &after.guardrail_params;
    if params.is_empty() || before.is_some_and(|before| before.guardrail_params == *params) {
        return Ok(());
    }
    store::locks::profiles(db).await?;
    overrides::check(db, Holder::Tenant(&after.name), params, assumed).await
}

/// A name without an account would pass to whoever signs in with it first.
pub(super) async fn check_newcomers(
    db: &mut Db,
    before: Option<&Tenant>,
    after: &Tenant,
) -> Result<()> {
    let is_new = |subject: &Subject| {
        before.is_none_or(|before| before.people().all(|known| known != *subject))
    };
    let newcomers =
        after.people().filter(|subject| subject.kind == SubjectKind::User && is_new(subject));
    let newcomers: Vec<_> = newcomers.map(|subject| subject.name).collect();
    let accounts = store::users::named(db, &newcomers).await?;
    let fault = |name: &String| {
        let message = match accounts.iter().find(|account| account.name.as_str() == name) {
            None => format!(
                "There is no account named {name}. An admin creates it, or they sign in once."
            ),
            Some(account) if account.disabled => format!("The account {name} is disabled."),
            Some(account) if account.automation_for.is_some() => {
                format!("{name} is an automation account, not a person.")
            }
            Some(_) => return None,
        };
        Some(FieldError::new(
            if after.owners.iter().any(|owner| owner.as_str() == name) {
                "owners"
            } else {
                "members"
            },
            message,
        ))
    };
    Error::unless_empty(newcomers.iter().filter_map(fault).collect())
}

pub async fn update(
    app: &App,
    caller: &Caller,
    name: &TenantName,
    patch: TenantPatch,
) -> Result<TenantView> {
    let changed = update_with_warnings(app, caller, name, patch).await?;
    Ok(changed.view)
}

pub(crate) async fn update_with_warnings(
    app: &App,
    caller: &Caller,
    name: &TenantName,
    patch: TenantPatch,
) -> Result<ChangedTenant> {
    let mut tx = app.begin().await?;
    let changed = update_in(&mut tx, caller, name, patch).await?;
    tx.commit().await?;
    let its_own = RequestFilter { tenant: Some(name.clone()), ..RequestFilter::default() };
    requests::refresh(app, its_own).await;
    // A transfer to this tenant is filed under the tenant that gives the namespace.
    let transfers = RequestFilter { kind: Some(Kind::Transfer), ..RequestFilter::default() };
    requests::refresh(app, transfers).await;
    Ok(changed)
}

/// What [`update`] would come to, found by doing the same and keeping nothing.
pub(crate) async fn try_update(
    app: &App,
    caller: &Caller,
    name: &TenantName,
    patch: TenantPatch,
) -> Result<ChangedTenant> {
    update_in(&mut *app.begin().await?, caller, name, patch).await
}

async fn update_in(
    db: &mut Db,
    caller: &Caller,
    name: &TenantName,
    patch: TenantPatch,
) -> Result<ChangedTenant> {
    store::locks::tenants(db, &[name]).await?;
    let before = find(db, caller.scope(), name).await?;
    caller.must_govern(name)?;
    caller.must_have_seen(Some(&before))?;
    if !caller.is_admin() && (patch.owners.is_some() || patch.budget.is_some()) {
        return Err(Error::forbidden(
            "Only an admin changes a tenant's owners or budget. You can request more budget.",
        ));
    }
    if !caller.is_admin() && patch.guardrail_params.is_some() {
        return Err(Error::forbidden("Only an admin changes a tenant's params for guardrails."));
    }
    if !caller.is_admin() && patch.labels.is_some() {
        return Err(Error::forbidden("Only an admin changes a tenant's labels."));
    }
    let wanted = Tenant::new(NewTenant {
        name: name.clone(),
        owners: patch.owners.unwrap_or_else(|| before.owners.clone()),
        members: patch.members.unwrap_or_else(|| before.members.clone()),
        budget: patch.budget.unwrap_or_else(|| before.budget.clone()),
        guardrail_params: patch.guardrail_params.unwrap_or_else(|| before.guardrail_params.clone()),
        labels: patch.labels.unwrap_or_else(|| before.labels.clone()),
    })?;
    if wanted.as_object() == before.as_object() {
        let view = view(db, before).await?;
        return Ok(ChangedTenant { view, warnings: Vec::new(), signed_out: Vec::new() });
    }
    change(db, caller, &before, wanted).await
}

/// Stores a changed tenant, and brings its namespaces' bindings in line. To be called under its
/// lock.
pub(super) async fn change(
    db: &mut Db,
    caller: &Caller,
    before: &Tenant,
    wanted: Tenant,
) -> Result<ChangedTenant> {
    let name = &before.name;
    check_newcomers(db, Some(before), &wanted).await?;
    check_params(db, Some(before), &wanted, Assumed::NOTHING).await?;
    store::tenants::save(db, &wanted).await?;
    let leavers::Ended { warnings, signed_out } =
        leavers::follow(db, caller, before, &wanted).await?;
    let after = find(db, Scope::SYSTEM, name).await?;
    audit::record(caller.name(), "tenant.changed", name)
        .tenant(name)
        .before(before)
        .after(&after)
        .write(db)
        .await?;
    Ok(ChangedTenant { view: view(db, after).await?, warnings, signed_out })
}
