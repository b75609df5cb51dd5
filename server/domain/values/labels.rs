//! Labels and annotations: Kubernetes' rules for them, and the keys that are Leasehold's own.

use std::collections::BTreeMap;

use crate::{domain::values::names::dns_subdomain, error::FieldError};

pub type Labels = BTreeMap<String, String>;

pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub const MANAGER: &str = "leasehold";
/// On a managed Namespace: its tenant.
pub const TENANT: &str = "leasehold.dev/tenant";
/// On the Namespace that holds Leasehold's own account.
pub const SYSTEM: &str = "leasehold.dev/system";
/// On every object of an installed operator: its name.
pub const OPERATOR: &str = "leasehold.dev/operator";
/// On the same objects: what was last applied, as a digest.
pub const DIGEST: &str = "leasehold.dev/digest";
/// Set on every Namespace by Kubernetes from 1.21.
pub const NAME: &str = "kubernetes.io/metadata.name";
pub const POD_SECURITY: &str = "pod-security.kubernetes.io/";
/// Before a guardrail's name, on a Namespace: how it is enforced there.
pub const GUARDRAIL: &str = "guardrails.leasehold.dev/";
/// The id of a cluster's record, on its policies and webhooks and on the Namespaces that they
/// select.
pub const GUARDED_BY: &str = "leasehold.dev/guarded-by";
/// On a Namespace: as a label it selects the mutating webhook, and as an annotation it holds the
/// defaults.
pub const POD_DEFAULTS: &str = "leasehold.dev/pod-defaults";
/// On a Namespace that is only ever created in a dry run.
pub const PROBE: &str = "leasehold.dev/probe";
/// The annotation that ties a Namespace to its record.
pub const STAMP: &str = "leasehold.dev/id";
/// On a Namespace: the revision that it last got.
pub const APPLIED: &str = "leasehold.dev/applied";
pub const REVISION: &str = "leasehold.dev/revision";
pub const REQUEST: &str = "leasehold.dev/request";
/// On a stuck workload. Any change to an object ends its controller's back-off.
pub const RETRY: &str = "leasehold.dev/retry";
pub const APPROVERS: &str = "leasehold.dev/approvers";
/// Starts each key of Leasehold's that is not about one guardrail.
pub(crate) const OWN: &str = "leasehold.dev/";
/// On an object or copy of a profile: as a label it is `true`, and as an annotation `Kind/name`.
pub(crate) const PROVIDED: &str = "leasehold.dev/provided";
/// On a copy: the namespace of its source.
pub(crate) const COPY_OF: &str = "leasehold.dev/copy-of";
/// On a Namespace that is deleted at its end.
pub(crate) const EPHEMERAL: &str = "leasehold.dev/ephemeral";
/// On a Namespace: what its tenant's own NetworkPolicies may let in, and let out.
pub(crate) const REACH_IN: &str = "leasehold.dev/reach-in";
pub(crate) const REACH_OUT: &str = "leasehold.dev/reach-out";
/// Before a guardrail's name, on a Namespace: the params that it has over the guardrail's own.
pub(crate) const PARAMS: &str = "params.leasehold.dev/";

const MOST: usize = 64;
const LONGEST_ANNOTATION: usize = 2048;

pub fn key(text: &str) -> Result<(), String> {
    let (prefix, name) =
        text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    if name.is_empty()
        || value(name).is_err()
        || prefix.is_some_and(|prefix| dns_subdomain(prefix).is_err())
    {
        return Err("A key is up to 63 letters, digits and . _ -, after an optional prefix such \
                    as example.com/."
            .into());
    }
    Ok(())
}

pub fn value(text: &str) -> Result<(), String> {
    let marks = ['.', '_', '-'];
    let allowed = text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(&c));
    if allowed && text.len() <= 63 && text.trim_matches(marks) == text {
        return Ok(());
    }
    Err("A label's value is up to 63 letters, digits and . _ -, starting and ending with a letter \
         or digit."
        .into())
}

/// Refuses the keys through which a namespace could pose as another, or leave Pod Security.
pub fn settable_key(text: &str) -> Result<(), String> {
    key(text)?;
    let reserved =
        [OWN, GUARDRAIL, PARAMS, POD_SECURITY].iter().any(|prefix| text.starts_with(prefix))
            || [NAME, MANAGED_BY].contains(&text);
    if reserved {
        Err(format!("{text} is reserved: Leasehold or Kubernetes sets it."))
    } else {
        Ok(())
    }
}

pub fn label_faults(field: &str, labels: &Labels) -> Vec<FieldError> {
    faults(field, labels, value)
}

pub fn annotation_faults(field: &str, annotations: &Labels) -> Vec<FieldError> {
    faults(field, annotations, |text| match text.len() {
        0..=LONGEST_ANNOTATION => Ok(()),
        _ => Err(format!("An annotation's value is at most {LONGEST_ANNOTATION} bytes.")),
    })
}

fn faults(field: &str, pairs: &Labels, value: fn(&str) -> Result<(), String>) -> Vec<FieldError> {
    if pairs.len() > MOST {
        return vec![FieldError::new(field, format!("Give at most {MOST}."))];
    }
    let fault = |(key, text): (&String, &String)| {
        let message = settable_key(key).and_then(|()| value(text)).err()?;
        Some(FieldError::new(format!("{field}.{key}"), message))
    };
    pairs.iter().filter_map(fault).collect()
}
