//! One `audit.k8s.io/v1` event. Only the fields named here are read. No body is kept, but for the
//! rules of a role.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::domain::{
    DateTime,
    calls::Call,
    clipped,
    denials::{
        Attempt, Cause, LONGEST_NAME, LONGEST_REASON, Origin, Outcome, Report, read, workload,
    },
    manifest::RBAC_GROUP,
    values::labels::MANAGER,
};

/// A string that is borrowed unless it holds an escape, and empty where it is null.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Text<'a>(#[serde(borrow)] Option<Borrowed<'a>>);

#[derive(Deserialize)]
#[serde(transparent)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.as_ref().map_or("", |text| &text.0)
    }
}

/// The aliases are the columns of Azure's table `AKSAudit`.
#[derive(Default, Deserialize)]
#[serde(
    default,
    rename_all = "camelCase",
    bound(deserialize = "'de: 'a"),
    expecting = "an audit event"
)]
pub struct Event<'a> {
    #[serde(rename = "auditID", alias = "AuditId")]
    pub id: Text<'a>,
    #[serde(rename = "requestURI", alias = "RequestUri")]
    uri: Text<'a>,
    #[serde(alias = "Verb")]
    pub verb: Text<'a>,
    #[serde(alias = "User")]
    user: User<'a>,
    impersonated_user: Option<User<'a>>,
    #[serde(alias = "ObjectRef")]
    object_ref: Option<Object<'a>>,
    #[serde(alias = "ResponseStatus")]
    response_status: Option<Status<'a>>,
    #[serde(alias = "Annotations")]
    annotations: Option<Annotations<'a>>,
    #[serde(alias = "RequestReceivedTime")]
    request_received_timestamp: Text<'a>,
    stage_timestamp: Text<'a>,
    #[serde(alias = "UserAgent")]
    user_agent: Text<'a>,
    #[serde(alias = "RequestObject")]
    request_object: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct User<'a> {
    username: Text<'a>,
    extra: Option<Extra<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Extra<'a> {
    /// Where the call came with a pod's token.
    #[serde(rename = "authentication.kubernetes.io/pod-name")]
    pod: Vec<Text<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Object<'a> {
    api_group: Text<'a>,
    resource: Text<'a>,
    subresource: Text<'a>,
    namespace: Text<'a>,
    name: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Status<'a> {
    code: u16,
    message: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Annotations<'a> {
    #[serde(rename = "authorization.k8s.io/decision")]
    decision: Text<'a>,
    #[serde(rename = "pod-security.kubernetes.io/audit-violations")]
    pod_security: Text<'a>,
    #[serde(rename = "validation.policy.admission.k8s.io/validation_failure")]
    policies: Text<'a>,
}

