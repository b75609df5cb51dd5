//! Sessions, API tokens and failed sign-ins. Only hashes are stored.

pub(crate) mod made;

use serde::Serialize;
use sqlx::{Result, query, query_as, query_scalar};
use utoipa::ToSchema;

use super::{Db, users::select_user};
use crate::domain::{
    DateTime,
    people::user::User,
    values::names::{Line, UserName},
};

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Token {
    pub id: i64,
    pub name: Line,
    pub read_only: bool,
    pub created_at: DateTime,
    pub expires_at: DateTime,
}

#[derive(sqlx::FromRow)]
pub struct Bearer {
    #[sqlx(flatten)]
    pub user: User,
    pub read_only: bool,
}

/// Which token a call came with, and how long it lasts.
#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub(crate) struct TokenLife {
    #[sqlx(rename = "token_id")]
    pub id: i64,
    #[sqlx(rename = "token_created_at")]
    pub created_at: DateTime,
    #[sqlx(rename = "token_expires_at")]
    pub expires_at: DateTime,
}

#[derive(sqlx::FromRow)]
pub(crate) struct ValidToken {
    #[sqlx(flatten)]
    pub bearer: Bearer,
    #[sqlx(flatten)]
    pub life: TokenLife,
}

pub async fn start_session(
    db: &mut Db,
    hash: &[u8],
    user: &UserName,
    expires_at: DateTime,
) -> Result<()> {
    let sql = "insert into sessions (hash, user_name, expires_at) values ($1, $2, $3)";
    query(sql).bind(hash).bind(user).bind(expires_at).execute(db).await?;
    Ok(())
}

pub async fn session_user(db: &mut Db, hash: &[u8]) -> Result<Option<User>> {
    let sql = select_user!(
        "from sessions s join users u on u.name = s.user_name
        where s.hash = $1 and s.expires_at > now() and not u.disabled
        and not exists (select from identities i
            where i.user_name = u.name and (i.lapses_at > now()) is not true)"
    );
    query_as(sql).bind(hash).fetch_optional(db).await
}

pub async fn end_session(db: &mut Db, hash: &[u8]) -> Result<()> {
    query("delete from sessions where hash = $1").bind(hash).execute(db).await?;
    Ok(())
}

pub async fn end_sessions(db: &mut Db, user: &UserName, except: Option<&[u8]>) -> Result<()> {
    let sql = "delete from sessions where user_name = $1 and hash is distinct from $2";
    query(sql).bind(user).bind(except).execute(db).await?;
    Ok(())
}

pub async fn end_sessions_and_tokens(db: &mut Db, user: &UserName) -> Result<()> {
    end_sessions(db, user, None).await?;
    query("delete from tokens where user_name = $1").bind(user).execute(db).await?;
    Ok(())
}

pub async fn insert_token(
    db: &mut Db,
    hash: &[u8],
    user: &UserName,
    name: &Line,
    read_only: bool,
    expires_at: DateTime,
) -> Result<Token> {
    let sql = "insert into tokens (hash, user_name, name, read_only, expires_at)
        values ($1, $2, $3, $4, $5) returning *";
    query_as(sql)
        .bind(hash)
        .bind(user)
        .bind(name)
        .bind(read_only)
        .bind(expires_at)
        .fetch_one(db)
        .await
}

/// From then on, deleting `parent` deletes `token`. Returns false when `parent` is already gone.
pub(crate) async fn set_parent(db: &mut Db, token: i64, parent: i64) -> Result<bool> {
    let sql = "update tokens set parent = $2
        where id = $1 and exists (select from tokens where id = $2 for key share)";
    let updated = query(sql).bind(token).bind(parent).execute(db).await?;
    Ok(updated.rows_affected() == 1)
}

pub(crate) async fn valid_token(db: &mut Db, hash: &[u8]) -> Result<Option<ValidToken>> {
    let sql = select_user!(
        ", t.read_only, t.id as token_id, t.created_at as token_created_at,
            t.expires_at as token_expires_at
        from tokens t join users u on u.name = t.user_name
        where t.hash = $1 and t.expires_at > now() and not u.disabled
        and not exists (select from identities i
            where i.user_name = u.name and (i.lapses_at > now()) is not true)"
    );
    query_as(sql).bind(hash).fetch_optional(db).await
}

pub async fn token_bearer(db: &mut Db, hash: &[u8]) -> Result<Option<Bearer>> {
    let token = valid_token(db, hash).await?;
    Ok(token.map(|token| token.bearer))
}

pub async fn tokens_of(db: &mut Db, user: &UserName) -> Result<Vec<Token>> {
    let sql = "select * from tokens where user_name = $1 order by id desc";
    query_as(sql).bind(user).fetch_all(db).await
}

pub(crate) async fn count_api_tokens(db: &mut Db, user: &UserName) -> Result<i64> {
    let sql = "select count(*) from tokens where user_name = $1 and cluster is null";
    query_scalar(sql).bind(user).fetch_one(db).await
}

pub async fn delete_token(db: &mut Db, user: &UserName, id: i64) -> Result<Option<Token>> {
    let sql = "delete from tokens where user_name = $1 and id = $2 returning *";
    query_as(sql).bind(user).bind(id).fetch_optional(db).await
}

/// The seconds until `key` may try again, if it has failed `limit` times.
pub async fn throttled(db: &mut Db, key: &str, limit: i32) -> Result<Option<i64>> {
    let sql = "select ceil(extract(epoch from until - now()))::bigint from sign_in_failures
        where key = $1 and count >= $2 and until > now()";
    query_scalar(sql).bind(key).bind(limit).fetch_optional(db).await
}

pub async fn count_failure(db: &mut Db, key: &str, window_ends: DateTime) -> Result<()> {
    let sql = "insert into sign_in_failures as f values ($1, 1, $2) on conflict (key) do update set
        count = case when f.until > now() then f.count + 1 else 1 end,
        until = case when f.until > now() then f.until else $2 end";
    query(sql).bind(key).bind(window_ends).execute(db).await?;
    Ok(())
}

pub async fn forget_failures(db: &mut Db, key: &str) -> Result<()> {
    query("delete from sign_in_failures where key = $1").bind(key).execute(db).await?;
    Ok(())
}
