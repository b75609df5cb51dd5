//! Accounts, as admins manage them.

use chrono::Utc;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    App, Page, Paging,
    account::made,
    clusters, namespaces,
    requests::{self, RequestFilter},
};
use crate::{
    access::{Caller, passwords},
    domain::{
        people::{
            subject::{Hat, Subject},
            user::{MOST_GROUPS, User},
        },
        values::names::{Email, GroupName, SYSTEM, UserName},
    },
    error::{Error, Result},
    store::{self, Db, audit},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: UserName,
    #[schema(value_type = String, format = Password)]
    pub password: SecretString,
    pub email: Option<Email>,
    #[serde(default)]
    pub groups: Vec<GroupName>,
    #[serde(default)]
    pub admin: bool,
    #[serde(default)]
    pub auditor: bool,
}

/// What is left out stays.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserPatch {
    #[serde(default, deserialize_with = "super::nullable")]
    pub email: Option<Option<Email>>,
    pub groups: Option<Vec<GroupName>>,
    pub admin: Option<bool>,
    pub auditor: Option<bool>,
    /// Disabling ends their bindings, sessions and tokens.
    pub disabled: Option<bool>,
    /// Resets a local account's password, and ends its sessions and tokens.
    #[schema(value_type = Option<String>, format = Password)]
    pub password: Option<SecretString>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ChangedUser {
    #[serde(flatten)]
    pub user: User,
    /// Where the person lost a role: which of the credentials that they made stay, and which ended.
    pub warnings: Vec<String>,
}

/// An account with no rights.
pub(super) fn blank(name: UserName, created_by: &UserName) -> User {
    User {
        name,
        email: None,
        groups: Vec::new(),
        admin: false,
        auditor: false,
        disabled: false,
        local: false,
        automation_for: None,
        owns: Vec::new(),
        created_by: created_by.clone(),
        created_at: Utc::now(),
    }
}

pub async fn create(app: &App, caller: &Caller, new: NewUser) -> Result<User> {
    caller.must_be_admin()?;
    caller.must_be_able_to_make_lasting("a password")?;
    let (user, hash) = local_account(caller.name(), new).await?;
    let mut tx = app.begin().await?;
    insert(&mut tx, &user, Some(&hash)).await?;
    tx.commit().await?;
    Ok(user)
}

/// Migrates the database and creates an admin. Whoever can reach the database needs no further
/// proof.
pub async fn bootstrap(database_url: &str, name: UserName, password: SecretString) -> Result<User> {
    let new =
        NewUser { name, password, email: None, groups: Vec::new(), admin: true, auditor: false };
    let pool = store::open(database_url).await?;
    let (user, hash) = local_account(&UserName::system(), new).await?;
    let mut tx = pool.begin().await?;
    insert(&mut tx, &user, Some(&hash)).await?;
    tx.commit().await?;
    Ok(user)
}

/// The account, and its password's hash.
async fn local_account(creator: &UserName, new: NewUser) -> Result<(User, String)> {
    let NewUser { name, password, email, groups, admin, auditor } = new;
    let user =
        User { email, groups: tidy(groups)?, admin, auditor, local: true, ..blank(name, creator) };
    Ok((user, passwords::hash(&password).await?))
}

pub(super) async fn insert(db: &mut Db, user: &User, password_hash: Option<&str>) -> Result<()> {
    if user.name.eq_ignore_ascii_case(SYSTEM) {
        return Err(Error::invalid("name", "This name is reserved for Leasehold's own acts."));
    }
    if !store::users::insert(db, user, password_hash).await? {
        return Err(Error::taken("name", format!("The name {} is taken.", user.name)));
    }
    clusters::names::must_be_unique(db, None, Some(&user.name), "name").await?;
    audit::record(&user.created_by, "user.created", &user.name)
        .tenant(&user.automation_for)
        .after(user)
        .write(db)
        .await
}

fn tidy(mut groups: Vec<GroupName>) -> Result<Vec<GroupName>> {
    groups.sort();
    groups.dedup();
    if groups.len() > MOST_GROUPS {
        return Err(Error::invalid("groups", format!("Name at most {MOST_GROUPS} groups.")));
    }
    Ok(groups)
}

pub async fn list(app: &App, caller: &Caller, paging: &Paging) -> Result<Page<User>> {
    caller.must_oversee()?;
    Ok(store::users::list(&mut *app.db().await?, paging).await?)
}

pub async fn get(app: &App, caller: &Caller, name: &UserName) -> Result<User> {
    find(&mut *app.db().await?, caller, name).await
}

pub(super) async fn find(db: &mut Db, caller: &Caller, name: &UserName) -> Result<User> {
    let user =
        store::users::get(db, name).await?.filter(|_| caller.oversees() || caller.name() == name);
    user.ok_or(Error::NotFound("user"))
}

pub async fn update(app: &App, caller: &Caller, name: &UserName, patch: UserPatch) -> Result<User> {
    let changed = update_with_warnings(app, caller, name, patch).await?;
    Ok(changed.user)
}

