//! URLs as Go reads them. Unlike a browser, it keeps a default port, `..` and capitals as written.

use std::{collections::BTreeMap, net::Ipv6Addr};

use percent_encoding::{percent_decode_str, percent_encode_byte};

use super::Args;
use crate::domain::cel::{Fault, Val, foreign::Foreign, run::Outcome};

const UNRESERVED: &[u8] = b"-_.~";
const IN_HOSTS: &[u8] = b"!$&'()*+,;=:[]<>\"";
const IN_USERS: &[u8] = b"!$&'()*+,;=:%@";
const IN_PATHS: &[u8] = b"$&+,/:;=@";
/// A path may have these as they are, though Go would escape them.
const TOLERATED_IN_PATHS: &[u8] = b"!'()*[]%";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Function {
    Url,
    #[strum(serialize = "isURL")]
    IsUrl,
    GetScheme,
    GetHost,
    GetHostname,
    GetPort,
    GetEscapedPath,
    GetQuery,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Url {
    scheme: String,
    user: Option<String>,
    /// With its port.
    host: String,
    path: String,
    /// What follows the scheme of `mailto:team@example.com`.
    opaque: String,
    query: Option<String>,
    fragment: String,
}

pub fn call<'a>(function: Function, args: &Args<'_, 'a>) -> Outcome<'a> {
    let url = || match args.foreign(0)? {
        Foreign::Url(url) => Ok(url),
        _ => Err(args.unfit()),
    };
    Ok(match function {
        Function::IsUrl => Val::Bool(is_url(args.text(0)?)),
        Function::Url => {
            let unreadable = Fault::because("this is neither an absolute URL nor an absolute path");
            Foreign::Url(Url::parse(args.text(0)?).ok_or(unreadable)?.into()).into()
        }
        Function::GetScheme => Val::text(&url()?.scheme),
        Function::GetHost => Val::text(&url()?.host),
        Function::GetHostname => Val::text(url()?.hostname_and_port().0),
        Function::GetPort => Val::text(url()?.hostname_and_port().1),
        Function::GetEscapedPath => Val::text(&url()?.escaped_path()),
        Function::GetQuery => {
            args.run.charge(url()?.length())?;
            let entry = |(key, values): (String, Vec<String>)| {
                (Val::text(&key), Val::list(values.iter().map(|value| Val::text(value))))
            };
            Val::MadeMap(url()?.parameters().into_iter().map(entry).collect::<Vec<_>>().into())
        }
    })
}

pub fn is_url(text: &str) -> bool {
    Url::read(text, true).is_some()
}

fn is_among(byte: u8, signs: &[u8]) -> bool {
    byte.is_ascii_alphanumeric() || UNRESERVED.contains(&byte) || signs.contains(&byte)
}

/// The bytes that its escapes stand for. None if one is malformed.
fn escapes(text: &str) -> Option<Vec<u8>> {
    text.split('%').skip(1).map(|rest| hex::decode(rest.get(..2)?).ok()?.pop()).collect()
}

fn decoded(text: &str) -> Option<String> {
    escapes(text).map(|_| percent_decode_str(text).decode_utf8_lossy().into())
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn host(text: &str) -> Option<String> {
    let (address, port) = match text.starts_with('[') {
        true => {
            text.rsplit_once(']').filter(|(_, port)| port.is_empty() || port.starts_with(':'))?
        }
        false => text.rsplit_once(':').unwrap_or((text, "")),
    };
    if let Some(inside) = address.strip_prefix('[') {
        inside.split("%25").next()?.parse::<Ipv6Addr>().ok()?;
    }
    let is_spelt_so = text.bytes().all(|it| !it.is_ascii() || it == b'%' || is_among(it, IN_HOSTS));
    let hides_ascii = escapes(address)?.into_iter().any(|byte| byte.is_ascii() && byte != b'%');
    let is_valid = is_spelt_so && !hides_ascii && is_port(port.strip_prefix(':').unwrap_or(port));
    decoded(text).filter(|_| is_valid)
}

impl Url {
    /// Kubernetes checks the text as a request's target, and then reads it as a reference.
    fn parse(text: &str) -> Option<Self> {
        let (reference, fragment) = text.split_once('#').unwrap_or((text, ""));
        let url = Self::read(reference, false).filter(|_| is_url(text))?;
        Some(Self { fragment: decoded(fragment)?, ..url })
    }

    fn read(text: &str, is_target: bool) -> Option<Self> {
        if text == "*" {
            return Some(Self { path: text.into(), ..Self::default() });
        } else if text.bytes().any(|byte| byte.is_ascii_control()) {
            return None;
        }
        let is_scheme = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let (scheme, rest) =
            text.split_once(':').filter(|it| is_scheme(it.0)).unwrap_or(("", text));
        let (rest, query) =
            rest.split_once('?').map_or((rest, None), |it| (it.0, Some(it.1.into())));
        let mut url = Self { scheme: scheme.to_ascii_lowercase(), query, ..Self::default() };
        if !rest.starts_with('/') {
            return (!scheme.is_empty()).then_some(Self { opaque: rest.into(), ..url });
        }
        let mut path = rest;
        let may_name_a_host = !scheme.is_empty() || (!is_target && !rest.starts_with("///"));
        if let Some(rest) = rest.strip_prefix("//").filter(|_| may_name_a_host) {
            let authority;
            (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            url.read_authority(authority)?;
        }
        escapes(path)?;
        Some(Self { path: path.into(), ..url })
    }

    fn read_authority(&mut self, authority: &str) -> Option<()> {
        let mut place = authority;
        if let Some((user, rest)) = authority.rsplit_once('@') {
            let is_valid = user.bytes().all(|byte| is_among(byte, IN_USERS));
            self.user = Some(decoded(user).filter(|_| is_valid)?);
            place = rest;
        }
        self.host = host(place)?;
        Some(())
    }

    pub fn length(&self) -> usize {
        let parts = [&self.scheme, &self.host, &self.path, &self.opaque, &self.fragment];
        parts.into_iter().chain(&self.user).chain(&self.query).map(String::len).sum()
    }

    fn hostname_and_port(&self) -> (&str, &str) {
        let (name, port) = self
            .host
            .rsplit_once(':')
            .filter(|(_, port)| is_port(port))
            .unwrap_or((&self.host, ""));
        (name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), port)
    }

    fn escaped_path(&self) -> String {
        if self.path.bytes().all(|it| is_among(it, IN_PATHS) || TOLERATED_IN_PATHS.contains(&it)) {
            return self.path.clone();
        }
        let mut escaped = String::new();
        for byte in percent_decode_str(&self.path) {
            match is_among(byte, IN_PATHS) {
                true => escaped.push(byte.into()),
                false => escaped += percent_encode_byte(byte),
            }
        }
        escaped
    }

    /// A pair with a semicolon or a malformed escape is left out.
    fn parameters(&self) -> BTreeMap<String, Vec<String>> {
        let query = self.query.as_deref().unwrap_or_default().replace('+', " ");
        let mut parameters = BTreeMap::<_, Vec<_>>::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            if let (Some(key), Some(value)) = (decoded(key), decoded(value)) {
                parameters.entry(key).or_default().push(value);
            }
        }
        parameters
    }
}
