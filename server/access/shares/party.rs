//! Whose share a call counts against.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    net::{IpAddr, Ipv6Addr},
};

use crate::{
    access::Caller,
    domain::values::names::{ClusterName, TenantName, UserName},
};

/// Whoever has one IPv6 address usually has the whole /64.
const NETWORK_MASK: u128 = u128::MAX << 64;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Account(UserName),
    Admin(UserName),
    Address(IpAddr),
    /// The sender of a cluster's audit events.
    Feed(ClusterName),
    /// Everyone who belongs to just the same tenants, by the hash of their names. Counting a call
    /// against each of its caller's tenants would let an owner crowd out whomever they add.
    Tenants(u64),
    Strangers,
    Feeds,
    /// Leasehold's own loops.
    Background,
}

impl Key {
    pub fn address(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => Self::Address(address.into()),
            IpAddr::V6(address) => {
                Self::Address(Ipv6Addr::from_bits(address.to_bits() & NETWORK_MASK).into())
            }
        }
    }

    pub fn tenants<'a>(names: impl IntoIterator<Item = &'a TenantName>) -> Self {
        let mut names: Vec<_> = names.into_iter().map(TenantName::as_str).collect();
        names.sort_unstable();
        let mut hasher = DefaultHasher::new();
        names.hash(&mut hasher);
        Self::Tenants(hasher.finish())
    }
}

/// A caller, and the group that they have a further share with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Party {
    pub caller: Key,
    pub group: Key,
}

impl Party {
    pub const BACKGROUND: Self = Self { caller: Key::Background, group: Key::Background };

    pub fn of(caller: &Caller) -> Self {
        if caller.is_admin() {
            return Self::alone(Key::Admin(caller.name().clone()));
        }
        let account = Key::Account(caller.name().clone());
        match caller.scope().tenants() {
            [] => Self::alone(account),
            tenants => Self { caller: account, group: Key::tenants(tenants) },
        }
    }

    pub fn stranger(address: IpAddr) -> Self {
        Self { caller: Key::address(address), group: Key::Strangers }
    }

    pub fn feed(cluster: &ClusterName) -> Self {
        Self { caller: Key::Feed(cluster.clone()), group: Key::Feeds }
    }

    pub fn alone(caller: Key) -> Self {
        Self { group: caller.clone(), caller }
    }

    pub fn is_admin(&self) -> bool {
        matches!(self.caller, Key::Admin(_))
    }

    pub fn is_stranger(&self) -> bool {
        self.group == Key::Strangers
    }

    /// Someone who belongs to no tenant has only a caller's limit.
    pub fn group_limit(&self, per_caller: usize, per_group: usize) -> usize {
        if self.group == self.caller { per_caller } else { per_group }
    }

    /// The caller, in a message to them.
    pub fn caller_in_words(&self) -> &'static str {
        match self.caller {
            Key::Address(_) => "one address",
            Key::Feed(_) => "one cluster",
            _ => "one caller",
        }
    }

    pub fn group_in_words(&self) -> &'static str {
        match self.group {
            Key::Tenants(_) => "one tenant",
            Key::Strangers => "all who are not signed in",
            Key::Feeds => "all clusters",
            _ => self.caller_in_words(),
        }
    }
}
