//! Explains a pasted log, and files its denials under a namespace. The log itself is never stored.

use chrono::Utc;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{DenialView, find, read::views, record};
use crate::{
    access::Caller,
    app::{App, aside, namespaces::Address},
    domain::denials::{
        Origin, Outcome, Report, Sighting, Source,
        read::{self, Explained, Found},
    },
    error::{Error, Result},
    store::{self, audit, denials::write},
};

const MOST_FILED: usize = 100;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Paste {
    /// A log in any format.
    pub text: String,
}

pub async fn explain(_: &Caller, Paste { text }: Paste) -> Result<Explained> {
    aside(move || read::explain(&text)).await
}

/// A denial that names another of the caller's namespaces is filed there.
pub async fn paste(
    app: &App,
    caller: &Caller,
    at: &Address,
    paste: Paste,
) -> Result<Vec<DenialView>> {
    let chosen =
        store::namespaces::get(&mut *app.db().await?, caller.scope(), &at.cluster, &at.namespace)
            .await?;
    caller.must_act_for(&chosen.ok_or(Error::NotFound("namespace"))?.tenant)?;
    let (mut found, _) = aside(move || read::causes(&paste.text)).await?;
    found.retain(|found| found.outcome == Outcome::Refused);
    match found.len() {
        0 => return Err(Error::invalid("text", "This text holds no denial.")),
        1..=MOST_FILED => {}
        _ => {
            return Err(Error::invalid(
                "text",
                format!("File at most {MOST_FILED} causes at a time."),
            ));
        }
    }
    let sightings: Vec<_> = found.into_iter().map(sighting).collect();
    let names: Vec<_> = sightings
        .iter()
        .flat_map(|seen| seen.report.homes())
        .chain([at.namespace.as_str()])
        .collect();
    let mut tx = app.begin().await?;
    store::locks::denials(&mut tx, &at.cluster).await?;
    let mut homes = write::homes(&mut tx, &at.cluster, &names).await?;
    homes.retain(|home| caller.acts_for(&home.tenant));
    let named = |name: &str| homes.iter().find(|home| home.name == name);
    let fallback = named(&at.namespace).ok_or(Error::NotFound("namespace"))?;
    let placed: Vec<_> = sightings
        .iter()
        .map(|seen| (seen, seen.report.homes().find_map(named).or(Some(fallback))))
        .collect();
    let mut ids = record::count(&mut tx, &at.cluster, Source::Pasted, &placed).await?;
    ids.sort();
    let entry =
        audit::record(caller.name(), "denial.pasted", format!("{}/{}", at.cluster, at.namespace));
    entry.tenant(&fallback.tenant).after(&ids).write(&mut tx).await?;
    let mut filed = Vec::new();
    for id in ids {
        // The tenant's cap may have taken one.
        match find(&mut tx, caller, id).await {
            Err(Error::NotFound(_)) => {}
            denial => filed.push(denial?),
        }
    }
    let views = views(&mut tx, caller, filed).await?;
    tx.commit().await?;
    Ok(views)
}

fn sighting(found: Found) -> Sighting {
    let object = found.object.filter(|_| !found.cause.is_about_caller());
    let origin =
        object.map(|(resource, name)| Origin::of_object(&resource, &name)).unwrap_or_default();
    Sighting::new(
        Report::new(found.outcome, found.cause, &found.message, None, origin),
        Utc::now(),
        found.count,
    )
}
