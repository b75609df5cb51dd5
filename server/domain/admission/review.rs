//! AdmissionReview, v1 and v1beta1: the API server's question, and the webhook's answer.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Attempt, Enforcement, Judgement, naming, policy::Reason};
use crate::domain::{clipped, values::labels};

/// An API server takes objects of up to 3 MiB, and an update's review holds two.
pub const LARGEST: usize = 7 << 20;
/// The API server cuts longer warnings.
const LONGEST_WARNING: usize = 256;

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
enum Version {
    #[serde(rename = "admission.k8s.io/v1")]
    V1,
    #[serde(rename = "admission.k8s.io/v1beta1")]
    V1Beta1,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
enum Kind {
    AdmissionReview,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Question {
    api_version: Version,
    kind: Kind,
    request: serde_json::Map<String, Value>,
}

pub struct Review {
    api_version: Version,
    kind: Kind,
    pub attempt: Attempt,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
}

impl Review {
    /// The error never quotes the body, which may hold a Secret.
    pub fn read(body: &[u8]) -> Result<Self, String> {
        // Checked once here, it need not be checked for each string.
        let body =
            str::from_utf8(body).map_err(|_| "This is not an AdmissionReview: it is not UTF-8.")?;
        let Question { api_version, kind, mut request } =
            serde_json::from_str(body).map_err(|error| {
                let (line, column) = (error.line(), error.column());
                format!(
                    "This is not an AdmissionReview of v1 or v1beta1 with a request: see line \
                     {line}, column {column}."
                )
            })?;
        let [object, old] =
            ["object", "oldObject"].map(|field| request.remove(field).unwrap_or_default());
        let attempt = Attempt { request: request.into(), object, old };
        let whole = attempt.request["uid"].is_string() && !attempt.resource().is_empty();
        match attempt.operation() {
            "CREATE" | "UPDATE" if whole && attempt.object.is_object() => {
                Ok(Self { api_version, kind, attempt })
            }
            "DELETE" | "CONNECT" if whole => Ok(Self { api_version, kind, attempt }),
            _ => Err("This AdmissionReview lacks its uid, resource, operation or object.".into()),
        }
    }

    pub fn reply(&self, answer: &Answer) -> Vec<u8> {
        #[derive(Serialize)]
        struct Response<'a> {
            uid: &'a Value,
            #[serde(flatten)]
            answer: &'a Answer,
        }
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply<'a> {
            api_version: Version,
            kind: Kind,
            response: Response<'a>,
        }
        let response = Response { uid: &self.attempt.request["uid"], answer };
        serde_json::to_vec(&Reply { api_version: self.api_version, kind: self.kind, response })
            .expect("it has only string keys")
    }
}

impl Answer {
    pub fn allow() -> Self {
        Self { allowed: true, ..Self::default() }
    }

    pub fn refuse(message: String) -> Self {
        Self { status: Some(status(Reason::Forbidden, message)), ..Self::default() }
    }

    pub fn patched(patch: &[Value]) -> Self {
        let encoded = (!patch.is_empty()).then(|| BASE64_STANDARD.encode(json!(patch).to_string()));
        Self { patch_type: encoded.as_ref().map(|_| "JSONPatch"), patch: encoded, ..Self::allow() }
    }

    /// Unlike a native policy, it gives every failure at once.
    pub fn judged(judgement: &Judgement<'_>) -> Self {
        let (mut answer, mut denials, mut noted) = (Self::allow(), Vec::new(), Vec::new());
        for violation in &judgement.violations {
            let words = naming::refusal(&violation.guardrail, &violation.failure.message);
            match violation.enforcement {
                Enforcement::Deny => denials.push((violation.failure.reason, words)),
                Enforcement::Warn => {
                    answer
                        .warnings
                        .push(clipped(&words.replace(char::is_control, " "), LONGEST_WARNING));
                    noted.push(words);
                }
                Enforcement::Audit | Enforcement::Off => noted.push(words),
            }
        }
        // The API server drops an annotation whose key could not be a label's.
        let annotations =
            judgement.annotations.iter().filter(|(key, _)| labels::value(key).is_ok());
        answer.audit_annotations.extend(annotations.cloned());
        if !noted.is_empty() {
            answer.audit_annotations.insert("validation_failure".into(), noted.join("; "));
        }
        if let Some((reason, _)) = denials.first() {
            let message =
                denials.iter().map(|(_, words)| words.as_str()).collect::<Vec<_>>().join("; ");
            (answer.allowed, answer.status) = (false, Some(status(*reason, message)));
        }
        answer
    }
}

/// Old versions of kubectl hide the message of an `Invalid` status, so that one is sent as
/// `Forbidden`.
fn status(reason: Reason, message: String) -> Value {
    let reason = if reason == Reason::Invalid { Reason::Forbidden } else { reason };
    json!({"status": "Failure", "code": reason as u16, "reason": reason, "message": message})
}