/// All that an event's reports are made from. Events that share it are read once.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Gist<'a> {
    code: u16,
    decision: &'a str,
    user: &'a str,
    verb: &'a str,
    /// Group, resource and subresource, or else the path.
    target: [&'a str; 4],
    namespace: &'a str,
    origin: Origin,
    /// The message without the object's name, and what Pod Security and policies noted.
    texts: [&'a str; 3],
}

impl Event<'_> {
    /// False for other JSON, such as what is wrapped around events.
    pub fn is_whole(&self) -> bool {
        !self.id.is_empty() && !self.verb.is_empty()
    }

    /// When the call was made, which is not after `now`.
    pub fn time(&self, now: DateTime) -> DateTime {
        let times = [&self.request_received_timestamp, &self.stage_timestamp];
        let at = times.into_iter().find_map(|time| time.parse::<DateTime>().ok());
        at.map_or(now, |at| at.clamp(DateTime::UNIX_EPOCH, now))
    }

    /// None unless the authoriser allowed it, and it is about a resource.
    pub(crate) fn call(&self, now: DateTime) -> Option<Call<'_>> {
        let code = self.response_status.as_ref().map_or(0, |status| status.code);
        let is_allowed = match self.annotations.as_ref().map_or("", |notes| &notes.decision) {
            "" => !matches!(code, 0 | 401 | 403),
            decision => decision == "allow",
        };
        let object = self.object_ref.as_ref().filter(|it| is_allowed && !it.resource.is_empty())?;
        Some(Call {
            caller: &self.caller().username,
            namespace: &object.namespace,
            group: &object.api_group,
            resource: &object.resource,
            subresource: &object.subresource,
            verb: &self.verb,
            at: self.time(now),
            // What is not found was looked for all the same.
            succeeded: code < 400 || (code == 404 && matches!(&*self.verb, "get" | "list")),
            is_dry_run: self.uri.contains("dryRun=All"),
            is_leaseholds: *self.user_agent == *MANAGER,
            body: self.request_object.map(RawValue::get),
        })
    }

    fn message(&self) -> &str {
        self.response_status.as_ref().map_or("", |status| &status.message)
    }

    /// None for a call that nothing objected to, a dry run, or one part of a joined list.
    pub fn gist(&self) -> Option<Gist<'_>> {
        let code = self.response_status.as_ref()?.code;
        let noted = self
            .annotations
            .as_ref()
            .map(|notes| [&*notes.decision, &notes.pod_security, &notes.policies]);
        let [decision, pod_security, policies] = noted.unwrap_or_default();
        let (message, (path, query)) =
            (self.message(), self.uri.split_once('?').unwrap_or((&self.uri, "")));
        let objected = match code {
            0..400 => !pod_security.is_empty() || !policies.is_empty(),
            403 | 422 => true,
            _ => {
                message.contains("webhook")
                    || message.contains("Policy")
                    || message.contains("service account")
            }
        };
        let is_a_trial = |pair: &str| match pair.split_once('=') {
            Some(("dryRun", value)) => !value.is_empty(),
            Some((super::UNFILED, _)) => true,
            _ => false,
        };
        if !objected || query.split('&').any(is_a_trial) {
            return None;
        }
        let user = &*self.caller().username;
        let mut gist = Gist {
            code,
            decision,
            user,
            verb: &self.verb,
            target: ["", "", "", path],
            ..Gist::default()
        };
        if let Some(object) = self.object_ref.as_ref().filter(|object| !object.resource.is_empty())
        {
            gist.target = [&object.api_group, &object.resource, &object.subresource, ""];
            gist.namespace = &object.namespace;
        }
        if !gist.is_unauthorised(message) {
            let reason = self.named().map_or(message, |(_, reason)| reason);
            gist.texts = [reason, pod_security, policies];
            // Neither the object of an RBAC denial nor the name of a bare pod makes another cause.
            if !reason.starts_with("forbidden: User ") {
                gist.origin = self.written(&gist);
                gist.origin.workload.take_if(|workload| workload.kind() == "Pod");
            }
        }
        Some(gist)
    }

    fn caller(&self) -> &User<'_> {
        self.impersonated_user.as_ref().unwrap_or(&self.user)
    }

    /// The object's name in the message, which alone has a generated one, and what follows it.
    fn named(&self) -> Option<(&str, &str)> {
        let (_, rest) =
            self.message().split_once(" \"").filter(|(resource, _)| !resource.contains(' '))?;
        rest.split_once("\" is ")
    }

    fn written(&self, gist: &Gist) -> Origin {
        let named = self.named().map(|(name, _)| name).filter(|name| !name.is_empty());
        let name = named.or(self.object_ref.as_ref().map(|object| &*object.name));
        Origin::of_call(gist.user, gist.target[1], name.unwrap_or_default())
    }

    /// The workload whose pod called, if that runs where the denial is filed. It has no controller
    /// to wake.
    fn calling(&self, gist: &Gist) -> Origin {
        let at_home = gist.namespace.is_empty()
            || workload::service_account(gist.user).is_some_and(|(home, _)| home == gist.namespace);
        let pod =
            self.caller().extra.as_ref().and_then(|extra| extra.pod.first()).filter(|_| at_home);
        Origin {
            workload: pod.and_then(|pod| Origin::of_object("pods", pod).workload),
            ..Origin::default()
        }
    }

    pub fn reports(&self, gist: &Gist) -> Vec<Report> {
        let short = |text: &str| clipped(text, LONGEST_NAME);
        let report = |(outcome, cause, message): (Outcome, Cause, String)| {
            let namespace = Some(short(gist.namespace)).filter(|name| !name.is_empty());
            let origin =
                if cause.is_about_caller() { self.calling(gist) } else { self.written(gist) };
            let mut report = Report::new(outcome, cause, &message, namespace, origin);
            report.actor.get_or_insert_with(|| short(gist.user));
            if workload::is_secret(gist.target[1]) { report.about_a_secret() } else { report }
        };
        let found = match gist.code {
            0..400 => gist.notes(),
            _ => gist
                .refusal(self.message())
                .map(|(cause, text)| (Outcome::Refused, cause, text))
                .into_iter()
                .collect(),
        };
        found.into_iter().map(report).collect()
    }
}

