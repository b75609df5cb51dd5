//! The settings of the mail server.

use anyhow::{Context, Result, bail};
use lettre::message::Mailbox;
use secrecy::SecretString;

use crate::outbox::{Encryption, MailServer, Mailer};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Mail")]
pub struct Mail {
    /// The SMTP server. Without one, no mail is sent
    #[arg(long, env = "LEASEHOLD_SMTP_HOST", value_name = "HOST")]
    smtp_host: Option<String>,
    /// Its port [default: the usual one for the encryption]
    #[arg(long, env = "LEASEHOLD_SMTP_PORT", value_name = "PORT")]
    smtp_port: Option<u16>,
    /// How the connection is encrypted
    #[arg(
        long,
        env = "LEASEHOLD_SMTP_ENCRYPTION",
        default_value = "starttls",
        value_name = "KIND"
    )]
    smtp_encryption: Encryption,
    /// The name to log in with
    #[arg(long, env = "LEASEHOLD_SMTP_USER", value_name = "NAME")]
    smtp_user: Option<String>,
    /// The password to log in with
    #[arg(long, env = "LEASEHOLD_SMTP_PASSWORD", hide_env_values = true, value_name = "PASSWORD")]
    smtp_password: Option<SecretString>,
    /// The sender, such as "Leasehold <leasehold@example.com>"
    #[arg(long, env = "LEASEHOLD_SMTP_FROM", value_name = "MAILBOX")]
    smtp_from: Option<Mailbox>,
}

impl Mail {
    pub fn mailer(&self) -> Result<Option<Mailer>> {
        let Some(host) = self.smtp_host.clone() else { return Ok(None) };
        let from =
            self.smtp_from.clone().context("mail needs a sender: set LEASEHOLD_SMTP_FROM")?;
        if self.smtp_user.is_some() != self.smtp_password.is_some() {
            bail!("set both LEASEHOLD_SMTP_USER and LEASEHOLD_SMTP_PASSWORD, or neither");
        }
        let login = self.smtp_user.clone().zip(self.smtp_password.clone());
        Mailer::new(MailServer {
            host,
            port: self.smtp_port,
            encryption: self.smtp_encryption,
            login,
            from,
        })
        .map(Some)
    }
}
