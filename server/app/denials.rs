//! What the clusters refused, explained.

use serde::Serialize;
use utoipa::ToSchema;

use super::{App, Page, Paging};
pub use crate::store::denials::DenialFilter;
use crate::{
    access::Caller,
    domain::{
        DateTime,
        denials::{DenialKind, Remedy},
        names::{ClusterName, NamespaceName, TenantName},
    },
    error::{Error, Result},
    store::{self, denials::Denial},
};

#[derive(Debug, Serialize, ToSchema)]
pub struct DenialView {
    pub id: i64,
    pub kind: DenialKind,
    pub tenant: TenantName,
    pub cluster: ClusterName,
    pub namespace: NamespaceName,
    /// What the tenant wrote, such as `Deployment/web`.
    pub workload: String,
    pub count: i64,
    /// The latest refusal, in the API server's words.
    pub message: String,
    pub explanation: String,
    pub remedy: Remedy,
    pub first_seen: DateTime,
    pub last_seen: DateTime,
}

fn view(denial: Denial) -> DenialView {
    let Denial { id, cluster, namespace, tenant, workload, cause, message, count, first_seen, last_seen } = denial;
    let (kind, explanation, remedy) = (cause.kind(), cause.explanation(), cause.remedy());
    DenialView {
        id,
        kind,
        tenant,
        cluster,
        namespace,
        workload,
        count,
        message,
        explanation,
        remedy,
        first_seen,
        last_seen,
    }
}

pub async fn list(app: &App, caller: &Caller, filter: &DenialFilter, paging: &Paging) -> Result<Page<DenialView>> {
    Ok(store::denials::list(&mut *app.db().await?, caller.scope(), filter, paging).await?.map(view))
}

pub async fn get(app: &App, caller: &Caller, id: i64) -> Result<DenialView> {
    store::denials::get(&mut *app.db().await?, caller.scope(), id).await?.map(view).ok_or(Error::NotFound("denial"))
}
