//! Calls about admission: dry runs, as Leasehold or as someone else, and objects of kinds that only
//! discovery knows.

use http::{Method, header};
use serde_json::{Value, json};

use super::{Client, Fault, Resource, client::escaped};
use crate::domain::{
    admission::{
        Identity,
        preflight::{self, dry_run},
    },
    clipped,
    manifest::{Object, items, text},
    values::names::dns_subdomain,
};

const JSON: &str = "application/json";
const JSON_PATCH: &str = "application/json-patch+json";
/// The first minor version that refuses a field which it does not know.
const STRICT_SINCE: u32 = 25;

/// What the API server said of one object.
#[derive(Debug, Default)]
pub struct DryRun {
    /// The object of that name, if there is one.
    pub existing: Option<Value>,
    pub refusal: Option<String>,
    pub warnings: Vec<String>,
}

pub(super) fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

pub(super) fn warnings(headers: &http::HeaderMap) -> Vec<String> {
    let text = |warning: &http::HeaderValue| {
        serde_json::from_slice(warning.as_bytes().strip_prefix(b"299 - ")?).ok()
    };
    headers.get_all(header::WARNING).into_iter().filter_map(text).collect()
}

impl Client {
    /// Leasehold's own user name. Kubernetes tells it from 1.28.
    pub async fn own_name(&self) -> Result<Option<String>, Fault> {
        let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
        let answer =
            self.post("/apis/authentication.k8s.io/v1/selfsubjectreviews", &review).await?;
        Ok(answer["status"]["userInfo"]["username"].as_str().map(String::from))
    }

    /// The objects of a resource in every namespace, as far as they are `wanted`. None where it is
    /// not served.
    pub async fn list_resource(
        &self,
        group: &str,
        resource: &str,
        wanted: impl Fn(&Value) -> bool,
    ) -> Result<Vec<Value>, Fault> {
        self.gather_resource((group, resource), "", |item| Some(item).filter(&wanted)).await
    }

    /// What `pick` takes from each object in one namespace, or in all where that is empty.
    pub(super) async fn gather_resource<T>(
        &self,
        (group, resource): (&str, &str),
        namespace: &str,
        pick: impl Fn(Value) -> Option<T>,
    ) -> Result<Vec<T>, Fault> {
        let found = self.find_resource(group, resource).await?;
        let Some((version, served)) = found.filter(|(_, served)| served["namespaced"] == true)
        else {
            return Ok(Vec::new());
        };
        let kind = text(&served["kind"]).into();
        let resource = Resource { api_version: version, kind, plural: escaped(resource) };
        let all = self.collection_at(&resource, namespace);
        all.gather("", (&resource.api_version, &resource.kind), pick).await
    }

    /// The first version of a group that serves a resource, and discovery's entry for it.
    pub(crate) async fn find_resource(
        &self,
        group: &str,
        resource: &str,
    ) -> Result<Option<(String, Value)>, Fault> {
        let versions = match group {
            "" => json!([{"groupVersion": "v1"}]),
            _ => self.read(&format!("/apis/{}", escaped(group))).await?.unwrap_or_default()["versions"].take(),
        };
        for version in items(&versions).iter().map(|version| text(&version["groupVersion"])) {
            if let Some(served) = self.served(version, "name", resource).await? {
                return Ok(Some((version.into(), served)));
            }
        }
        Ok(None)
    }

    /// Discovery's entry for the resource whose `field` is `value`.
    pub(super) async fn served(
        &self,
        api_version: &str,
        field: &str,
        value: &str,
    ) -> Result<Option<Value>, Fault> {
        let parts: Vec<_> = api_version.split('/').collect();
        if parts.len() > 2 || parts.iter().any(|part| dns_subdomain(part).is_err()) {
            return Ok(None);
        }
        let listing = self.read(&root(api_version)).await?.unwrap_or_default();
        Ok(items(&listing["resources"])
            .iter()
            .find(|it| it[field] == value && !text(&it["name"]).contains('/'))
            .cloned())
    }

