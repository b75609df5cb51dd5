//! Accounts for scripts. Each has only tokens, and never approves. It is a member of one tenant, or
//! else a pipeline of the platform, which is filed under the tenant `leasehold`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    App,
    account::{self, IssuedToken, NewToken, Token},
    tenants, users,
};
use crate::{
    access::Caller,
    domain::{
        people::user::User,
        values::names::{Label, TenantName, UserName},
    },
    error::{Error, Result},
    store::{self, Db},
};

const MOST: usize = 50;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAutomation {
    /// The account is called `NAME+TENANT`.
    pub name: Label,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Automation {
    pub name: UserName,
    pub created_by: UserName,
    pub disabled: bool,
    pub tokens: Vec<Token>,
}

async fn view(db: &mut Db, account: User) -> Result<Automation> {
    let tokens = store::credentials::tokens_of(db, &account.name).await?;
    Ok(Automation {
        name: account.name,
        created_by: account.created_by,
        disabled: account.disabled,
        tokens,
    })
}

async fn accounts(db: &mut Db, caller: &Caller, tenant: &TenantName) -> Result<Vec<User>> {
    let asks_for_pipelines = *tenant == TenantName::platform() && caller.oversees();
    if !asks_for_pipelines {
        tenants::find(db, caller.scope(), tenant).await?;
    }
    Ok(store::users::automation_of(db, tenant).await?)
}

async fn governed(
    db: &mut Db,
    caller: &Caller,
    tenant: &TenantName,
    name: &UserName,
) -> Result<User> {
    let account =
        accounts(db, caller, tenant).await?.into_iter().find(|account| account.name == *name);
    let account = account.ok_or(Error::NotFound("automation account"))?;
    caller.must_govern(tenant).map(|()| account)
}

pub async fn list(app: &App, caller: &Caller, tenant: &TenantName) -> Result<Vec<Automation>> {
    let (db, mut views) = (&mut *app.db().await?, Vec::new());
    for account in accounts(db, caller, tenant).await? {
        views.push(view(db, account).await?);
    }
    Ok(views)
}

pub async fn create(
    app: &App,
    caller: &Caller,
    tenant: &TenantName,
    new: NewAutomation,
) -> Result<Automation> {
    let mut tx = app.begin().await?;
    let existing = accounts(&mut tx, caller, tenant).await?.len();
    caller.must_govern(tenant)?;
    if existing >= MOST {
        return Err(Error::conflict(format!("A tenant has at most {MOST} automation accounts.")));
    }
    // The suffix keeps owners from taking a name that a person will need.
    let name =
        format!("{}+{tenant}", new.name).parse().map_err(|why| Error::invalid("name", why))?;
    let account =
        User { automation_for: Some(tenant.clone()), ..users::blank(name, caller.name()) };
    users::insert(&mut tx, &account, None).await?;
    let view = view(&mut tx, account).await?;
    tx.commit().await?;
    Ok(view)
}

/// Only its maker gets its tokens, because they are the one person who does not count on its
/// requests.
pub async fn create_token(
    app: &App,
    caller: &Caller,
    tenant: &TenantName,
    name: &UserName,
    new: NewToken,
) -> Result<IssuedToken> {
    let mut tx = app.begin().await?;
    let account = governed(&mut tx, caller, tenant, name).await?;
    // A removal ends these tokens under this lock, and may have come since the caller was read.
    store::locks::tenants(&mut tx, &[tenant]).await?;
    let maker = users::find(&mut tx, caller, caller.name()).await?;
    if maker.disabled || !(maker.admin || maker.owns.contains(tenant)) {
        return Err(Error::forbidden("Only an owner of the tenant or an admin can do this."));
    }
    if account.created_by != *caller.name() {
        return Err(Error::forbidden(format!(
            "Only {}, who made this account, gets its tokens. Make your own.",
            account.created_by
        )));
    }
    let issued = account::issue(&mut tx, caller, &account, new).await?;
    tx.commit().await?;
    Ok(issued)
}

pub async fn revoke_token(
    app: &App,
    caller: &Caller,
    tenant: &TenantName,
    name: &UserName,
    id: i64,
) -> Result<()> {
    let mut tx = app.begin().await?;
    let account = governed(&mut tx, caller, tenant, name).await?;
    account::revoke(&mut tx, caller, &account, id).await?;
    Ok(tx.commit().await?)
}
