//! The words by which denials are sorted: their kind, their outcome, their source and their state.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

macro_rules! words {
    ($($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $word:ident = $title:literal,)* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, sqlx::Type)]
        #[derive(strum::Display, strum::VariantArray)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        #[sqlx(type_name = "text", rename_all = "snake_case")]
        $(#[$about])*
        pub enum $name { $($(#[$doc])* $word),* }

        impl $name {
            pub fn title(self) -> &'static str {
                match self { $(Self::$word => $title),* }
            }
        }
    )*};
}

words! {
    DenialKind {
        Rbac = "No permission",
        Escalation = "Escalation",
        Quota = "Over quota",
        QuotaUnspecified = "Resources not stated",
        LimitRange = "Outside the limit range",
        PodSecurity = "Pod Security",
        Policy = "Policy",
        Webhook = "Webhook",
        WebhookDown = "Webhook down",
        NamespaceTerminating = "Namespace terminating",
        ServiceAccountMissing = "No such ServiceAccount",
        OwnerReference = "Owner reference",
        Unknown = "Unknown",
        Unschedulable = "Unschedulable",
        UnboundClaim = "Unbound claim",
        ImagePull = "Image pull",
        ClassMissing = "No such class",
        NoDryRun = "No dry run",
        ProviderManaged = "Managed by the provider",
    }

    /// What became of the call.
    #[derive(Default)]
    Outcome {
        #[default]
        Refused = "Refused",
        NotRunning = "Admitted, not running",
        /// Admitted, and its caller was warned.
        Warned = "Warned",
        /// Admitted, and noted in the audit log alone.
        Audited = "Audit only",
    }

    Source {
        Events = "Events",
        Audit = "the audit log or the gateway",
        Webhook = "Leasehold's webhook",
        Pasted = "a pasted log",
    }

    DenialState {
        Open = "Open",
        Resolved = "Resolved",
        /// Still counted, and never reopened.
        Muted = "Muted",
        /// What any new namespace gives for a moment. It opens if it persists.
        Settling = "Settling",
    }
}
