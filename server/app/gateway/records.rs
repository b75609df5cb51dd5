//! What is kept of calls through the gateway: shells in the audit trail, and refusals in the inbox.

use chrono::Utc;
use serde::Serialize;
use serde_json::Value;

use super::Standing;
use crate::{
    access::Scope,
    app::{App, denials},
    domain::{
        denials::audit::{Batch, Receipt},
        values::names::NamespaceName,
    },
    error::Result,
    store::{self, audit},
};

/// A connection into a pod. It has no field for a command, which is never kept.
#[derive(Serialize)]
pub struct Shell<'a> {
    #[serde(skip)]
    pub action: &'static str,
    pub namespace: &'a str,
    pub resource: &'a str,
    pub name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub container: &'a str,
}

pub async fn record_shell(app: &App, standing: &Standing, shell: Shell<'_>) -> Result<()> {
    let Standing { caller, cluster, .. } = standing;
    let db = &mut *app.db().await?;
    let managed = match shell.namespace.parse::<NamespaceName>() {
        Ok(name) => store::namespaces::get(db, Scope::SYSTEM, cluster, &name).await?,
        Err(_) => None,
    };
    let tenant = managed.map(|namespace| namespace.tenant);
    let target = format!("{cluster}/{}", shell.namespace);
    audit::record(caller.name(), shell.action, target).tenant(&tenant).after(&shell).write(db).await
}

/// `event` is the audit event that the API server would write. So a cluster that also sends its own
/// has the call counted once. Returns the address of the denial, if the caller may see it.
pub async fn file_refusal(app: &App, standing: &Standing, event: &Value) -> Result<Option<String>> {
    let mut receipt = Receipt::default();
    let batch = Batch::read(event.to_string().as_bytes(), Utc::now(), &mut receipt);
    if batch.is_empty() {
        return Ok(None);
    }
    let counted = denials::count_once(app, &standing.cluster, batch, &mut receipt).await?;
    let Some(&id) = counted.first() else { return Ok(None) };
    let visible = store::denials::get(&mut *app.db().await?, standing.caller.scope(), id).await?;
    Ok(visible.map(|_| app.link(&format!("/denials/{id}"))))
}
