//! Accounts.

pub(crate) mod leaving;

use sqlx::{Result, query, query_as, query_scalar};

use super::{Db, Page, Paging};
use crate::domain::{
    people::{subject::Hat, user::User},
    values::names::{TenantName, UserName},
};

/// Selects a `User` from `users u`.
macro_rules! select_user {
    ($rest:literal) => {
        concat!(
            "select u.name, u.email, u.groups, u.admin, u.auditor, u.disabled,
                u.password_hash is not null as local, u.automation_for, u.created_by, u.created_at,
                array(select name from tenants where owners @> array[u.name] order by name)
                    as owns ",
            $rest
        )
    };
}
pub(super) use select_user;

pub async fn get(db: &mut Db, name: &str) -> Result<Option<User>> {
    let sql = select_user!("from users u where u.name = $1");
    query_as(sql).bind(name).fetch_optional(db).await
}

/// A name from a filter as its account spells it, or as it was typed where no account has it.
pub(crate) async fn as_spelled(db: &mut Db, typed: Option<String>) -> Result<Option<String>> {
    let Some(typed) = typed else { return Ok(None) };
    let sql = "select name from users where lower(name) = lower($1)";
    let spelled = query_scalar(sql).bind(&typed).fetch_optional(db).await?;
    Ok(spelled.or(Some(typed)))
}

pub async fn named(db: &mut Db, names: &[String]) -> Result<Vec<User>> {
    // Postgres plans a plain `any($1)` anew for each call, which costs more than running it.
    let sql = select_user!("from users u where u.name = any((select $1::text[])::text[])");
    query_as(sql).bind(names).fetch_all(db).await
}

pub async fn list(db: &mut Db, paging: &Paging) -> Result<Page<User>> {
    let sql = select_user!("from users u where u.name > $1 order by u.name limit $2");
    let users = query_as(sql).bind(paging.after_name()).bind(paging.rows()).fetch_all(db).await?;
    Ok(paging.page(users, |user: &User| user.name.to_string()))
}

/// The accounts that have at least one of these hats.
pub async fn with_any_hat(db: &mut Db, hats: &[Hat]) -> Result<Vec<User>> {
    let sql = select_user!(
        "from users u where u.name = any(array(
            select unnest($1::text[])
            union select name from users where groups && $2
            union select name from users where admin and $3
            union select unnest(owners) from tenants where name = any($4)))
        order by u.name"
    );
    let names_as =
        |sort: &str| -> Vec<_> { hats.iter().filter_map(|hat| hat.name_as(sort)).collect() };
    query_as(sql)
        .bind(names_as("user"))
        .bind(names_as("group"))
        .bind(hats.contains(&Hat::admin()))
        .bind(names_as("owner"))
        .fetch_all(db)
        .await
}

#[deprecated(note = "renamed to `with_any_hat`")]
pub async fn wearing(db: &mut Db, hats: &[Hat]) -> Result<Vec<User>> {
    with_any_hat(db, hats).await
}

pub async fn automation_of(db: &mut Db, tenant: &TenantName) -> Result<Vec<User>> {
    let sql = select_user!("from users u where u.automation_for = $1 order by u.name");
    query_as(sql).bind(tenant).fetch_all(db).await
}

/// The enabled accounts that have an address.
pub async fn reachable_by_mail(db: &mut Db) -> Result<Vec<User>> {
    let sql = select_user!("from users u where u.email is not null and not u.disabled");
    query_as(sql).fetch_all(db).await
}

/// Returns false when the name is taken.
pub async fn insert(db: &mut Db, user: &User, password_hash: Option<&str>) -> Result<bool> {
    let sql = "insert into users
            (name, email, groups, admin, auditor, automation_for, created_by, password_hash)
        values ($1, $2, $3, $4, $5, $6, $7, $8) on conflict do nothing";
    let inserted = query(sql)
        .bind(&user.name)
        .bind(&user.email)
        .bind(&user.groups)
        .bind(user.admin)
        .bind(user.auditor)
        .bind(&user.automation_for)
        .bind(&user.created_by)
        .bind(password_hash)
        .execute(db)
        .await?;
    Ok(inserted.rows_affected() == 1)
}

pub async fn update(db: &mut Db, user: &User) -> Result<()> {
    let sql = "update users set email = $2, groups = $3, admin = $4, auditor = $5, disabled = $6
        where name = $1";
    query(sql)
        .bind(&user.name)
        .bind(&user.email)
        .bind(&user.groups)
        .bind(user.admin)
        .bind(user.auditor)
        .bind(user.disabled)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn password_hash(db: &mut Db, name: &str) -> Result<Option<String>> {
    let sql = "select password_hash from users
        where name = $1 and not disabled and password_hash is not null";
    query_scalar(sql).bind(name).fetch_optional(db).await
}

pub async fn set_password_hash(db: &mut Db, name: &UserName, hash: &str) -> Result<()> {
    let sql = "update users set password_hash = $2 where name = $1";
    query(sql).bind(name).bind(hash).execute(db).await?;
    Ok(())
}

/// How many admins are enabled.
pub async fn admins(db: &mut Db) -> Result<i64> {
    let sql = "select count(*) from users where admin and not disabled";
    query_scalar(sql).fetch_one(db).await
}
