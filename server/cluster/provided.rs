//! Calls about what a profile provides: whether a cluster would take it, and what Leasehold's
//! stand-ins may do there.

use http::Method;
use kube::api::PatchParams;
use serde_json::{Value, json};

use super::{Client, Fault, Kind, Resource, kinds};
use crate::domain::{
    admission::Identity,
    bundles::{PROVIDER, namespace_of},
    clipped,
    manifest::text,
};

pub enum Discovered {
    Namespaced(Resource),
    ClusterScoped,
    Unserved,
}

/// What came of a dry run.
pub enum Trial {
    Passed,
    /// No namespace would take it.
    Invalid(String),
    /// Another namespace or another day may give another answer.
    Inconclusive(String),
}

/// The provider has rights only to what some namespace holds, and a profile is checked before that.
fn checker() -> Identity {
    Identity::new(PROVIDER, ["system:masters".to_owned()])
}

impl Client {
    pub(crate) async fn discover(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<Discovered, Fault> {
        Ok(match self.served(api_version, "kind", kind).await? {
            None => Discovered::Unserved,
            Some(served) if served["namespaced"] != true => Discovered::ClusterScoped,
            Some(served) => Discovered::Namespaced(Resource {
                api_version: api_version.into(),
                kind: kind.into(),
                plural: text(&served["name"]).into(),
            }),
        })
    }

    /// Applies an object in a dry run, in the namespace that it names.
    pub(crate) async fn try_provide(
        &self,
        kind: &Resource,
        object: &Value,
    ) -> Result<Trial, Fault> {
        let strictly = PatchParams::default().dry_run().validation_strict();
        let call = self.collection_at(kind, namespace_of(object)).applying(object, strictly)?;
        let (code, _, answer) = self.send_as(&checker(), call).await?;
        let message = clipped(text(&answer["message"]), 500);
        let is_a_policys = message.contains(" denied ");
        Ok(match code {
            ..300 => Trial::Passed,
            400 | 422 if !is_a_policys => Trial::Invalid(message),
            // This is how an unknown field or a wrong type is reported.
            500 if message.contains("typed patch") => Trial::Invalid(message),
            _ => Trial::Inconclusive(message),
        })
    }

    /// Reads the source of a copy that no namespace has yet.
    pub(crate) async fn peek(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, Fault> {
        match self.call_as(&checker(), Method::GET, &kind.path(namespace, name), None).await? {
            (200, _, found) => Ok(Some(found)),
            (404, ..) => Ok(None),
            (code, _, status) => {
                Err(Fault { code: Some(code), message: clipped(text(&status["message"]), 500) })
            }
        }
    }

    /// Whether the provider may write the objects of a kind, or those with this name.
    pub(crate) async fn lets_provider_write(
        &self,
        kind: &Resource,
        name: &str,
    ) -> Result<bool, Fault> {
        let (group, _) = kind.group_and_version();
        let attributes =
            json!({"verb": "patch", "group": group, "resource": kind.plural, "name": name});
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
            "spec": {"user": self.name_of_stand_in(PROVIDER).await?, "resourceAttributes": attributes},
        });
        let answer =
            self.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await?;
        Ok(answer["status"]["allowed"] == true)
    }

    /// The token that clusters before 1.24 put into a Secret for each ServiceAccount. It is read
    /// with the account's own rights, since Leasehold has none to Secrets.
    pub(crate) async fn stored_token(
        &self,
        namespace: &str,
        account: &str,
    ) -> Result<Option<String>, Fault> {
        let user = format!("system:serviceaccount:{namespace}:{account}");
        let accounts = self.collection_of(kinds::SERVICE_ACCOUNT, namespace).acting_as(&user);
        let live = accounts.get(account).await?.unwrap_or_default();
        let Some(name) = live["secrets"][0]["name"].as_str() else { return Ok(None) };
        let secrets = self.collection_of(kinds::SECRET, namespace).acting_as(&user);
        let secret = secrets.get(name).await?.unwrap_or_default();
        Ok(super::account::token_in(&secret))
    }
}
