//! Finds what need not be typed, because only one fits.

use anyhow::{Result, bail};
use serde_json::Value;

use super::server::Server;
use crate::domain::{
    listed,
    manifest::{items, text},
};

/// The one name in a list.
pub async fn only(server: &Server, path: &str, flag: &str) -> Result<String> {
    match items(&server.list(path, &[], 6).await?["items"]) {
        [one] => Ok(text(&one["name"]).into()),
        [] => bail!("you can see no {flag}: ask an admin"),
        several => bail!(
            "choose with --{flag}, such as: {}",
            listed(several.iter().map(|it| text(&it["name"])))
        ),
    }
}

/// The managed namespace of this name, which must be the only one.
pub async fn locate(server: &Server, name: &str, cluster: Option<String>) -> Result<Value> {
    let found = server
        .list("/namespaces", &[("q", Some(format!("/{name}"))), ("cluster", cluster)], usize::MAX)
        .await?;
    match &items(&found["items"]).iter().filter(|it| it["name"] == name).collect::<Vec<_>>()[..] {
        [one] => Ok((*one).clone()),
        [] => bail!("there is no namespace {name}, or it is not yours to see"),
        several => {
            bail!(
                "choose with --cluster: {name} is on {}",
                listed(several.iter().map(|it| text(&it["cluster"])))
            )
        }
    }
}
