//! IP addresses and CIDR ranges.

use std::net::IpAddr;

use ipnet::IpNet;

use super::Args;
use crate::domain::cel::{Fault, Val, foreign::Foreign, run::Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Function {
    Ip,
    #[strum(serialize = "isIP", serialize = "isIPv4", serialize = "isIPv6")]
    IsIp,
    #[strum(serialize = "ip.isCanonical")]
    IsCanonical,
    Family,
    IsUnspecified,
    IsLoopback,
    IsLinkLocalMulticast,
    IsLinkLocalUnicast,
    IsGlobalUnicast,
    Cidr,
    #[strum(serialize = "isCIDR", serialize = "isCIDRv4", serialize = "isCIDRv6")]
    IsCidr,
    #[strum(serialize = "containsIP")]
    ContainsIp,
    #[strum(serialize = "containsCIDR")]
    ContainsCidr,
    Masked,
    PrefixLength,
}

pub fn call<'a>(function: Function, args: &Args<'_, 'a>) -> Outcome<'a> {
    let read_address =
        |index| address(args.text(index)?).ok_or(Fault::because("this is no IP address"));
    let read_range =
        |index| range(args.text(index)?).ok_or(Fault::because("this is no CIDR range"));
    let ip = |index| match args.value(index)?.foreign() {
        Some(Foreign::Ip(address)) => Ok(*address),
        None if index > 0 => read_address(index),
        _ => Err(args.unfit()),
    };
    let cidr = |index| match args.value(index)?.foreign() {
        Some(Foreign::Cidr(range)) => Ok(*range),
        None if index > 0 => read_range(index),
        _ => Err(args.unfit()),
    };
    // A name such as `isIPv4` asks for one family.
    let is_wanted =
        |address: IpAddr| !args.call.name.ends_with(if address.is_ipv4() { "v6" } else { "v4" });
    Ok(match function {
        Function::Ip if args.call.has_receiver && args.foreign(0).is_ok() => {
            Foreign::Ip(cidr(0)?.addr()).into()
        }
        Function::Ip => Foreign::Ip(read_address(0)?).into(),
        Function::IsIp => Val::Bool(address(args.text(0)?).is_some_and(is_wanted)),
        Function::IsCanonical => Val::Bool(read_address(0)?.to_string() == args.text(0)?),
        Function::Family => Val::Int(if ip(0)?.is_ipv4() { 4 } else { 6 }),
        Function::IsUnspecified => Val::Bool(ip(0)?.is_unspecified()),
        Function::IsLoopback => Val::Bool(ip(0)?.is_loopback()),
        Function::IsLinkLocalMulticast => Val::Bool(is_link_local_multicast(ip(0)?)),
        Function::IsLinkLocalUnicast => Val::Bool(is_link_local_unicast(ip(0)?)),
        Function::IsGlobalUnicast => Val::Bool(is_global_unicast(ip(0)?)),
        Function::Cidr => Foreign::Cidr(read_range(0)?).into(),
        Function::IsCidr => Val::Bool(range(args.text(0)?).is_some_and(|it| is_wanted(it.addr()))),
        Function::ContainsIp => Val::Bool(cidr(0)?.contains(&ip(1)?)),
        Function::ContainsCidr => Val::Bool(cidr(0)?.contains(&cidr(1)?)),
        Function::Masked => Foreign::Cidr(cidr(0)?.trunc()).into(),
        Function::PrefixLength => Val::Int(cidr(0)?.prefix_len().into()),
    })
}

/// Kubernetes refuses an IPv4 address that is written as IPv6.
fn address(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address)
}

fn range(text: &str) -> Option<IpNet> {
    let (start, written) = text.split_once('/')?;
    let length = written.parse().ok().filter(|length: &u8| length.to_string() == written)?;
    IpNet::new(address(start)?, length).ok()
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => matches!(address.octets(), [224, 0, 0, _]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

/// Private ranges count as global.
fn is_global_unicast(address: IpAddr) -> bool {
    let is_broadcast = matches!(address, IpAddr::V4(address) if address.is_broadcast());
    let is_local = address.is_loopback() || is_link_local_unicast(address);
    !is_broadcast && !is_local && !address.is_unspecified() && !address.is_multicast()
}
