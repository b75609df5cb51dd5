//! What each kind of request asks for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{
    domain::{
        bundles::Control,
        formats::input,
        people::subject::Subject,
        quota::{
            quantity::Quantity,
            resources::{self, Resources},
        },
        rbac::Rule,
        values::{
            labels::Labels,
            names::{
                ClusterName, GuardrailName, NamespaceName, Note, OperatorName, ProfileName,
                RoleName, TenantName, UserName,
            },
            span::Span,
        },
    },
    error::{Error, FieldError, Result},
};

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident($fields:ident { $($body:tt)* }))*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, sqlx::Type)]
        #[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        #[sqlx(type_name = "text", rename_all = "snake_case")]
        pub enum Kind { $($kind),* }

        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
        #[serde(tag = "kind", rename_all = "snake_case")]
        pub enum Ask { $($kind($fields)),* }

        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
            pub struct $fields { $($body)* }
        )*

        impl Ask {
            pub fn kind(&self) -> Kind {
                match self { $(Self::$kind(_) => Kind::$kind),* }
            }

            /// Reads by kind, since serde loses the path to a bad field inside a tagged enum.
            fn read(kind: Kind, fields: Value) -> Result<Self> {
                match kind { $(Kind::$kind => input::read(fields).map(Self::$kind)),* }
            }
        }
    };
}

kinds! {
    /// A new namespace.
    Namespace(NamespaceAsk {
        pub profile: ProfileName,
        /// Over the profile's.
        #[serde(default, deserialize_with = "resources::quota")]
        #[schema(value_type = HashMap<String, Quantity>)]
        pub quota: Resources,
        #[serde(default)]
        #[schema(value_type = HashMap<String, String>)]
        pub labels: Labels,
        #[serde(default)]
        #[schema(value_type = HashMap<String, String>)]
        pub annotations: Labels,
        /// From approval until the namespace is frozen.
        pub expires_in: Option<Span>,
    })
    /// New amounts for the keys that it names.
    Quota(QuotaAsk {
        #[serde(deserialize_with = "resources::quota")]
        #[schema(value_type = HashMap<String, Quantity>)]
        pub quota: Resources,
    })
    /// A role in one namespace.
    Access(AccessAsk {
        pub subject: Subject,
        pub role: RoleName,
        /// From approval. Without it the grant has no end.
        pub expires_in: Option<Span>,
    })
    /// Lets an installed operator serve one namespace, and gives the tenant its custom resources there.
    Operator(OperatorAsk {
        pub operator: OperatorName,
    })
    /// RBAC rules that no offered role has.
    Permission(PermissionAsk {
        pub subject: Subject,
        pub rules: Vec<Rule>,
        /// Only for the ServiceAccount of an operator that is granted in this namespace.
        #[serde(default)]
        pub cluster_wide: bool,
        /// From approval. Without it the grant has no end.
        pub expires_in: Option<Span>,
    })
    /// Installs an operator of the catalogue on a cluster, or changes its version there.
    Install(InstallAsk {
        pub operator: OperatorName,
        /// The latest unless given.
        pub version: Option<i32>,
        /// For a team that deploys the operator itself, as with Helm or Argo CD.
        #[serde(default)]
        pub rbac_only: bool,
    })
    /// Removes an operator from a cluster. Its CRDs and their data stay.
    Uninstall(UninstallAsk {
        pub operator: OperatorName,
    })
    /// Lifts one guardrail in one namespace for a time.
    Exception(ExceptionAsk {
        pub guardrail: GuardrailName,
        /// From approval.
        pub expires_in: Span,
    })
    /// A new tenant, named by `tenant`.
    Tenant(TenantAsk {
        /// The author, when empty.
        #[serde(default)]
        pub owners: Vec<UserName>,
        #[serde(default)]
        pub members: Vec<Subject>,
        #[serde(default, deserialize_with = "resources::budget")]
        #[schema(value_type = HashMap<String, Quantity>)]
        pub budget: Resources,
    })
    /// New totals for the keys that it names.
    Budget(BudgetAsk {
        #[serde(deserialize_with = "resources::budget")]
        #[schema(value_type = HashMap<String, Quantity>)]
        pub budget: Resources,
    })
    /// Observes a namespace that already exists.
    Adopt(AdoptAsk {
        pub profile: ProfileName,
    })
    /// Moves a namespace to another tenant.
    Transfer(TransferAsk {
        pub to: TenantName,
    })
    /// Moves a namespace's end, and thaws it.
    Extend(ExtendAsk {
        /// Added to the present end, or to today if that has passed.
        pub expires_in: Option<Span>,
        /// Removes the end instead.
        #[serde(default)]
        pub forever: bool,
    })
    /// Returns to the quota, limits, labels and profile of an earlier revision.
    Rollback(RollbackAsk {
        pub revision: i32,
    })
    /// Freezes a namespace, then deletes it after the grace period.
    Release(ReleaseAsk {
        /// Lets the namespace go instead: it stays on the cluster, unmanaged.
        #[serde(default)]
        pub keep: bool,
    })
    /// Renders a namespace again from today's profile, budget and cluster settings.
    #[derive(Default)]
    Rollout(RolloutAsk {
        /// Moves to another profile.
        pub profile: Option<ProfileName>,
        /// Controls to turn on in an adopted namespace.
        #[serde(default)]
        pub controls: BTreeSet<Control>,
        #[serde(default, deserialize_with = "resources::quota")]
        #[schema(value_type = HashMap<String, Quantity>)]
        pub quota: Resources,
        /// In place of those that the namespace was given.
        #[schema(value_type = Option<HashMap<String, String>>)]
        pub labels: Option<Labels>,
        #[schema(value_type = Option<HashMap<String, String>>)]
        pub annotations: Option<Labels>,
    })
}

