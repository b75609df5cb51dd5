//! What a policy answers once it has seen the world: what is signed, what the approver must know,
//! and who must approve in any case.

use serde_json::Value;

use super::RequestId;
use crate::domain::{
    DateTime,
    admission::Exception,
    bundles::{Grant, Spec},
    network::Connection,
    values::names::{OperatorName, TenantName},
};

pub(crate) struct Plan {
    /// The request in one sentence.
    pub summary: String,
    pub signed: Signed,
    /// What the approver should weigh.
    pub warnings: Vec<String>,
    /// What approval changes besides objects. Each is on the request's page.
    pub side_effects: Vec<SideEffect>,
    /// Who must approve, whatever the workflow says.
    pub oversight: Option<Oversight>,
}

/// What the digest covers, besides the request's own fields.
pub(crate) enum Signed {
    /// The objects' fields that change.
    Changes,
    /// Those, and a fact that is in no object.
    ChangesAnd(Value),
    /// The difference to a bundle that is rendered anew, and the profile's revision.
    Rendering,
    /// The grant's own objects, whether or not another grant has made the same ones meanwhile.
    Grant(Box<Grant>),
    /// The policies of both ends, and which namespace the other end is.
    Connection(Box<Connection>),
}

pub(crate) enum SideEffect {
    /// A change that no object shows, such as a new end date.
    Described(String),
    Withdraws(Withdrawal),
}

/// Pending requests about the same namespace that an approval calls off.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Withdrawal {
    /// All of them, because the namespace leaves the tenant that made them.
    FormerTenants,
    /// The release that opened at the namespace's end.
    AutomaticRelease,
}

impl SideEffect {
    pub fn in_words(&self) -> &str {
        match self {
            Self::Described(sentence) => sentence,
            Self::Withdraws(Withdrawal::FormerTenants) => {
                "The tenant's other pending requests about it are withdrawn."
            }
            Self::Withdraws(Withdrawal::AutomaticRelease) => {
                "The release that opened at its end is withdrawn, if it is still pending."
            }
        }
    }
}

impl Withdrawal {
    /// For the timeline of each request that is withdrawn.
    pub fn reason(self) -> &'static str {
        match self {
            Self::FormerTenants => "Its namespace moved to another tenant.",
            Self::AutomaticRelease => "The namespace was extended.",
        }
    }
}

/// An approval that no workflow can spare. The text of each is shown as a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Oversight {
    /// Any stage will do, but there must be one.
    Person,
    /// An owner of the tenant or an admin, unless one of them is the author.
    Owner(String),
    /// An admin, unless one is the author.
    Admin(String),
    /// An admin, also where another is the author.
    SecondAdmin(String),
    /// An owner of each of these tenants, unless one is the author. No admin can stand in.
    Consent(Vec<TenantName>),
    /// The opposite: an earlier approval covers it, so no workflow is asked.
    Covered,
}

impl Oversight {
    pub fn warning(&self) -> Option<&str> {
        match self {
            Self::Person | Self::Consent(_) | Self::Covered => None,
            Self::Owner(warning) | Self::Admin(warning) | Self::SecondAdmin(warning) => {
                Some(warning)
            }
        }
    }
}

/// The part of a namespace's spec by which an approved request stays in effect. Once a revision
/// lacks it, no later one has it again.
pub(crate) enum Footprint {
    /// It lasts as long as the namespace is managed.
    Namespace,
    /// The grant that this request made.
    Grant(RequestId),
    /// The operator, as this request granted it.
    Operator(OperatorName, Option<RequestId>),
    Exception(Exception),
    /// The connection that this request made.
    Connection(RequestId),
    /// The release with this date of deletion.
    Release(DateTime),
}

impl Footprint {
    pub fn is_in(&self, spec: &Spec) -> bool {
        match self {
            Self::Namespace => true,
            Self::Grant(request) => spec.grants.iter().any(|grant| grant.request == Some(*request)),
            Self::Operator(name, request) => {
                spec.operators.get(name).is_some_and(|granted| granted.request == *request)
            }
            Self::Exception(exception) => spec.guarding.exceptions.contains(exception),
            Self::Connection(request) => {
                spec.connections.iter().any(|connection| connection.request == Some(*request))
            }
            Self::Release(deletes_at) => spec.life.deletes_at == Some(*deletes_at),
        }
    }
}
