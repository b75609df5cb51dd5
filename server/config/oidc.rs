//! The settings of the identity provider.

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};

use crate::{
    access::oidc::{Provider, Settings},
    domain::{
        people::identity::ClaimMapping,
        values::{
            names::{GroupName, Line},
            span::Span,
        },
    },
};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Sign-in through OpenID Connect")]
pub struct Oidc {
    /// The provider's issuer, exactly as it spells it. Without one, only local accounts sign in
    #[arg(long, env = "LEASEHOLD_OIDC_ISSUER", value_name = "URL")]
    oidc_issuer: Option<String>,
    /// Leasehold's id at the provider, where its redirect URI is PUBLIC_URL/sign-in/oidc/callback
    #[arg(long, env = "LEASEHOLD_OIDC_CLIENT_ID", value_name = "ID")]
    oidc_client_id: Option<String>,
    /// Its secret. Without one it is a public client
    #[arg(
        long,
        env = "LEASEHOLD_OIDC_CLIENT_SECRET",
        hide_env_values = true,
        value_name = "SECRET"
    )]
    oidc_client_secret: Option<SecretString>,
    /// The scopes to ask for besides openid, between commas or spaces
    #[arg(
        long,
        env = "LEASEHOLD_OIDC_SCOPES",
        default_value = "email,profile",
        value_name = "SCOPES"
    )]
    oidc_scopes: String,
    /// The claim that names an account. Choose the one that your clusters use
    #[arg(long, env = "LEASEHOLD_OIDC_NAME_CLAIM", default_value = "email", value_name = "CLAIM")]
    oidc_name_claim: Line,
    /// The claim that lists a person's groups
    #[arg(
        long,
        env = "LEASEHOLD_OIDC_GROUPS_CLAIM",
        default_value = "groups",
        value_name = "CLAIM"
    )]
    oidc_groups_claim: Line,
    /// The groups whose members are admins, between commas
    #[arg(long, env = "LEASEHOLD_OIDC_ADMIN_GROUPS", value_delimiter = ',', value_name = "GROUPS")]
    oidc_admin_groups: Vec<GroupName>,
    /// The groups whose members are auditors, between commas
    #[arg(
        long,
        env = "LEASEHOLD_OIDC_AUDITOR_GROUPS",
        value_delimiter = ',',
        value_name = "GROUPS"
    )]
    oidc_auditor_groups: Vec<GroupName>,
    /// How long a person keeps their groups, sessions and tokens without signing in again
    #[arg(long, env = "LEASEHOLD_OIDC_LIFETIME", default_value = "7d", value_name = "DURATION")]
    oidc_lifetime: Span,
    /// What the sign-in page calls the provider
    #[arg(
        long,
        env = "LEASEHOLD_OIDC_LABEL",
        default_value = "single sign-on",
        value_name = "TEXT"
    )]
    oidc_label: Line,
}

impl Oidc {
    pub fn provider(&self) -> Result<Option<Provider>> {
        let Some(issuer) = self.oidc_issuer.clone() else { return Ok(None) };
        let settings = Settings {
            issuer,
            client_id: self
                .oidc_client_id
                .clone()
                .context("OIDC needs a client: set LEASEHOLD_OIDC_CLIENT_ID")?,
            client_secret: self
                .oidc_client_secret
                .clone()
                .filter(|secret| !secret.expose_secret().is_empty()),
            scopes: self
                .oidc_scopes
                .split([',', ' '])
                .filter(|scope| !scope.is_empty())
                .map(String::from)
                .collect(),
            claims: ClaimMapping {
                name: self.oidc_name_claim.to_string(),
                groups: self.oidc_groups_claim.to_string(),
                admin_groups: self.oidc_admin_groups.clone(),
                auditor_groups: self.oidc_auditor_groups.clone(),
            },
            lifetime: self.oidc_lifetime,
            label: self.oidc_label.clone(),
        };
        Provider::new(settings).map(Some)
    }
}