impl Kind {
    pub fn has_cluster(self) -> bool {
        !matches!(self, Self::Tenant | Self::Budget)
    }

    /// Whether it is about a whole cluster, and so is no tenant's.
    pub fn installs(self) -> bool {
        matches!(self, Self::Install | Self::Uninstall)
    }

    /// Whether it is about one namespace.
    pub fn has_place(self) -> bool {
        self.has_cluster() && !self.installs()
    }

    /// Whether its namespace must already be managed.
    pub fn revises(self) -> bool {
        self.has_place() && !matches!(self, Self::Namespace | Self::Adopt)
    }
}

/// A request as its author wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Draft {
    /// Not needed for `install` and `uninstall`, where it is always `leasehold`.
    pub tenant: TenantName,
    /// Required, except for the kinds `tenant` and `budget`.
    pub cluster: Option<ClusterName>,
    /// Required, except for the kinds `tenant`, `budget`, `install` and `uninstall`.
    pub namespace: Option<NamespaceName>,
    pub reason: Note,
    #[serde(flatten)]
    pub ask: Ask,
}

#[derive(Deserialize)]
struct Tag {
    kind: Kind,
}

#[derive(Deserialize)]
struct Head {
    tenant: TenantName,
    cluster: Option<ClusterName>,
    namespace: Option<NamespaceName>,
    reason: Note,
}

impl Draft {
    pub fn read(mut body: Value) -> Result<Self> {
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let Tag { kind } = input::read(body.clone())?;
        if kind.installs() {
            body["tenant"] = TenantName::platform().as_str().into();
        }
        let (head, ask) =
            input::both(input::read::<Head>(body.clone()), Ask::read(kind, body.clone()))?;
        let missing = [
            ("cluster", kind.has_cluster() && head.cluster.is_none()),
            ("namespace", kind.has_place() && head.namespace.is_none()),
        ];
        let draft = Self {
            tenant: head.tenant,
            cluster: head.cluster.filter(|_| kind.has_cluster()),
            namespace: head.namespace.filter(|_| kind.has_place()),
            reason: head.reason,
            ask,
        };
        // A misspelt `expires_in` must not become a grant without an end.
        let known = draft.to_json();
        let unknown =
            body.as_object().into_iter().flat_map(Map::keys).filter(|key| known.get(key).is_none());
        let unknown = unknown
            .take(12)
            .map(|key| FieldError::new(key, format!("A {kind} request has no such field.")));
        let missing = missing.into_iter().filter(|(_, missing)| *missing);
        Error::unless_empty(
            missing
                .map(|(field, _)| FieldError::new(field, "This is required."))
                .chain(unknown)
                .collect(),
        )?;
        Ok(draft)
    }

    pub fn to_json(&self) -> Value {
        serde_json::to_value(self).expect("a draft has only string keys")
    }

    pub fn kind(&self) -> Kind {
        self.ask.kind()
    }

    pub fn place(&self) -> Option<(&ClusterName, &NamespaceName)> {
        self.cluster.as_ref().zip(self.namespace.as_ref())
    }

    /// Who gains by a grant, and so does not count among its approvers.
    pub fn recipient(&self) -> Option<&Subject> {
        match &self.ask {
            Ask::Access(AccessAsk { subject, .. })
            | Ask::Permission(PermissionAsk { subject, .. }) => Some(subject),
            _ => None,
        }
    }

    /// Whether it grants rights beyond its tenant's namespaces.
    pub fn leads_out(&self) -> bool {
        matches!(&self.ask, Ask::Permission(ask) if ask.leads_out())
    }
}
