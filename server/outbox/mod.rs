//! Sends the notices that use cases have committed: to channels, and by mail.

mod addressing;
mod dispatch;
mod mail;
mod post;
mod sender;
mod slack;
mod webhook;

pub use dispatch::Outbox;
pub use mail::{Encryption, MailServer, Mailer};

use crate::domain::values::visible;

/// Text without hidden characters, which could end a header or make a name read as another.
fn one_line(text: &str) -> String {
    visible::joined(text)
}
