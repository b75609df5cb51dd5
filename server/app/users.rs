//! Accounts, as admins manage them.

use chrono::Utc;
use secrecy::SecretString;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{App, Page, Paging, offboarding, requests};
use crate::{
    access::{Caller, passwords},
    domain::{
        people::user::{MOST_GROUPS, User},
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
    create_local(&app.pool, caller.name(), new).await
}

/// Migrates the database and creates an admin. Whoever can reach the database needs no further
/// proof.
pub async fn bootstrap(database_url: &str, name: UserName, password: SecretString) -> Result<User> {
    let new =
        NewUser { name, password, email: None, groups: Vec::new(), admin: true, auditor: false };
    create_local(&store::open(database_url).await?, &UserName::system(), new).await
}

async fn create_local(pool: &sqlx::PgPool, creator: &UserName, new: NewUser) -> Result<User> {
    let NewUser { name, password, email, groups, admin, auditor } = new;
    let user =
        User { email, groups: tidy(groups)?, admin, auditor, local: true, ..blank(name, creator) };
    let hash = passwords::hash(&password).await?;
    let mut tx = pool.begin().await?;
    insert(&mut tx, &user, Some(&hash)).await?;
    tx.commit().await?;
    Ok(user)
}

pub(super) async fn insert(db: &mut Db, user: &User, password_hash: Option<&str>) -> Result<()> {
    if user.name.eq_ignore_ascii_case(SYSTEM) {
        return Err(Error::invalid("name", "This name is reserved for Leasehold's own acts."));
    }
    if !store::users::insert(db, user, password_hash).await? {
        return Err(Error::taken("name", format!("The name {} is taken.", user.name)));
    }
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
    get(app, caller, name).await?;
    caller.must_be_admin()?;
    let hash = match &patch.password {
        Some(password) => Some(passwords::hash(password).await?),
        None => None,
    };
    let mut tx = app.begin().await?;
    store::locks::all_tenants(&mut tx).await?;
    let before = find(&mut tx, caller, name).await?;
    let after = User {
        email: patch.email.unwrap_or(before.email.clone()),
        groups: tidy(patch.groups.unwrap_or(before.groups.clone()))?,
        admin: patch.admin.unwrap_or(before.admin),
        auditor: patch.auditor.unwrap_or(before.auditor),
        disabled: patch.disabled.unwrap_or(before.disabled),
        ..before.clone()
    };
    save(&mut tx, caller, &before, &after).await?;
    if let Some(hash) = hash {
        if !before.local {
            return Err(Error::invalid("password", "Only a local account has a password."));
        }
        store::users::set_password_hash(&mut tx, name, &hash).await?;
        store::credentials::end_sessions_and_tokens(&mut tx, name).await?;
        audit::record(caller.name(), "user.password_reset", name).write(&mut tx).await?;
    }
    tx.commit().await?;
    requests::refresh(app, Default::default()).await;
    Ok(after)
}

/// To be called under the lock of all tenants.
pub(super) async fn save(db: &mut Db, caller: &Caller, before: &User, after: &User) -> Result<()> {
    if after.automation_for.is_some() && (after.admin || after.auditor || !after.groups.is_empty())
    {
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
    if before.disabled != after.disabled {
        offboarding::follow_account(db, caller, after).await?;
    }
    let record =
        audit::record(caller.name(), "user.changed", &after.name).tenant(&after.automation_for);
    record.before(before).after(after).write(db).await
}
