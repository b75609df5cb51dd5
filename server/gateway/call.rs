//! What a call asks for, by the API server's own rules for paths.
//!
//! A spelling that another server on the way could read differently is refused.

use http::{Method, header, request::Parts};
use percent_encoding::percent_decode_str;

use super::{query::Query, reply::Refusal};

#[derive(Debug)]
pub struct Call {
    /// As it was sent.
    pub path: String,
    pub raw_query: String,
    pub query: Query,
    /// None for a path that names no resource, such as `/version`.
    pub target: Option<Target>,
    pub is_upgrade: bool,
}

/// What RBAC judges a call by. A field is empty where the call has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    pub verb: &'static str,
    pub group: String,
    pub version: String,
    pub namespace: String,
    pub resource: String,
    pub name: String,
    pub subresource: String,
}

impl Call {
    /// `path` is that of the request, without a prefix that is the proxy's own.
    pub fn read(request: &Parts, path: &str) -> Result<Self, Refusal> {
        let raw_query = request.uri.query().unwrap_or_default();
        let query = Query::parse(raw_query);
        let decoded = percent_decode_str(path).decode_utf8_lossy();
        let segments: Vec<_> = decoded.trim_matches('/').split('/').collect();
        let target = Target::read(&request.method, &segments, &query);

        let is_dots = |segment: &str| matches!(segment.split(';').next(), Some("." | ".."));
        // What follows `proxy` is for a pod, which may read it in any way.
        let is_for_a_pod = target.as_ref().is_some_and(|target| target.subresource == "proxy");
        // Old API servers also split a query at semicolons.
        let is_ambiguous = decoded.contains("//") || raw_query.contains(';');
        if !path.starts_with('/')
            || decoded.split(['/', '\\']).any(is_dots)
            || (is_ambiguous && !is_for_a_pod)
        {
            return Err(Refusal::bad_request(
                "A path has no empty segment and none of dots, and a query has no bare semicolon.",
            ));
        }
        let is_upgrade = request.headers.contains_key(header::UPGRADE);
        Ok(Self { path: path.into(), raw_query: raw_query.into(), query, target, is_upgrade })
    }

    pub fn is_watch(&self) -> bool {
        self.target.as_ref().is_some_and(|target| target.verb == "watch")
    }

    /// Whether its reply may go on for as long as the caller likes.
    pub fn is_stream(&self) -> bool {
        let lasts = |target: &Target| {
            let subresources = ["attach", "exec", "log", "portforward", "proxy"];
            target.verb == "proxy" || subresources.contains(&target.subresource.as_str())
        };
        self.is_upgrade || self.is_watch() || self.target.as_ref().is_some_and(lasts)
    }

    /// What it lists or watches, if that is in no one namespace. A joined watch is never upgraded,
    /// and clients that ask for a WebSocket then watch over plain HTTP.
    pub fn cluster_wide_read(&self) -> Option<&Target> {
        self.target.as_ref().filter(|target| {
            let is_collection = target.namespace.is_empty() && target.name.is_empty();
            matches!(target.verb, "list" | "watch") && is_collection
        })
    }
}

impl Target {
    fn read(method: &Method, segments: &[&str], query: &Query) -> Option<Self> {
        let (group, version, mut rest) = match segments {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] => (*group, *version, rest),
            _ => return None,
        };
        let verb_in_path = ["watch", "proxy"].into_iter().find(|verb| rest.first() == Some(verb));
        if verb_in_path.is_some() {
            rest = &rest[1..];
        }
        let mut namespace = "";
        if let ["namespaces", name, within @ ..] = rest {
            namespace = name;
            if !matches!(within, [] | ["status" | "finalize", ..]) {
                rest = within;
            }
        }
        let name = rest.get(1).copied().unwrap_or_default();
        Some(Self {
            verb: verb_in_path.unwrap_or_else(|| verb_of(method, name, query)),
            group: group.into(),
            version: version.into(),
            namespace: namespace.into(),
            resource: rest.first().copied()?.into(),
            name: name.into(),
            subresource: rest.get(2).copied().unwrap_or_default().into(),
        })
    }

    pub fn is_namespaces(&self) -> bool {
        self.group.is_empty() && self.resource == "namespaces"
    }

    /// The path of its group and version.
    pub fn root(&self) -> String {
        match self.group.as_str() {
            "" => format!("/api/{}", self.version),
            group => format!("/apis/{group}/{}", self.version),
        }
    }
}

fn verb_of(method: &Method, name: &str, query: &Query) -> &'static str {
    match *method {
        Method::GET | Method::HEAD if !name.is_empty() => "get",
        Method::GET | Method::HEAD if query.flag("watch") => "watch",
        Method::GET | Method::HEAD => "list",
        Method::POST => "create",
        Method::PUT => "update",
        Method::PATCH => "patch",
        Method::DELETE if name.is_empty() => "deletecollection",
        Method::DELETE => "delete",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get(uri: &str) -> Result<Call, Refusal> {
        let (request, ()) = http::Request::get(uri).body(()).unwrap().into_parts();
        Call::read(&request, request.uri.path())
    }

    #[test]
    fn a_stream_is_known_however_it_is_spelled() {
        for uri in [
            "/api/v1/pods?watch",
            "/api/v1/pods/?watch=yes&watch=false",
            "/api/v1/watch/namespaces/a",
            "/api/v1/namespaces/a/pods/b/l%6fg",
            "/api/v1/namespaces/a/pods/b%2Fexec",
            "/api/v1/namespaces/a/services/b/proxy//x?a;b",
        ] {
            assert!(get(uri).unwrap().is_stream(), "{uri}");
        }
        for uri in ["/", "/apis/apps/v1", "/api/v1/pods?watch=FALSE", "/api/v1/nodes/a?watch=1"] {
            assert!(!get(uri).unwrap().is_stream(), "{uri}");
        }
    }

    #[test]
    fn a_path_cannot_climb_out_of_the_api() {
        for uri in ["/api/../v3", "/%2e%2E/v3", "/a/..%5Cb", "/a/..;/b", "//api", "/api?a;watch=1"]
        {
            assert!(get(uri).unwrap_err().message().contains("no empty segment"), "{uri}");
        }
    }
}
