//! Random secrets for sessions and tokens. They are long enough that a fast hash keeps them safe.

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// Lets a secret scanner recognise an API token.
pub const TOKEN_PREFIX: &str = "lh_";
pub(crate) const GATEWAY_TOKEN_PREFIX: &str = "lh_k_";

pub fn generate() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

pub fn hash(secret: &str) -> Vec<u8> {
    Sha256::digest(secret).to_vec()
}

/// It is a byte longer than any other, so nothing but the gateway can find its token.
pub(crate) fn gateway_hash(token: &str) -> Vec<u8> {
    [hash(token), vec![0]].concat()
}

/// The value that a form must carry. Only a page served to this cookie's holder has it.
pub fn csrf_token(cookie: &str) -> String {
    hex::encode(hash(&format!("csrf {cookie}")))
}

pub fn same(first: &str, second: &str) -> bool {
    first.as_bytes().ct_eq(second.as_bytes()).into()
}
