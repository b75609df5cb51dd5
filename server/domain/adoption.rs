//! Bringing in namespaces that already exist: what they hold, and which tenant each goes to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    labels::{self, Labels},
    names::{NamespaceName, TenantName},
    profile::ProfileSpec,
    quantity::Quantity,
    resources::{Resources, amount},
};
use crate::error::{Error, Result};

pub const MOST_AT_ONCE: usize = 500;

/// What a live namespace holds, read from its cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Survey {
    pub uid: String,
    /// Objects by kind, such as `Deployment: [web]`. At most 500 names of each.
    pub contents: BTreeMap<String, Vec<String>>,
    /// What its pods and claims take, in the keys of a quota.
    #[schema(value_type = HashMap<String, Quantity>)]
    pub used: Resources,
    /// Running workloads that the profile would refuse, each with the reason. For an install: what to weigh.
    pub refused: Vec<String>,
}

/// A pod that has not finished.
pub struct RunningPod {
    pub name: String,
    /// Each container's requests and limits.
    pub containers: Vec<(Resources, Resources)>,
}

/// What the profile's limit range and `quota` would refuse if these pods were made again.
pub fn refusals(pods: &[RunningPod], used: &Resources, profile: &ProfileSpec, quota: &Resources) -> Vec<String> {
    let mut found = Vec::new();
    for pod in pods {
        for (requests, limits) in &pod.containers {
            for (resource, max) in profile.max_limits.iter().filter(|(resource, max)| amount(limits, resource) > **max)
            {
                found.push(format!("{}: its {resource} limit is above the maximum of {max}", pod.name));
            }
            let defaulted = profile.default_limits.iter().filter(|(resource, _)| !limits.contains_key(*resource));
            for (resource, limit) in defaulted.filter(|(resource, limit)| amount(requests, resource) > **limit) {
                found.push(format!("{}: it requests more {resource} than the default limit of {limit}", pod.name));
            }
        }
    }
    let over = quota.iter().filter(|(key, cap)| amount(used, key) > **cap);
    found.extend(
        over.map(|(key, cap)| format!("All together use {} {key}, above the quota of {cap}", amount(used, key))),
    );
    found
}

/// Why a live namespace can be nobody's, if so.
pub fn off_limits(name: &NamespaceName, labels: &Labels) -> Option<String> {
    let system = ["openshift", "cattle-", "gke-"].iter().any(|prefix| name.starts_with(prefix));
    name.reserved()
        .or_else(|| system.then(|| format!("{name} is a system namespace of the cluster's distribution.")))
        .or_else(|| labels.contains_key(labels::SYSTEM).then(|| format!("{name} is Leasehold's own namespace.")))
        .or_else(|| {
            labels.get(labels::OPERATOR).map(|operator| format!("{name} is the operator {operator}'s own namespace."))
        })
}

/// Reads a CSV file with the columns `namespace` and `tenant`. Without a header, they are the first two.
pub fn read_mapping(text: &str) -> Result<Vec<(NamespaceName, TenantName)>> {
    let fault = |line: u64, message: &str| Error::invalid("csv", format!("Line {line}: {message}"));
    // No name can hold a semicolon or a tab, so the separators of other spreadsheets are never ambiguous.
    let text = text.replace([';', '\t'], ",");
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).trim(csv::Trim::All).comment(Some(b'#'));
    let rows: Vec<_> = reader.from_reader(text.as_bytes()).into_records().flatten().collect();
    let column = |row: &csv::StringRecord, title: &str| row.iter().position(|cell| cell.eq_ignore_ascii_case(title));
    let header = |(index, row)| Some((index + 1, column(row, "namespace")?, column(row, "tenant")?));
    let (first, namespace_at, tenant_at) = rows.iter().enumerate().find_map(header).unwrap_or((0, 0, 1));
    let width = first.checked_sub(1).map_or(2, |header| rows[header].len());
    let mut mapping: Vec<(NamespaceName, TenantName)> = Vec::new();
    for row in rows[first..].iter().filter(|row| row.iter().any(|cell| !cell.is_empty())) {
        let line = row.position().map_or(0, csv::Position::line);
        if row.iter().skip(width).any(|cell| !cell.is_empty()) {
            return Err(fault(
                line,
                &format!("it has more than {width} cells. Does one hold a comma, semicolon or tab?"),
            ));
        }
        let cell = |at: usize| row.get(at).unwrap_or("").trim_matches('"');
        let namespace = cell(namespace_at).parse().map_err(|why| fault(line, &format!("the namespace. {why}")))?;
        let tenant = cell(tenant_at).parse().map_err(|why| fault(line, &format!("the tenant. {why}")))?;
        match mapping.iter().find(|(known, _)| *known == namespace) {
            Some((_, other)) if *other == tenant => {}
            Some((_, other)) => return Err(fault(line, &format!("{namespace} is already mapped to {other}."))),
            None if mapping.len() == MOST_AT_ONCE => {
                return Err(fault(line, &format!("adopt at most {MOST_AT_ONCE} at once.")));
            }
            None => mapping.push((namespace, tenant)),
        }
    }
    if mapping.is_empty() {
        return Err(Error::invalid("csv", "There are no rows. Give lines such as: search-dev,search"));
    }
    Ok(mapping)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_reads_the_same_however_it_was_saved() {
        let clean = read_mapping("namespace,tenant\na,x\nb,y\n").unwrap();
        assert_eq!(clean.len(), 2);
        for saved in [
            "a,x\nb,y",
            "\u{feff}Namespace;Tenant\r\na;x\r\n;\r\nb;y\r\n",
            "Our namespaces\n\nnote\ttenant\tnamespace\nold\tx\t a \n\t\"y\"\tb\n",
        ] {
            assert_eq!(read_mapping(saved).unwrap(), clean, "{saved:?}");
        }
    }

    #[test]
    fn a_bad_row_is_named_by_its_line() {
        assert!(read_mapping("a,x\nb").unwrap_err().to_string().contains("Line 2: the tenant. This is required."));
        assert!(
            read_mapping("namespace,tenant\na\tb,x")
                .unwrap_err()
                .to_string()
                .contains("Line 2: it has more than 2 cells")
        );
        assert!(read_mapping("a,x\na,y").unwrap_err().to_string().contains("Line 2: a is already mapped to x."));
    }
}