    /// `kubectl apply` of the object, in a dry run with `user`'s own rights.
    pub async fn dry_run_as(
        &self,
        user: &Identity,
        object: &Object,
        namespace: &str,
    ) -> Result<DryRun, Fault> {
        self.dry_run_on(user, object, namespace, STRICT_SINCE).await
    }

    /// The same, on Kubernetes 1.`minor`.
    pub(crate) async fn dry_run_on(
        &self,
        user: &Identity,
        object: &Object,
        namespace: &str,
        minor: u32,
    ) -> Result<DryRun, Fault> {
        let (version, kind) = (object.api_version(), object.kind());
        let Some(served) = self.served(version, "kind", kind).await? else {
            return Ok(DryRun {
                refusal: Some(format!("The cluster does not serve {kind} in {version}.")),
                ..DryRun::default()
            });
        };
        let scope = if served["namespaced"] == true {
            format!("/namespaces/{namespace}")
        } else {
            String::new()
        };
        let collection = format!("{}{scope}/{}", root(version), text(&served["name"]));
        let name = text(&object.value()["metadata"]["name"]);
        let (path, mut existing) = (format!("{collection}/{}", escaped(name)), None);
        if !name.trim_matches('.').is_empty() {
            let (code, _, found) = self.call_as(user, Method::GET, &path, None).await?;
            existing = (code == 200 && found["kind"] == kind).then_some(found);
        }
        let sent = preflight::as_sent(object.value().clone());
        let sent = preflight::applied(existing.as_ref().unwrap_or(&Value::Null), sent);
        let (method, path, body) = match &existing {
            None => (Method::POST, collection, (JSON, &sent)),
            Some(live) => {
                (Method::PATCH, path, (JSON_PATCH, &json!(json_patch::diff(live, &sent))))
            }
        };
        let path = format!("{path}?dryRun=All&fieldValidation=Strict");
        let (code, warnings, answer) = self.call_as(user, method, &path, Some(body)).await?;
        let refusal = if code >= 300 {
            Some(dry_run::without_the_object(text(&answer["message"])))
        } else if minor < STRICT_SINCE {
            dry_run::dropped_fields(&sent, &answer)
        } else {
            None
        };
        Ok(DryRun { existing, warnings, refusal: refusal.map(|words| clipped(&words, 2000)) })
    }

    /// What the API server says where it does not let Leasehold call as `user`.
    pub(crate) async fn refusal_to_impersonate(
        &self,
        user: &Identity,
    ) -> Result<Option<String>, Fault> {
        let (code, _, answer) = self.call_as(user, Method::GET, "/version", None).await?;
        Ok((code != 200).then(|| clipped(text(&answer["message"]), 500)))
    }

    pub(super) async fn call_as(
        &self,
        user: &Identity,
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<(u16, Vec<String>, Value), Fault> {
        self.send_as(user, Self::request(method, path, body)?).await
    }

    /// Returns the status, the warnings and the body.
    pub(super) async fn send_as(
        &self,
        user: &Identity,
        mut request: http::Request<Vec<u8>>,
    ) -> Result<(u16, Vec<String>, Value), Fault> {
        let mut groups: Vec<_> = user.groups.iter().collect();
        if self.refuses_system_names().await? {
            // Such a cluster is new enough to add it by itself.
            groups.retain(|group| *group != "system:authenticated");
        }
        let groups = groups.into_iter().map(|group| ("impersonate-group", group));
        for (name, value) in groups.chain([("impersonate-user", &user.username)]) {
            let value = header::HeaderValue::from_bytes(value.as_bytes());
            request.headers_mut().append(
                name,
                value.map_err(|_| Fault::refusal("A name cannot be sent as a header.".into()))?,
            );
        }
        let call = async {
            let (head, body) = self.inner.send(request.map(Into::into)).await?.into_parts();
            let answer = serde_json::from_slice(&body.collect_bytes().await?).unwrap_or_default();
            Ok((head.status.as_u16(), warnings(&head.headers), answer))
        };
        Self::in_time(call).await
    }
}
