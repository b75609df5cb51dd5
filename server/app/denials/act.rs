//! What people do with a denial: request its remedy, mute it, resolve it or reopen it.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::{DenialDetail, find, get, remedies::Remedies};
use crate::{
    access::Caller,
    app::{
        App,
        requests::{self, Grounds, RequestView},
    },
    domain::{
        denials::{DenialState, Record},
        requests::Draft,
        values::names::Note,
    },
    error::{Error, Result},
    store::{self, audit, denials::Denial},
};

/// Past this, a cluster's last answer must do.
const GLANCE: Duration = Duration::from_secs(5);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RemedyReason {
    /// The denial's explanation unless given.
    pub reason: Option<Note>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StateChange {
    /// `open`, `resolved` or `muted`.
    pub state: DenialState,
}

fn must_act(caller: &Caller, denial: &Denial) -> Result<()> {
    denial
        .tenant
        .as_ref()
        .map_or_else(|| caller.must_be_admin(), |tenant| caller.must_act_for(tenant))
}

/// Where a request for it is under way, that one is returned.
pub async fn request(
    app: &App,
    caller: &Caller,
    id: i64,
    RemedyReason { reason }: RemedyReason,
) -> Result<RequestView> {
    let mut denial = find(&mut *app.db().await?, caller, id).await?;
    must_act(caller, &denial)?;
    if let Some(request) = denial.awaited() {
        return Ok(requests::get(app, caller, request).await?.request);
    }
    if denial.record.state == DenialState::Resolved {
        return Err(Error::conflict("This denial is resolved. Reopen it to request its remedy."));
    }
    measure_again(app, &mut denial).await?;
    let remedies =
        Remedies::gather(&mut *app.db().await?, caller, std::slice::from_ref(&denial)).await?;
    let (remedy, answered, record) =
        (remedies.of(&denial), remedies.answered(&denial), &denial.record);
    let mend = remedy
        .request
        .ok_or_else(|| Error::conflict(format!("No request mends this. {}", remedy.text)))?;
    let subject = record
        .workload
        .as_ref()
        .map(|workload| format!("{workload} was refused. "))
        .unwrap_or_default();
    let reason = reason.map_or_else(
        || format!("{subject}{} {}", record.cause.explanation(), remedy.text),
        |it| it.to_string(),
    );
    let mut body = json!(mend);
    (body["tenant"], body["reason"]) =
        (json!(denial.tenant), crate::domain::clipped(&reason, 4000).into());
    (body["cluster"], body["namespace"]) = (json!(denial.cluster), json!(record.namespace));
    let grounds = Grounds {
        denials: answered.iter().map(|record| record.id).collect(),
        doubt: doubt(&answered),
    };
    requests::submit_on(app, caller, Draft::read(body)?, grounds).await
}

/// The workload may have been scaled since it was last looked at.
async fn measure_again(app: &App, Denial { record, cluster, .. }: &mut Denial) -> Result<()> {
    let Some((namespace, owner)) = record.namespace.as_ref().zip(record.owner.as_ref()) else {
        return Ok(());
    };
    let client = app.client(cluster).await?;
    let look = async {
        client.need(&client.lineage(namespace, owner).await.ok()??, &record.cause).await.ok()?
    };
    if let Ok(Some(need)) = tokio::time::timeout(GLANCE, look).await {
        record.need = Some(need);
    }
    Ok(())
}

fn doubt(answered: &[&Record]) -> Option<String> {
    let pasted = answered.iter().any(|record| !record.witnessed());
    let by_event =
        answered.iter().any(|record| record.cause.is_about_caller() && record.by_audit == 0);
    let source = match (pasted, by_event) {
        (true, _) => "a pasted log, which anyone can write",
        (_, true) => "an Event, which anyone who can write to the namespace can make",
        _ => return None,
    };
    Some(format!("This request rests on {source}. The cluster itself has not reported the denial."))
}

pub async fn change(
    app: &App,
    caller: &Caller,
    id: i64,
    StateChange { state }: StateChange,
) -> Result<DenialDetail> {
    let mut tx = app.begin().await?;
    let denial = find(&mut tx, caller, id).await?;
    must_act(caller, &denial)?;
    if state == DenialState::Settling {
        return Err(Error::invalid("state", "Use open, resolved or muted."));
    }
    store::denials::write::set_state(&mut tx, id, state).await?;
    let entry = audit::record(caller.name(), "denial.changed", format!("denial {id}"))
        .tenant(denial.tenant.as_ref());
    entry.before(&denial.record.state).after(&state).write(&mut tx).await?;
    tx.commit().await?;
    get(app, caller, id).await
}
