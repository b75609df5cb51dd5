//! Encrypts what Leasehold must be able to read again, such as a cluster's credential.

use std::str::FromStr;

use anyhow::anyhow;
use chacha20poly1305::{
    XChaCha20Poly1305,
    aead::{Aead, KeyInit, Payload},
};

/// One key, or several during a rotation: the first seals, and any opens. Has no `Debug`, so that
/// it cannot reach a log.
#[derive(Clone)]
pub struct SecretKey(Vec<XChaCha20Poly1305>);

impl FromStr for SecretKey {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let read = |digits: &str| {
            let mut key = [0; 32];
            hex::decode_to_slice(digits.trim(), &mut key).map_err(|_| {
                anyhow!(
                    "the secret key must be 64 hex digits; make one with `openssl rand -hex 32`"
                )
            })?;
            Ok(XChaCha20Poly1305::new(&key.into()))
        };
        text.split(',').map(read).collect::<anyhow::Result<_>>().map(Self)
    }
}

impl SecretKey {
    /// `purpose` names the row, so that a sealed value copied to another row does not open.
    pub fn seal(&self, purpose: &str, plain: &[u8]) -> Vec<u8> {
        let nonce: [u8; 24] = rand::random();
        let sealed =
            self.0[0].encrypt(&nonce.into(), Payload { msg: plain, aad: purpose.as_bytes() });
        [&nonce[..], &sealed.expect("the input is far below the cipher's limit")].concat()
    }

    pub fn open(&self, purpose: &str, sealed: &[u8]) -> anyhow::Result<Vec<u8>> {
        let opened = sealed.split_first_chunk::<24>().and_then(|(nonce, msg)| {
            self.0.iter().find_map(|key| {
                key.decrypt(&(*nonce).into(), Payload { msg, aad: purpose.as_bytes() }).ok()
            })
        });
        opened
            .ok_or_else(|| anyhow!("the secret key is not the one that {purpose} was stored with"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_value_opens_only_with_its_key_and_purpose() {
        let [key, other] = ["1", "2"].map(|digit| digit.repeat(64).parse::<SecretKey>().unwrap());
        let sealed = key.seal("cluster a", b"token");
        assert_eq!(key.open("cluster a", &sealed).unwrap(), b"token");
        for refused in [key.open("cluster b", &sealed), other.open("cluster a", &sealed)] {
            assert!(refused.unwrap_err().to_string().contains("secret key is not the one"));
        }
    }
}
