//! What each account's named sets of files have made.

use sqlx::{Result, query, query_as};

use super::Db;
use crate::domain::{
    requests::RequestId,
    tenancy::declared::Kind,
    values::names::{Label, UserName},
};

#[derive(sqlx::FromRow)]
pub struct Member {
    pub kind: Kind,
    pub name: String,
    /// The request that makes it, where it takes one.
    pub request: Option<RequestId>,
}

pub async fn members(db: &mut Db, account: &UserName, set: &Label) -> Result<Vec<Member>> {
    let sql = "select * from set_members where account = $1 and set_name = $2 order by name";
    query_as(sql).bind(account).bind(set).fetch_all(db).await
}

pub async fn add(db: &mut Db, account: &UserName, set: &Label, member: &Member) -> Result<()> {
    let sql = "insert into set_members values ($1, $2, $3, $4, $5)
        on conflict (account, kind, name) do update set set_name = $4, request = $5";
    let Member { kind, name, request } = member;
    query(sql).bind(account).bind(kind).bind(name).bind(set).bind(request).execute(db).await?;
    Ok(())
}

/// Those of the `declared` that another of the account's sets made now belong to this one.
pub async fn take_over(
    db: &mut Db,
    account: &UserName,
    set: &Label,
    declared: &[String],
) -> Result<()> {
    let sql = "update set_members set set_name = $2
        where account = $1 and set_name <> $2 and kind || ' ' || name = any($3)";
    query(sql).bind(account).bind(set).bind(declared).execute(db).await?;
    Ok(())
}

pub async fn remove(db: &mut Db, account: &UserName, member: &Member) -> Result<()> {
    let sql = "delete from set_members where account = $1 and kind = $2 and name = $3";
    query(sql).bind(account).bind(member.kind).bind(&member.name).execute(db).await?;
    Ok(())
}