pub(crate) async fn update_with_warnings(
    app: &App,
    caller: &Caller,
    name: &UserName,
    patch: UserPatch,
) -> Result<ChangedUser> {
    get(app, caller, name).await?;
    caller.must_be_admin()?;
    let mut new_hash = None;
    if let Some(password) = &patch.password {
        may_reset_password(caller, name)?;
        new_hash = Some(passwords::hash(password).await?);
    }
    let mut tx = app.begin().await?;
    store::locks::all_tenants(&mut tx).await?;
    let before = find(&mut tx, caller, name).await?;
    caller.must_have_seen(Some(&before))?;
    let after = User {
        email: patch.email.unwrap_or(before.email.clone()),
        groups: tidy(patch.groups.unwrap_or(before.groups.clone()))?,
        admin: patch.admin.unwrap_or(before.admin),
        auditor: patch.auditor.unwrap_or(before.auditor),
        disabled: patch.disabled.unwrap_or(before.disabled),
        ..before.clone()
    };
    let warnings = save(&mut tx, caller, &before, &after).await?;
    if let Some(hash) = new_hash {
        if !before.local {
            return Err(Error::invalid("password", "Only a local account has a password."));
        }
        store::users::set_password_hash(&mut tx, name, &hash).await?;
        store::credentials::end_sessions_and_tokens(&mut tx, name).await?;
        audit::record(caller.name(), "user.password_reset", name).write(&mut tx).await?;
    }
    tx.commit().await?;
    refresh_requests(app, &before, &after).await;
    Ok(ChangedUser { user: after, warnings })
}

fn may_reset_password(caller: &Caller, account: &UserName) -> Result<()> {
    if caller.token().is_some() && caller.name() == account {
        return Err(Error::forbidden(
            "A token cannot reset the password of its own account, which would outlive it. Change \
             it with the current one, at PUT /me/password.",
        ));
    }
    caller.must_be_able_to_make_lasting("a password")
}

/// Reworks the pending requests that a committed change of an account bears on.
pub(super) async fn refresh_requests(app: &App, before: &User, after: &User) {
    // The person may have approved, or be awaited by, a request of any tenant.
    if before.hats() != after.hats() || before.disabled != after.disabled {
        requests::refresh(app, RequestFilter::default()).await;
    } else if before.auditor != after.auditor {
        let theirs = RequestFilter { author: Some(after.name.clone()), ..RequestFilter::default() };
        requests::refresh(app, theirs).await;
    }
}

/// Returns what became of the credentials that the person made, where they lost a role. To be
/// called under the lock of all tenants.
pub(super) async fn save(
    db: &mut Db,
    caller: &Caller,
    before: &User,
    after: &User,
) -> Result<Vec<String>> {
    let has_wider_role = after.admin || after.auditor || !after.groups.is_empty();
    if after.automation_for.is_some() && has_wider_role {
        return Err(Error::conflict(
            "An automation account is limited to its tenant: it has no groups and no wider role.",
        ));
    }
    if !after.local && after.groups != before.groups {
        return Err(Error::invalid(
            "groups",
            "This account's groups come from the identity provider. Change them there.",
        ));
    }
    store::users::update(db, after).await?;
    if store::users::admins(db).await? == 0 {
        return Err(Error::conflict("This is the last admin. Make another first."));
    }
    let mut warnings = Vec::new();
    let is_disabled = after.disabled && !before.disabled;
    let is_demoted = before.admin && !after.admin;
    if is_disabled || is_demoted {
        warnings.extend(made::lasting(db, &after.name).await?);
        warnings.extend(made::end_automation_tokens(db, caller.name(), &after.name).await?);
    }
    if before.disabled != after.disabled {
        follow_account(db, caller, after).await?;
    }
    audit::record(caller.name(), "user.changed", &after.name)
        .tenant(&after.automation_for)
        .before(before)
        .after(after)
        .write(db)
        .await?;
    Ok(warnings)
}

/// Brings bindings and requests in line with an account that was just disabled or enabled.
async fn follow_account(db: &mut Db, caller: &Caller, user: &User) -> Result<()> {
    let name = &user.name;
    let hats = [Hat::user(name)];
    let mut tenants = store::tenants::joined_by(db, &hats).await?;
    let mut leavers = Vec::new();
    if user.disabled {
        store::credentials::end_sessions_and_tokens(db, name).await?;
        requests::forget(db, name).await?;
        let granted = store::namespaces::granted_to(db, &hats).await?;
        tenants.extend(granted.into_iter().map(|namespace| namespace.tenant));
        leavers.push(Subject::user(name));
    }
    tenants.sort();
    tenants.dedup();
    let change = if user.disabled { "disabled" } else { "enabled" };
    let cause = format!("The account {name} was {change}");
    for tenant in tenants {
        namespaces::follow_team(db, &tenant, &leavers, caller.name(), &cause).await?;
    }
    Ok(())
}
