//! The catalogue of operators, with every version kept.

use sqlx::{Result, query, query_as, query_scalar, types::Json};

use super::{Db, Page, Paging};
use crate::domain::{
    operators::catalogue::{Analysis, Edition, UploadOptions},
    values::names::OperatorName,
};

macro_rules! select_edition {
    ($rest:literal) => {
        concat!(
            "select distinct on (name) name, version, uploaded_by, uploaded_at, about
            from operators ",
            $rest
        )
    };
}

/// The latest, unless `version` names one.
pub async fn get(
    db: &mut Db,
    name: &OperatorName,
    version: Option<i32>,
) -> Result<Option<Edition>> {
    let sql = select_edition!(
        "where name = $1 and ($2::int is null or version = $2) order by name, version desc"
    );
    query_as(sql).bind(name).bind(version).fetch_optional(db).await
}

/// The latest version of each.
pub async fn list(db: &mut Db, paging: &Paging) -> Result<Page<Edition>> {
    let sql = select_edition!("where name > $1 order by name, version desc limit $2");
    let found = query_as(sql).bind(paging.after_name()).bind(paging.rows()).fetch_all(db).await?;
    Ok(paging.page(found, |edition: &Edition| edition.name.to_string()))
}

pub async fn analysis(db: &mut Db, name: &OperatorName, version: i32) -> Result<Analysis> {
    let sql = "select analysis from operators where name = $1 and version = $2";
    let Json(analysis) = query_scalar(sql).bind(name).bind(version).fetch_one(db).await?;
    Ok(analysis)
}

pub async fn sealed_template(db: &mut Db, name: &OperatorName, version: i32) -> Result<Vec<u8>> {
    let sql = "select template from operators where name = $1 and version = $2";
    query_scalar(sql).bind(name).bind(version).fetch_one(db).await
}

pub async fn insert(
    db: &mut Db,
    edition: &Edition,
    analysis: &Analysis,
    sealed_template: &[u8],
) -> Result<()> {
    let sql = "insert into operators
            (name, version, uploaded_by, uploaded_at, about, analysis, template)
        values ($1, $2, $3, $4, $5, $6, $7)";
    query(sql)
        .bind(&edition.name)
        .bind(edition.version)
        .bind(&edition.uploaded_by)
        .bind(edition.uploaded_at)
        .bind(Json(&edition.about))
        .bind(Json(analysis))
        .bind(sealed_template)
        .execute(db)
        .await?;
    Ok(())
}

/// None for a version that was uploaded before its options were kept.
pub(crate) async fn options(
    db: &mut Db,
    name: &OperatorName,
    version: i32,
) -> Result<Option<UploadOptions>> {
    let sql =
        "select options from operators where name = $1 and version = $2 and options is not null";
    let found = query_scalar(sql).bind(name).bind(version).fetch_optional(db).await?;
    Ok(found.map(|Json(options)| options))
}

pub(crate) async fn set_options(
    db: &mut Db,
    edition: &Edition,
    options: &UploadOptions,
) -> Result<()> {
    let sql = "update operators set options = $3 where name = $1 and version = $2";
    let update = query(sql).bind(&edition.name).bind(edition.version).bind(Json(options));
    update.execute(db).await.map(drop)
}

pub async fn delete(db: &mut Db, name: &OperatorName) -> Result<()> {
    query("delete from operators where name = $1").bind(name).execute(db).await?;
    Ok(())
}
