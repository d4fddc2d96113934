//! Ed25519 signatures over a digest, within a domain.

use std::fmt;
use std::str::FromStr;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ed25519_dalek::{Signer as _, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};

use crate::{Digest, Invalid, Name, checked_text, serde_as_text};

checked_text!(
    /// The name by which a trust policy knows a key.
    KeyId,
    "a key id: up to 128 letters, digits and `._:@/-`, starting with a letter or digit",
    |text| {
        text.len() <= 128
            && text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "._:@/-".contains(letter))
    }
);

/// Declares bytes that have one spelling: base64url, unpadded, with no spare bits set.
macro_rules! base64url_bytes {
    ($(#[$doc:meta])* $name:ident, $bytes:literal, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub struct $name([u8; $bytes]);

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                decode(text).map(Self).ok_or(Invalid($expected))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&URL_SAFE_NO_PAD.encode(self.0))
            }
        }

        serde_as_text!($name);
    };
}

base64url_bytes!(
    /// An Ed25519 public key.
    PublicKey,
    32,
    "a public key: 43 characters of canonical base64url"
);

base64url_bytes!(
    /// The bytes of an Ed25519 signature.
    SignatureValue,
    64,
    "a signature: 86 characters of canonical base64url"
);

fn decode<const N: usize>(text: &str) -> Option<[u8; N]> {
    URL_SAFE_NO_PAD.decode(text).ok()?.try_into().ok()
}

impl PublicKey {
    /// The digest by which a trust policy pins this key.
    pub fn fingerprint(&self) -> Digest {
        Digest::of(self.0)
    }
}

impl From<[u8; 32]> for PublicKey {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

/// A signature with the key that made it. The key id is a hint; trust rests on the key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    algorithm: Algorithm,
    /// What the signer calls the key.
    pub key_id: Name,
    /// The key.
    pub public_key: PublicKey,
    /// The signature.
    pub value: SignatureValue,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Algorithm {
    Ed25519,
}

impl Signature {
    /// Assembles a signature that was stored in parts.
    pub fn new(key_id: Name, public_key: PublicKey, value: SignatureValue) -> Self {
        Self { algorithm: Algorithm::Ed25519, key_id, public_key, value }
    }

    /// Whether this signs `digest` within `domain`.
    pub fn is_sound(&self, domain: &str, digest: &Digest) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&self.value.0);
        VerifyingKey::from_bytes(&self.public_key.0)
            .and_then(|key| key.verify_strict(&message(domain, digest), &signature))
            .is_ok()
    }
}

/// A private key and its id.
#[derive(Clone)]
pub struct Signer {
    key_id: KeyId,
    key: SigningKey,
}

impl Signer {
    /// The signer whose private key is `seed`.
    pub fn from_seed(key_id: KeyId, seed: &[u8; 32]) -> Self {
        Self { key_id, key: SigningKey::from_bytes(seed) }
    }

    /// Reads a private key as secret stores hold it, where padding and a final newline are common.
    pub fn parse(key_id: KeyId, private_key: &str) -> Result<Self, Invalid> {
        let seed = decode(private_key.trim_start_matches('\u{feff}').trim().trim_end_matches('='));
        let seed = seed.ok_or(Invalid("an Ed25519 private key: 32 bytes in base64url"))?;
        Ok(Self::from_seed(key_id, &seed))
    }

    /// The private key, as [`Signer::parse`] reads it.
    pub fn expose_private_key(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.key.as_bytes())
    }

    /// The key's id.
    pub fn key_id(&self) -> &KeyId {
        &self.key_id
    }

    /// The public half of the key.
    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.key.verifying_key().to_bytes())
    }

    /// Signs `digest` within `domain`.
    pub fn sign(&self, domain: &str, digest: &Digest) -> Signature {
        let value = SignatureValue(self.key.sign(&message(domain, digest)).to_bytes());
        Signature::new(Name::new(self.key_id.as_str()), self.public_key(), value)
    }
}

impl fmt::Debug for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signer").field("key_id", &self.key_id).finish_non_exhaustive()
    }
}

fn message(domain: &str, digest: &Digest) -> Vec<u8> {
    [domain.as_bytes(), &[0], &digest.0].concat()
}
