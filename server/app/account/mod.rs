//! A person's own sessions, password and tokens.

pub(crate) mod handover;
pub(super) mod made;

use chrono::Utc;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::App;
pub use crate::store::credentials::Token;
use crate::{
    access::{Caller, TOKEN_LIFETIME, passwords, secrets},
    domain::{
        people::user::User,
        values::{names::Line, span::Span},
    },
    error::{Error, Result},
    store::{self, Db, audit, credentials},
};

pub const SESSION_LIFETIME: Span = Span::minutes(12 * 60);
const LONGEST_TOKEN: Span = Span::days(366);
const MOST_TOKENS: i64 = 200;

pub async fn by_password(
    app: &App,
    name: &str,
    password: &SecretString,
    address: &str,
) -> Result<Caller> {
    let check = async |pool| passwords::authenticate(&pool, name, password, address).await;
    app.database.session().await?.with_pool(app.lane, check).await
}

pub async fn by_token(app: &App, token: &str) -> Result<Caller> {
    Caller::by_token(&mut *app.db().await?, token).await
}

pub async fn by_session(app: &App, cookie: &str) -> Result<Caller> {
    Caller::by_session(&mut *app.db().await?, cookie).await
}

/// Returns the session's cookie.
pub async fn start_session(app: &App, caller: &Caller, address: &str) -> Result<String> {
    let cookie = secrets::generate();
    let mut tx = app.begin().await?;
    credentials::start_session(
        &mut tx,
        &secrets::hash(&cookie),
        caller.name(),
        SESSION_LIFETIME.after(Utc::now()),
    )
    .await?;
    audit::record(caller.name(), "sign_in.succeeded", address).write(&mut tx).await?;
    tx.commit().await?;
    Ok(cookie)
}

pub async fn sign_out(app: &App, caller: &Caller) -> Result<()> {
    Ok(credentials::end_session(
        &mut *app.db().await?,
        caller.session.as_deref().unwrap_or_default(),
    )
    .await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PasswordChange {
    #[schema(value_type = String, format = Password)]
    pub current_password: SecretString,
    #[schema(value_type = String, format = Password)]
    pub password: SecretString,
}

/// Ends the person's other sessions.
pub async fn change_password(
    app: &App,
    caller: &Caller,
    change: PasswordChange,
    address: &str,
) -> Result<()> {
    match by_password(app, caller.name(), &change.current_password, address).await {
        Err(Error::Unauthorized(_)) => {
            return Err(Error::invalid("current_password", "This is not your password."));
        }
        other => other?,
    };
    let hash = passwords::hash(&change.password).await?;
    let mut tx = app.begin().await?;
    store::users::set_password_hash(&mut tx, caller.name(), &hash).await?;
    credentials::end_sessions(&mut tx, caller.name(), caller.session.as_deref()).await?;
    audit::record(caller.name(), "user.password_changed", caller.name()).write(&mut tx).await?;
    Ok(tx.commit().await?)
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: Line,
    #[serde(default)]
    pub read_only: bool,
    /// 90 days unless given, and at most 366. One that a token makes ends with that token.
    pub expires_in: Option<Span>,
}

#[derive(Serialize, ToSchema)]
pub struct IssuedToken {
    /// Shown once.
    pub token: String,
    #[serde(flatten)]
    pub about: Token,
}

/// For a caller who came with a password or a session. A token that could make tokens would never
/// expire.
pub async fn create_token(app: &App, caller: &Caller, new: NewToken) -> Result<IssuedToken> {
    let mut tx = app.begin().await?;
    let issued = issue(&mut tx, caller, &caller.user, new).await?;
    tx.commit().await?;
    Ok(issued)
}

/// A token that is made with another expires no later, and is revoked with it.
pub(super) async fn issue(
    db: &mut Db,
    caller: &Caller,
    holder: &User,
    new: NewToken,
) -> Result<IssuedToken> {
    let lifetime = new.expires_in.unwrap_or(TOKEN_LIFETIME);
    if lifetime > LONGEST_TOKEN {
        return Err(Error::invalid(
            "expires_in",
            format!("A token lasts at most {LONGEST_TOKEN}."),
        ));
    }
    if credentials::count_api_tokens(db, &holder.name).await? >= MOST_TOKENS {
        return Err(Error::conflict(format!(
            "An account has at most {MOST_TOKENS} tokens. Revoke one first."
        )));
    }
    let token = format!("{}{}", secrets::TOKEN_PREFIX, secrets::generate());
    let about = store_token(db, caller, holder, &secrets::hash(&token), new).await?;
    Ok(IssuedToken { token, about })
}

pub(super) async fn store_token(
    db: &mut Db,
    caller: &Caller,
    holder: &User,
    hash: &[u8],
    new: NewToken,
) -> Result<Token> {
    let lifetime = new.expires_in.unwrap_or(TOKEN_LIFETIME);
    let mut expires_at = lifetime.after(Utc::now());
    if let Some(parent) = caller.token() {
        expires_at = expires_at.min(parent.expires_at);
    }
    let about =
        credentials::insert_token(db, hash, &holder.name, &new.name, new.read_only, expires_at)
            .await?;
    if let Some(parent) = caller.token()
        && !credentials::set_parent(db, about.id, parent.id).await?
    {
        return Err(Error::Unauthorized("This token has just been revoked."));
    }
    let record =
        audit::record(caller.name(), "token.created", &holder.name).tenant(&holder.automation_for);
    record.after(&about).write(db).await?;
    Ok(about)
}

pub async fn tokens(app: &App, caller: &Caller) -> Result<Vec<Token>> {
    Ok(credentials::tokens_of(&mut *app.db().await?, caller.name()).await?)
}

pub async fn revoke_token(app: &App, caller: &Caller, id: i64) -> Result<()> {
    let mut tx = app.begin().await?;
    revoke(&mut tx, caller, &caller.user, id).await?;
    Ok(tx.commit().await?)
}

pub(super) async fn revoke(db: &mut Db, caller: &Caller, holder: &User, id: i64) -> Result<()> {
    let token =
        credentials::delete_token(db, &holder.name, id).await?.ok_or(Error::NotFound("token"))?;
    audit::record(caller.name(), "token.revoked", &holder.name)
        .tenant(&holder.automation_for)
        .before(&token)
        .write(db)
        .await
}