impl Gist<'_> {
    /// Old servers give no message, and some shippers drop the annotations.
    fn is_unauthorised(&self, message: &str) -> bool {
        self.code == 403
            && (self.decision == "forbid" || (self.decision.is_empty() && message.is_empty()))
    }

    fn attempt(&self) -> Attempt {
        let given = |text: &str| Some(clipped(text, LONGEST_NAME)).filter(|text| !text.is_empty());
        let [group, resource, subresource, path] = self.target;
        Attempt {
            user: clipped(self.user, LONGEST_NAME),
            verb: clipped(self.verb, LONGEST_NAME),
            group: given(resource).map(|_| clipped(group, LONGEST_NAME)),
            resource: given(format!("{resource}/{subresource}").trim_end_matches('/')),
            path: given(path),
            namespace: given(self.namespace),
        }
    }

    fn refusal(&self, message: &str) -> Option<(Cause, String)> {
        let attempt = self.attempt();
        let told = |what: &str| match message {
            "" => format!("{} was refused to {}{what}.", attempt.user, attempt.deed()),
            _ => message.to_owned(),
        };
        if self.is_unauthorised(message) {
            let has_reason = !ends_with_its_scope(message);
            let said = has_reason.then(|| read::first(message)).flatten().map(|found| found.cause);
            let by_provider = said.filter(|cause| matches!(cause, Cause::ProviderManaged { .. }));
            return Some((
                by_provider.unwrap_or_else(|| Cause::Rbac(attempt.clone())),
                told(" by the authoriser"),
            ));
        }
        let cause = match read::first(message).filter(|found| found.outcome == Outcome::Refused) {
            Some(found) => found.cause,
            None if self.code != 403 => return None,
            // Its controller's Event has the reason that this event lacks.
            None if message.is_empty() && workload::built_in_controller(self.user).is_some() => {
                return None;
            }
            None if message.is_empty() && self.target[0] == RBAC_GROUP => {
                Cause::Escalation { user: Some(attempt.user.clone()), rules: 0 }
            }
            None => Cause::Unknown {
                text: clipped(
                    &told(" by admission, for a reason that the event leaves out"),
                    LONGEST_REASON,
                ),
            },
        };
        Some((cause, told(" by admission")))
    }

    /// What was held against a call that was admitted all the same.
    fn notes(&self) -> Vec<(Outcome, Cause, String)> {
        let [_, pod_security, policies] = self.texts;
        let failures: Vec<Value> = serde_json::from_str(policies).unwrap_or_default();
        let failure = |failure: &Value| {
            let text = |key: &str, limit| Some(clipped(failure[key].as_str()?, limit));
            let warned = failure["validationActions"]
                .as_array()
                .is_some_and(|all| all.contains(&"Warn".into()));
            let (policy, reason) = (
                text("policy", LONGEST_NAME)?,
                text("message", LONGEST_REASON).unwrap_or_default(),
            );
            let cause = Cause::policy(policy, text("binding", LONGEST_NAME), reason.clone());
            Some((if warned { Outcome::Warned } else { Outcome::Audited }, cause, reason))
        };
        let violation =
            read::first(pod_security).map(|found| (Outcome::Audited, found.cause, found.message));
        failures.iter().take(20).filter_map(failure).chain(violation).collect()
    }
}

/// An authoriser that has a reason of its own, as a provider's does, appends it after the scope.
fn ends_with_its_scope(message: &str) -> bool {
    let last_name = message.strip_suffix('"').and_then(|rest| rest.rsplit_once('"'));
    let before_name = last_name.map_or("", |(before, _)| before);
    let has_one_colon = message.matches(": ").count() == 1;
    has_one_colon
        && (message.ends_with(" at the cluster scope")
            || before_name.ends_with(" in the namespace "))
}
