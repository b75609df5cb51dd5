//! The values that JSON has no form for.

use std::{cmp::Ordering, net::IpAddr};

use chrono::FixedOffset;
use ipnet::IpNet;

use super::library::{NamedFormat, Quantity, Url};

pub type Timestamp = chrono::DateTime<FixedOffset>;

#[derive(Clone, Debug, PartialEq)]
pub enum Foreign {
    Bytes(Vec<u8>),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    Quantity(Quantity),
    Url(Box<Url>),
    Ip(IpAddr),
    Cidr(IpNet),
    /// Without its build metadata, which no comparison heeds.
    Semver(semver::Version),
    Format(NamedFormat),
}

impl Foreign {
    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Bytes(_) => "bytes",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Format(_) => "kubernetes.NamedFormat",
        }
    }

    /// CEL's own types have `<`, and are unequal to other types. Kubernetes' have neither.
    pub(super) fn is_of_kubernetes(&self) -> bool {
        !matches!(self, Self::Bytes(_) | Self::Duration(_) | Self::Timestamp(_))
    }

    pub(super) fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Bytes(left), Self::Bytes(right)) => Some(left.cmp(right)),
            (Self::Duration(left), Self::Duration(right)) => Some(left.cmp(right)),
            (Self::Timestamp(left), Self::Timestamp(right)) => Some(left.cmp(right)),
            (Self::Quantity(left), Self::Quantity(right)) => Some(left.order(right)),
            (Self::Semver(left), Self::Semver(right)) => Some(left.cmp(right)),
            _ => None,
        }
    }
}
