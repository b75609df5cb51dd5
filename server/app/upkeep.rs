//! Work on the whole database, for whoever holds its URL.

use anyhow::Result;

use crate::{
    access::{Scope, SecretKey},
    app::{Paging, namespaces::NamespaceFilter},
    domain::{
        bundles::{kind_of, name_of},
        formats::yaml,
        values::names::SYSTEM,
    },
    store::{self, audit},
};

/// Encrypts everything again with the first of the keys. Returns how many values there were.
pub async fn reseal(database_url: &str, key: &SecretKey) -> Result<usize> {
    let (pool, mut count) = (store::open(database_url).await?, 0);
    let db = &mut *pool.acquire().await?;
    for column in &store::sealed::COLUMNS {
        for purpose in column.purposes(db).await? {
            for old in column.values(db, &purpose).await? {
                column
                    .replace(db, &purpose, &old, &key.seal(&purpose, &key.open(&purpose, &old)?))
                    .await?;
                count += 1;
            }
        }
    }
    audit::record(SYSTEM, "secrets.resealed", count).write(db).await?;
    Ok(count)
}

/// One object of a namespace's current bundle.
pub struct Exported<'a> {
    pub cluster: &'a str,
    pub namespace: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    pub yaml: String,
}

/// Every managed namespace as of one moment. Returns how many there were.
pub async fn export(
    database_url: &str,
    mut write: impl FnMut(Exported) -> Result<()>,
) -> Result<usize> {
    let mut tx = store::open(database_url).await?.begin().await?;
    let all = store::namespaces::list(
        &mut tx,
        Scope::SYSTEM,
        &NamespaceFilter::default(),
        &Paging::all(),
    )
    .await?
    .items;
    for record in &all {
        for object in store::revisions::current(&mut tx, record).await?.stamped() {
            let (kind, name, yaml) = (kind_of(&object), name_of(&object), yaml::write(&object));
            write(Exported {
                cluster: &record.cluster,
                namespace: &record.name,
                kind,
                name,
                yaml,
            })?;
        }
    }
    Ok(all.len())
}

/// Today's set-up as files for `apply`. `write` gets each one's path, without an ending, and text.
pub(crate) async fn export_declared(
    database_url: &str,
    mut write: impl FnMut(&str, String) -> Result<()>,
) -> Result<()> {
    let mut tx = store::open(database_url).await?.begin().await?;
    let written = super::declared::today(&mut tx, |file| {
        Ok(write(&file.path, yaml::write_all(&file.objects))?)
    });
    written.await.map_err(|error| anyhow::anyhow!(error.for_log()))
}
