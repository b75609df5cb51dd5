//! A notice as signed JSON.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;
use uuid::Uuid;

use super::post::Post;
use crate::domain::{DateTime, notices::notice::Message};

pub fn post(id: Uuid, message: &Message, link: &str, secret: &[u8], now: DateTime) -> Post {
    let Message { at, topic, tenant, title, text, data, .. } = message;
    let body = json!({
        "id": id, "at": at, "topic": topic, "tenant": tenant, "title": title, "text": text, "url": link, "data": data,
    })
    .to_string();
    let (id, timestamp) = (id.to_string(), now.timestamp().to_string());
    let signature = signature(secret, &id, &timestamp, &body);
    let headers = vec![
        ("leasehold-delivery", id),
        ("leasehold-timestamp", timestamp),
        ("leasehold-signature", signature),
    ];
    Post { headers, body }
}

fn signature(secret: &[u8], id: &str, timestamp: &str, body: &str) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(secret).expect("HMAC takes a key of any length");
    mac.update(format!("{id}.{timestamp}.{body}").as_bytes());
    format!("v1={}", hex::encode(mac.finalize().into_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_is_what_openssl_makes() {
        // printf 'id.1700000000.{}' | openssl dgst -sha256 -hmac 0123456789abcdef
        let expected = "v1=7cb23adab963c9a0583cfb70bd0d5de36f9ee822345b58bfdc6cb7214150a3e9";
        assert_eq!(signature(b"0123456789abcdef", "id", "1700000000", "{}"), expected);
    }
}
