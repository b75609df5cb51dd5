//! What a namespace holds for an operator that is granted there.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Extra, Grant, Origin, Spec};
use crate::domain::{
    people::subject::{Subject, SubjectKind},
    rbac::Rule,
    requests::RequestId,
    values::names::{NamespaceName, OperatorName, UserName},
};

/// What an installed operator needs of each namespace that it serves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Offer {
    /// Its own, which are never a tenant's.
    pub namespaces: Vec<NamespaceName>,
    pub bindings: Vec<OperatorBinding>,
    /// It has namespaced custom resources for the tenant.
    pub has_kinds: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct OperatorBinding {
    /// A ClusterRole.
    pub role: String,
    /// The ServiceAccount's.
    pub namespace: NamespaceName,
    pub account: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OperatorGrant {
    pub offer: Offer,
    pub request: Option<RequestId>,
    pub approvers: Vec<UserName>,
}

const TENANT_ROLE: &str = "leasehold:operator:";

/// The ClusterRole by which a tenant's people `view` or `edit` an operator's custom resources.
pub fn tenant_role(operator: &str, level: &str) -> String {
    format!("{TENANT_ROLE}{operator}:{level}")
}

/// The operator and level of such a role.
pub(super) fn read_tenant_role(role: &str) -> Option<(&str, &str)> {
    role.strip_prefix(TENANT_ROLE)?.split_once(':')
}

impl OperatorBinding {
    pub fn subject(&self) -> Subject {
        Subject {
            kind: SubjectKind::ServiceAccount,
            name: self.account.clone(),
            namespace: Some(self.namespace.clone()),
        }
    }
}

impl Offer {
    pub fn home(&self) -> &str {
        self.namespaces.first().map_or("", |namespace| namespace.as_str())
    }

    pub fn runs_as(&self, subject: &Subject) -> bool {
        self.bindings.iter().any(|binding| binding.subject() == *subject)
    }
}

impl Spec {
    /// The extra rules that its accounts were given here end with it.
    pub fn revoke_operator(&mut self, name: &OperatorName) -> Option<OperatorGrant> {
        let ended = self.operators.remove(name)?;
        self.revoke(|grant| grant.extra.is_some() && ended.offer.runs_as(&grant.subject));
        Some(ended)
    }

    /// Leaves the owners `rules` as what remains of the request that granted a revoked operator.
    pub(crate) fn leave_to_owners(&mut self, revoked: &OperatorGrant, rules: Vec<Rule>) {
        if rules.is_empty() {
            return;
        }
        let extra = Extra { rules, cluster_wide: false };
        let role = extra.role(&self.name);
        let remainder_for = |owner: &Grant| Grant {
            role: role.clone(),
            origin: Origin::Request,
            request: revoked.request,
            approvers: revoked.approvers.clone(),
            extra: Some(extra.clone()),
            ..owner.clone()
        };
        let owners = self.grants.iter().filter(|grant| grant.origin == Origin::Owner);
        let remainders: Vec<_> = owners.map(remainder_for).collect();
        for remainder in remainders {
            self.grant(remainder);
        }
    }
}
