//! Digests of values, plain or under a key.
//!
//! Anyone can confirm a guess at the value behind a plain digest. Behind a keyed one, only those who
//! hold the key can.

use std::fmt;

use glassbox_dbom::{Digest, value_digest, value_preimage};
use hmac::{Hmac, KeyInit as _, Mac as _};
use serde_json::Value;
use sha2::Sha256;

/// The length of the shortest key.
pub const MIN_KEY_BYTES: usize = 16;

/// Digests values with SHA-256 or, given a key, with HMAC-SHA256 over the same bytes.
#[derive(Clone)]
pub struct Digester(Option<Hmac<Sha256>>);

/// A key that could itself be guessed.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a digest key must be at least {MIN_KEY_BYTES} bytes")]
pub struct KeyTooShort;

impl Digester {
    /// Without a key.
    pub const PLAIN: Self = Self(None);

    /// Under a secret `key`.
    pub fn keyed(key: &[u8]) -> Result<Self, KeyTooShort> {
        let mac = Hmac::new_from_slice(key).ok().filter(|_| key.len() >= MIN_KEY_BYTES);
        mac.map(|mac| Self(Some(mac))).ok_or(KeyTooShort)
    }

    /// Whether it has a key.
    pub fn is_keyed(&self) -> bool {
        self.0.is_some()
    }

    /// The digest that stands for `value`.
    pub fn digest(&self, value: &Value) -> Digest {
        match &self.0 {
            Some(mac) => Digest(mac.clone().chain_update(value_preimage(value)).finalize().into_bytes().into()),
            None => value_digest(value),
        }
    }
}

impl fmt::Debug for Digester {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Digester").field("keyed", &self.is_keyed()).finish()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// From `printf 'glassbox.runtime.value.v1\0"approve"' | openssl dgst -sha256 -hmac 0123456789abcdef`.
    #[test]
    fn a_keyed_digest_is_the_hmac_of_what_is_otherwise_hashed() {
        let digest = Digester::keyed(b"0123456789abcdef").unwrap().digest(&json!("approve"));
        assert_eq!(digest.to_string(), "9381c740fada1cbc3f42fd53b2f5fc1f02a4f937f283540d9783f478d59af709");
    }

    #[test]
    fn a_short_key_is_refused() {
        assert_eq!(Digester::keyed(b"0123456789abcde").err(), Some(KeyTooShort));
    }
}
