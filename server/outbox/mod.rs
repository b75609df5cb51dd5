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

/// Text without control characters, which could end a header or move a terminal's cursor.
fn one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}
