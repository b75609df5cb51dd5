//! A place outside Leasehold that notices are posted to.

use std::ops::RangeInclusive;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::domain::{
    notices::notice::{Envelope, Topic},
    values::names::{ChannelName, TenantName},
};

const LONGEST_URL: usize = 2000;
const SECRET_LENGTH: RangeInclusive<usize> = 16..=256;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    sqlx::Type,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum ChannelKind {
    /// A Slack-style incoming webhook.
    Slack,
    /// JSON, signed with a shared secret.
    Webhook,
}

impl ChannelKind {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Slack => "Slack-style message",
            Self::Webhook => "Signed webhook",
        }
    }
}

/// All that is ever shown of a channel: its URL and secret are not part of it.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema, sqlx::FromRow)]
pub struct Channel {
    pub name: ChannelName,
    pub kind: ChannelKind,
    /// Empty means every topic.
    pub topics: Vec<Topic>,
    /// Empty means every tenant.
    pub tenants: Vec<TenantName>,
}

impl Channel {
    pub fn takes(&self, notice: &Envelope) -> bool {
        (self.topics.is_empty() || self.topics.contains(&notice.topic))
            && (self.tenants.is_empty() || self.tenants.contains(&notice.tenant))
    }
}

/// Where a channel posts to. Whoever knows it can often post there, so no refusal repeats it.
#[derive(Debug, Deserialize)]
#[serde(try_from = "SecretString")]
pub struct ChannelUrl(SecretString);

impl TryFrom<SecretString> for ChannelUrl {
    type Error = String;

    fn try_from(typed: SecretString) -> Result<Self, String> {
        let text = typed.expose_secret().trim();
        if text.chars().count() > LONGEST_URL {
            return Err(format!("Use at most {LONGEST_URL} characters."));
        }
        match Url::parse(text) {
            Ok(url)
                if matches!(url.scheme(), "http" | "https")
                    && !text.contains(char::is_whitespace) =>
            {
                Ok(Self(String::from(url).into()))
            }
            _ => Err("Use a whole URL, starting with https:// or http://.".into()),
        }
    }
}

/// The key that a webhook's deliveries are signed with.
#[derive(Debug, Deserialize)]
#[serde(try_from = "SecretString")]
pub struct SigningSecret(SecretString);

impl TryFrom<SecretString> for SigningSecret {
    type Error = String;

    fn try_from(typed: SecretString) -> Result<Self, String> {
        let text = typed.expose_secret().trim();
        if SECRET_LENGTH.contains(&text.chars().count()) {
            return Ok(Self(text.into()));
        }
        let (least, most) = SECRET_LENGTH.into_inner();
        Err(format!("Use from {least} to {most} characters, such as 64 random hex digits."))
    }
}

impl ChannelUrl {
    pub fn expose(&self) -> &[u8] {
        self.0.expose_secret().as_bytes()
    }

    /// What it is sealed for.
    pub fn purpose(channel: &ChannelName) -> String {
        format!("the URL of channel {channel}")
    }
}

impl SigningSecret {
    pub fn expose(&self) -> &[u8] {
        self.0.expose_secret().as_bytes()
    }

    /// What it is sealed for.
    pub fn purpose(channel: &ChannelName) -> String {
        format!("the secret of channel {channel}")
    }
}
