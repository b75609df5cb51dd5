//! Where a profile lets pods connect to.

use std::fmt;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{domain::values::names::NamespaceName, error::FieldError};

const MOST: usize = 100;

/// Pods reach only these, DNS, and what `network` lets in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Egress {
    pub cidrs: Vec<Cidr>,
    pub namespaces: Vec<NamespaceName>,
}

/// A block of IPv4 or IPv6 addresses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "10.20.0.0/16")]
pub struct Cidr(pub(super) IpNet);

impl Egress {
    pub(crate) fn faults(&self) -> Vec<FieldError> {
        let counts = [("cidrs", self.cidrs.len()), ("namespaces", self.namespaces.len())];
        let too_many = counts.into_iter().filter(|(_, count)| *count > MOST);
        let advice = format!("Give at most {MOST}.");
        too_many.map(|(field, _)| FieldError::new(format!("egress.{field}"), &advice)).collect()
    }

    /// Whether this lets pods reach nothing that `other` does not.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        let is_covered = |block: &Cidr| other.cidrs.iter().any(|wider| wider.0.contains(&block.0));
        self.cidrs.iter().all(is_covered)
            && self.namespaces.iter().all(|name| other.namespaces.contains(name))
    }
}

impl TryFrom<String> for Cidr {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let advice = |_| "Use an address and a prefix length, such as 10.20.0.0/16.".to_owned();
        let block: IpNet = text.trim().parse().map_err(advice)?;
        // Network plugins disagree on what the bits past the prefix mean.
        if block != block.trunc() {
            let whole = block.trunc();
            return Err(format!("{block} has bits set past its prefix. Did you mean {whole}?"));
        }
        Ok(Self(block))
    }
}

impl From<Cidr> for String {
    fn from(block: Cidr) -> Self {
        block.to_string()
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}
