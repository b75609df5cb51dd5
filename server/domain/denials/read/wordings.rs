//! Every wording of a refusal that Kubernetes has used, and the cause that each gives.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use super::pattern::{Slots, sentence};
use crate::domain::{
    clipped,
    denials::{Amounts, Attempt, Cause, LONGEST_NAME, Outcome, pod_security},
};

/// The most resources or checks that are kept of one message.
const MOST_PARTS: usize = 32;

pub struct Wording {
    pub pattern: Regex,
    pub outcome: Outcome,
    pub cause: fn(&Slots) -> Cause,
}

pub static WORDINGS: LazyLock<Vec<Wording>> = LazyLock::new(|| {
    let wording = |outcome| {
        move |(template, cause): Entry| Wording { pattern: sentence(&template), outcome, cause }
    };
    let refusals = [authorisation(), quotas(), admission()]
        .into_iter()
        .flatten()
        .map(wording(Outcome::Refused));
    refusals.chain(warnings().into_iter().map(wording(Outcome::Warned))).collect()
});

type Entry = (String, fn(&Slots) -> Cause);

fn entry(template: impl Into<String>, cause: fn(&Slots) -> Cause) -> Entry {
    (template.into(), cause)
}

fn authorisation() -> Vec<Entry> {
    let who = "`User `<any:user>` cannot `";
    let scope = "(?:(?:` in the namespace `|` in namespace `|` in project `)<name:namespace>|` at \
                 the cluster scope`|` in the cluster`)";
    // A logger may put a prefix of its own before each rule's line.
    let rules = r"(?<rules>(?:(?:[ \n,;]*| ?\n[ -z]{0,50})\{(?:`APIGroups`|`NonResourceURLs`|`Resources`|`Verbs`)[^{}]*\})*)";
    vec![
        entry(
            format!(
                "{who}<word:verb>` resource `<name:resource>` in API group `<name:group>{scope}"
            ),
            attempt,
        ),
        entry(format!("{who}<word:verb>` path `<any:path>"), attempt),
        entry(format!(r#"{who}"<word:verb>"` on `<any:path>"#), attempt),
        // Until 1.11, and OpenShift 3.
        entry(
            format!(r"{who}(?<verb>[a-z]+|[a-z]+\n[a-z]+)` `(?:`all `)?<word:qualified>{scope}"),
            attempt,
        ),
        entry(
            r"`GKE Warden authz [denied by `<word:rule>`]`(?:`: the namespace `<name:namespace>` is managed`)?",
            |slots| Cause::ProviderManaged { namespace: slots.maybe("namespace") },
        ),
        // The kubelet and kube-rbac-proxy.
        entry(
            concat!(
                r"`Forbidden (user=`(?<user>[^,()]*)`, verb=`<word:verb>`, resource=`(?<resource>[a-z.\n]*)`, subresource`",
                r"(?:`(s)`)?`=`\[?(?<subresource>[a-z\n]*)[a-z \n]*\]?\n?\)",
            ),
            attempt,
        ),
        entry(
            format!(
                r"(?:`user `<any:user>(?:` (groups=`[^\]]*\]\n?\))?` is `)?`attempting to grant RBAC permissions not currently held`:?{rules}"
            ),
            escalation,
        ),
        entry(format!("`user `<any:user>` cannot grant extra privileges`:?{rules}"), escalation),
        entry(
            concat!(
                r"`attempt to grant extra privileges`(?:`: [`(?<rules>(?:[ \n]*(?:`PolicyRule`)?\n?\{[^{}]*\})*)",
                r"(?:\n?\]` user=&{`(?<user>[^ ]+))?)?",
            ),
            escalation,
        ),
        entry(
            "`cannot set `(?:`blockOwnerDeletion`(?:` if an ownerReference refers to a resource \
             you can`['\n]*`t set finalizers on`|` in this case`)|`an ownerRef on a resource you \
             can`['\n]*`t delete`)",
            |_| Cause::OwnerReference,
        ),
    ]
}

fn quotas() -> Vec<Entry> {
    let (key, list) = (r"[A-Za-z0-9./_\n-]+=\n?", r"[A-Za-z0-9./_=,+ \n-]+?");
    // Nothing ends the last amount, so it runs over a line break only where that line holds no more
    // than its rest.
    let last = r#"(?:[0-9.]+[A-Z]?\n(?:[0-9.]*(?:[KMGTPE]?i|m)|[0-9]+)(?:"|(?m:$))|[0-9]+(?:\.[0-9]+)?(?:e[0-9]+|[KMGTPE]i?|[numk])?)"#;
    let limited = format!(r"(?:{key}[A-Za-z0-9.\n]+,[ \n]?)*{key}{last}");
    let name = r"(?<quota>[a-z0-9.\n-]+,|[a-z0-9.-]*[a-z0-9])";
    let unstated = r"(?:`limits.`|`requests.`)?(?:`cpu`|`memory`|`ephemeral-storage`)(?:` for: `[a-z0-9,\n-]*[a-z0-9])?";
    let (resource, amount) = (r"[A-Za-z0-9./\n-]+?", r"[0-9]+(?:\.[0-9]+)?(?:[KMGTPE]i?|[numk])?");
    let per = "(?:`Container`|`Pod`|`PersistentVolumeClaim`)";
    vec![
        entry(
            format!(
                "`exceeded quota: `{name}(?:` requested: `(?<requested>{list})(?:`, used: \
                 `(?<used>{list}))?`, limited: `(?<limited>{limited}))?"
            ),
            |slots| quota(slots, false),
        ),
        entry(format!("`status unknown for quota: `{name}"), |slots| quota(slots, true)),
        entry("`insufficient quota to `(?:`consume`|`match these scopes`)", |slots| {
            quota(slots, false)
        }),
        entry(
            format!(
                r"`failed quota: `<word:quota>`: must specify `(?<list>{unstated}(?:\n?[,;][ \n]?{unstated})*)"
            ),
            unspecified,
        ),
        entry(
            format!(
                "(?<bound>`minimum`|`maximum`)` `(?<resource>{resource})` usage per \
                 `(?<per>{per})` is `(?<amount>{amount})"
            ),
            |slots| {
                let [bound, resource, per, amount] =
                    ["bound", "resource", "per", "amount"].map(|slot| slots.get(slot));
                let fault =
                    format!("{} {resource} usage per {per} is {amount}", bound.to_lowercase());
                Cause::LimitRange { faults: vec![fault] }
            },
        ),
        entry(
            format!(
                "(?<resource>[a-z./-]+)` max limit to request ratio per `(?<per>{per})` is \
                 `(?<amount>{amount})"
            ),
            |slots| {
                let [resource, per, amount] =
                    ["resource", "per", "amount"].map(|slot| slots.get(slot));
                Cause::LimitRange {
                    faults: vec![format!(
                        "{resource} max limit to request ratio per {per} is {amount}"
                    )],
                }
            },
        ),
        // In a template this is a plain mistake. In a pod, the limit is a LimitRange's default.
        entry(
            concat!(
                r"`Pod `<name:pod>` is invalid: `\[?`spec.`(?:`init`)?`containers[`[0-9]+`].resources.requests: Invalid value: `",
                "<name:amount>`: must be less than or equal to `<word:resource>` limit`",
            ),
            |slots| Cause::LimitRange {
                faults: vec![format!(
                    "the {} request is above the default limit",
                    slots.get("resource")
                )],
            },
        ),
    ]
}

const CHECKS: &str =
    r"(?:`: `(?<checks>[A-Za-z0-9!= \n-]+\([^()]*\)(?:\n?,[A-Za-z0-9!= \n-]+\([^()]*\))*))?";
const LEVEL: &str =
    r#"["'\n]*(?<level>`privileged`|`baseline`|`restricted`)(?:\n?:[a-z0-9.\n]+["']+)?"#;
const POLICY: &str = "`ValidatingAdmissionPolicy `<name:policy>(?:` with binding `<name:binding>)?";

fn admission() -> Vec<Entry> {
    vec![
        entry(format!("`violates PodSecurity `{LEVEL}{CHECKS}"), pod_security),
        entry(
            "(?:`unable to validate against any `(?:`pod security policy`|`security context \
             constraint`)|`PodSecurityPolicy: unable to `(?:`admit`|`validate`)` pod`|`no \
             providers available to validate pod request`)",
            pod_security,
        ),
        entry(format!("{POLICY}` denied request`"), policy),
        entry(
            "`admission webhook `<name:webhook>` denied the request`(?:`: [guardrail \
             `<word:guardrail>`]`)?",
            |slots| Cause::Webhook {
                guardrail: slots
                    .maybe("guardrail")
                    .filter(|_| slots.get("webhook").ends_with(".leasehold.dev")),
                webhook: slots.get("webhook"),
                reason: String::new(),
            },
        ),
        entry(
            r#"`failed calling `(?:`admission `)?`webhook `(?<webhook>["'][\n"']*[A-Za-z0-9_.\n-]+["']|[a-z0-9-]+(?:\.[a-z0-9-]+)+)"#,
            down,
        ),
        entry(
            r#"`unable to create new content in namespace `"?<word:namespace>"?` because it is being terminated`"#,
            terminating,
        ),
        entry(
            r#"`error looking up service account `<word:namespace>/<word:account>`: `(?:`serviceaccount`s?` `<name:again>` `)?`not found`"#,
            missing_account,
        ),
        entry(
            "`service account `<word:namespace>/<word:account>` was not found, retry after`",
            missing_account,
        ),
        entry("`admission webhook `<name:webhook>` does not support dry run`", |slots| {
            Cause::NoDryRun { webhook: slots.get("webhook") }
        }),
        entry("`no PriorityClass with name `<word:name>` was found`", |slots| {
            missing_class("PriorityClass", slots)
        }),
        entry(
            "(?:`pod rejected: `)?`RuntimeClass`(?:`.node.k8s.io`)?` `<name:name>` not found`",
            |slots| missing_class("RuntimeClass", slots),
        ),
        entry("`No API token found for service account `<name:account>", missing_account),
    ]
}

fn warnings() -> Vec<Entry> {
    vec![
        entry(format!("`would violate PodSecurity `{LEVEL}{CHECKS}"), pod_security),
        entry(format!("`Validation failed for `{POLICY}"), policy),
        entry("`Failed calling webhook, failing open `<name:webhook>", down),
    ]
}

fn attempt(slots: &Slots) -> Cause {
    let (mut resource, mut group) = (slots.maybe("resource"), slots.maybe("group"));
    if let Some(qualified) = slots.maybe("qualified") {
        // Kubernetes wrote deployments.apps/scale, and OpenShift deployments/scale.apps.
        let (name, rest) = qualified.split_once('.').unwrap_or((&qualified, ""));
        let (named, subresource) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        (resource, group) =
            (Some(format!("{name}{subresource}")), (!named.is_empty()).then(|| named.into()));
    }
    if let Some(subresource) = slots.maybe("subresource") {
        resource = resource.filter(|name| !name.is_empty());
        group = resource.as_ref().filter(|name| *name == "nodes").map(|_| String::new());
        resource = resource.map(|name| {
            if subresource.is_empty() { name } else { format!("{name}/{subresource}") }
        });
    }
    let (user, verb) = (slots.get("user"), slots.get("verb"));
    Cause::Rbac(Attempt {
        user,
        verb,
        group,
        resource,
        path: slots.maybe("path"),
        namespace: slots.maybe("namespace"),
    })
}

fn escalation(slots: &Slots) -> Cause {
    let rules = slots.raw("rules").unwrap_or_default().matches('{').count();
    Cause::Escalation { user: slots.maybe("user"), rules }
}

fn quota(slots: &Slots, status_unknown: bool) -> Cause {
    let amounts = |slot| -> Amounts {
        let pair = |pair: &str| {
            pair.split_once('=')
                .map(|(key, amount)| (clipped(key, LONGEST_NAME), clipped(amount, 40)))
        };
        slots
            .squeezed(slot)
            .trim_end_matches('"')
            .split(',')
            .filter_map(pair)
            .take(MOST_PARTS)
            .collect()
    };
    let [requested, used, mut limited] = ["requested", "used", "limited"].map(amounts);
    // A logger's own key=value may follow.
    limited.retain(|key, _| requested.contains_key(key));
    let quota = slots.maybe("quota").map(|name| name.trim_end_matches(',').into());
    Cause::Quota { quota, requested, used, limited, status_unknown }
}

fn in_order(parts: impl Iterator<Item = String>) -> Vec<String> {
    parts
        .map(|part| clipped(&part, 80))
        .take(MOST_PARTS)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

/// Newer servers write "limits.cpu for: a,b; limits.memory for: a", and older ones a plain list.
fn unspecified(slots: &Slots) -> Cause {
    let list = slots.squeezed("list");
    let resources = list
        .split(';')
        .flat_map(|part| part.split("for:").take(1))
        .flat_map(|names| names.split(','));
    Cause::QuotaUnspecified {
        quota: slots.get("quota"),
        resources: in_order(resources.map(String::from)),
    }
}

fn pod_security(slots: &Slots) -> Cause {
    let names = slots
        .raw("checks")
        .unwrap_or_default()
        .split(')')
        .filter_map(|check| check.split_once('('));
    let checks = in_order(
        names.map(|(name, _)| pod_security::spelled(name.trim_start_matches([',', '\n']))),
    );
    Cause::PodSecurity { level: slots.maybe("level"), checks }
}

fn policy(slots: &Slots) -> Cause {
    Cause::policy(slots.get("policy"), slots.maybe("binding"), String::new())
}

fn down(slots: &Slots) -> Cause {
    Cause::WebhookDown { webhook: slots.get("webhook") }
}

fn terminating(slots: &Slots) -> Cause {
    Cause::NamespaceTerminating { namespace: slots.get("namespace") }
}

fn missing_account(slots: &Slots) -> Cause {
    Cause::ServiceAccountMissing {
        namespace: slots.maybe("namespace"),
        service_account: slots.get("account"),
    }
}

fn missing_class(class: &str, slots: &Slots) -> Cause {
    Cause::ClassMissing { class: class.into(), name: slots.get("name") }
}
