//! Opens `adopt` requests for many namespaces at once.

use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    App,
    requests::{self, Submission, WarnedSubmission},
};
use crate::{
    access::Caller,
    cluster::kinds,
    domain::{
        bundles::name_of,
        requests::{AdoptAsk, Ask, Draft},
        tenancy::adoption,
        values::names::{ClusterName, Line, NamespaceName, Note, ProfileName, TenantName},
    },
    error::{Error, Result},
};

/// Give `label` or `csv`.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Adoption {
    /// A label's key. Each namespace that has it goes to the tenant that its value names.
    pub label: Option<Line>,
    /// Lines of `namespace,tenant`.
    pub csv: Option<String>,
    pub profile: ProfileName,
    pub reason: Note,
    /// Checks each namespace, and opens no request.
    #[serde(default)]
    pub dry_run: bool,
}

pub async fn adopt(
    app: &App,
    caller: &Caller,
    cluster: &ClusterName,
    adoption: Adoption,
) -> Result<Vec<Submission>> {
    let outcomes = adopt_with_warnings(app, caller, cluster, adoption).await?;
    Ok(outcomes.into_iter().map(|outcome| outcome.submission).collect())
}

pub(crate) async fn adopt_with_warnings(
    app: &App,
    caller: &Caller,
    cluster: &ClusterName,
    adoption: Adoption,
) -> Result<Vec<WarnedSubmission>> {
    caller.must_be_admin()?;
    let client = app.client(cluster).await?;
    let (mapping, mut unmapped) = match (&adoption.label, &adoption.csv) {
        (Some(label), None) => {
            let labelled = |live: Value| {
                Some((
                    name_of(&live).parse().ok()?,
                    live["metadata"]["labels"][label.as_str()].as_str()?.into(),
                ))
            };
            by_label(client.gather(kinds::NAMESPACE, labelled).await?, label)?
        }
        (None, Some(csv)) => (adoption::read_mapping(csv)?, Vec::new()),
        _ => return Err(Error::invalid("label", "Give either a label or a CSV file.")),
    };
    let draft = |(namespace, tenant)| Draft {
        tenant,
        cluster: Some(cluster.clone()),
        namespace: Some(namespace),
        reason: adoption.reason.clone(),
        more_clusters: Default::default(),
        ask: Ask::Adopt(AdoptAsk { profile: adoption.profile.clone() }),
    };
    let drafts = mapping.into_iter().map(draft).collect();
    let mut outcomes = match adoption.dry_run {
        true => requests::try_all(app, caller, drafts).await?,
        false => requests::submit_all(app, caller, drafts).await?,
    };
    outcomes.append(&mut unmapped);
    Ok(outcomes)
}

type Mapping = Vec<(NamespaceName, TenantName)>;

fn by_label(
    labelled: Vec<(NamespaceName, String)>,
    label: &str,
) -> Result<(Mapping, Vec<WarnedSubmission>)> {
    let (mut mapping, mut unmapped) = (Vec::new(), Vec::new());
    for (name, value) in labelled {
        match value.parse() {
            Ok(tenant) => mapping.push((name, tenant)),
            Err(why) => unmapped.push(WarnedSubmission::refused(
                name,
                format!("Its label says {value}, which is no tenant's name. {why}"),
            )),
        }
    }
    match mapping.len() + unmapped.len() {
        0 => Err(Error::invalid(
            "label",
            format!("No namespace on this cluster has the label {label}."),
        )),
        1..=adoption::MOST_AT_ONCE => Ok((mapping, unmapped)),
        found => Err(Error::invalid(
            "label",
            format!(
                "{found} namespaces have it. Adopt {} at a time, by CSV.",
                adoption::MOST_AT_ONCE
            ),
        )),
    }
}
