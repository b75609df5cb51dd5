//! The names of what Leasehold installs, and how a refusal names its guardrail.
//!
//! Every name holds the id of its cluster's record, so two installations on one cluster never meet.

use std::sync::LazyLock;

use regex::Regex;

/// For the probe's policy and both webhook configurations.
pub fn base(site: &str) -> String {
    format!("leasehold.{site}")
}

pub fn policy(site: &str, guardrail: &str) -> String {
    format!("leasehold.{site}.{guardrail}")
}

/// Of a guardrail's policy with other params.
pub(crate) fn variant(site: &str, guardrail: &str, hash: &str) -> String {
    format!("{}.{hash}", policy(site, guardrail))
}

/// Of the role and the binding by which Leasehold writes what profiles provide.
pub(crate) fn provider(site: &str) -> String {
    format!("{}.provider", base(site))
}

pub fn guardrail_of(policy: &str) -> Option<&str> {
    policy.strip_prefix("leasehold.")?.split('.').nth(1)
}

/// How the webhook words one failure.
pub fn refusal(guardrail: &str, message: &str) -> String {
    format!("[guardrail {guardrail}] {message}")
}

/// The first guardrail that an API server's refusal or warning names, whether a policy or the
/// webhook gave it.
pub fn guardrail_in(message: &str) -> Option<&str> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?:ValidatingAdmissionPolicy 'leasehold\.[0-9a-z]+\.|\[guardrail )([a-z0-9-]+)[.'\]]",
        )
        .unwrap()
    });
    Some(NAMED.captures(message)?.get(1)?.as_str())
}

/// Whether the API server failed a call because it got no answer from one of this record's
/// webhooks.
pub fn blames_webhook(site: &str, message: &str) -> bool {
    message.contains("failed calling webhook")
        && message.contains(&format!(".{site}.leasehold.dev"))
}
