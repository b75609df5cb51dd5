//! Looks at a cluster before an install is requested, so that the approver sees what it would meet
//! there.

use std::collections::BTreeMap;

use super::{Standing, computing, find, fit::fit, standing::read, template};
use crate::{
    app::{App, clusters},
    cluster::{Client, kinds},
    domain::{
        listed,
        operators::catalogue::{INSTALLER, Installed, ObjectId},
        requests::InstallAsk,
        tenancy::adoption::Survey,
        values::{
            labels,
            names::{ClusterName, OperatorName},
        },
    },
    error::{Error, Result},
    store,
};

/// What the install would take over, and what to weigh.
pub(in crate::app) async fn survey(
    app: &App,
    cluster: &ClusterName,
    ask: &InstallAsk,
) -> Result<Survey> {
    let (edition, kubernetes, analysis) = {
        let db = &mut *app.db().await?;
        let edition = find(db, &ask.operator, ask.version).await?;
        let analysis = store::operators::analysis(db, &ask.operator, edition.version).await?;
        (edition, clusters::find(db, cluster).await?.capabilities.version, analysis)
    };
    let Standing { wide_bindings, stranded, .. } = read(app, cluster, &edition).await?;
    let mut notes = Vec::new();
    if !wide_bindings.is_empty() {
        notes.push(format!(
            "Until you remove them, these keep it wide: {}.",
            listed(wide_bindings.iter().map(|it| &it.binding))
        ));
    }
    if !stranded.is_empty() {
        notes.push(format!(
            "It stops serving these until their namespaces are granted: {}.",
            listed(&stranded)
        ));
    }
    if !ask.rbac_only {
        let (template, version) =
            (template(app, &ask.operator, edition.version).await?, kubernetes.clone());
        let fit = computing(move || fit(template.into_manifest()?, &version)).await?;
        let fit = fit.map_err(|error| Error::invalid("operator", error.to_string()))?;
        let changing = fit
            .repaired
            .iter()
            .filter(|fault| fault.repair.is_some_and(|repair| repair.changes_stored_data));
        notes.extend(changing.take(3).map(|fault| {
            format!("Repairing {} changes what is stored. {}", fault.crd, fault.message)
        }));
        notes.extend(
            fit.remaining
                .iter()
                .take(10)
                .map(|fault| format!("{}, at {}: {}", fault.crd, fault.path, fault.message)),
        );
    }
    let wanted = Installed {
        version: edition.version,
        rbac_only: ask.rbac_only,
        kubernetes,
        takes_over: [].into(),
        about: edition.about,
    };
    let ids: Vec<_> = wanted.objects(&analysis).map(ObjectId::of).collect();
    let contents = existing(&app.client(cluster).await?, &ask.operator, ids).await?;
    Ok(Survey { contents, refused: notes, ..Survey::default() })
}

/// By kind, the objects that are not yet this operator's and that are there, or may be: until the
/// install is approved, Leasehold cannot look into a namespace that exists already.
async fn existing(
    client: &Client,
    name: &OperatorName,
    ids: Vec<ObjectId>,
) -> Result<BTreeMap<String, Vec<String>>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for id in ids {
        let Some(all) = client.collection(&id.api_version, &id.kind, &id.namespace).await? else {
            continue;
        };
        let all = if id.is_the_installers() { all.acting_as(INSTALLER) } else { all };
        let is_there = match all.get(&id.name).await {
            Err(fault) if fault.is(403) && id.is_the_installers() => {
                client.get(kinds::NAMESPACE, "", &id.namespace).await?.is_some()
            }
            live => live?
                .is_some_and(|live| live["metadata"]["labels"][labels::OPERATOR] != name.as_str()),
        };
        if is_there {
            found.entry(id.kind.clone()).or_default().push(id.label());
        }
    }
    Ok(found)
}
