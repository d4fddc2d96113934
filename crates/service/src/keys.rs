//! Keys and trust policies on disk.

use std::path::PathBuf;

use glassbox_dbom::{Invalid, KeyId, Signer, TrustPolicy};
use jiff::Timestamp;
use secrecy::{ExposeSecret as _, SecretString};

use crate::{read_limited, read_secret};

/// Why nothing can be signed or checked.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum KeyError {
    #[error("the trust policy {path} cannot be used: {cause}")]
    Policy { path: PathBuf, cause: String },
    #[error("the key {path} cannot be read: {cause}")]
    Unreadable { path: PathBuf, cause: std::io::Error },
    #[error("{0}")]
    Malformed(Invalid),
    #[error("the signer trust policy does not list this key")]
    Unlisted,
    #[error("the signer trust policy does not trust key {0}: {1}")]
    Untrusted(KeyId, String),
}

/// A trust policy that is read at each use, so that revoking a key needs no restart.
#[derive(Debug, Clone)]
pub struct PolicyFile(PathBuf);

impl PolicyFile {
    /// The policy at `path`, which may be a link: Kubernetes mounts files so.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The policy as it is now.
    pub fn load(&self) -> Result<TrustPolicy, KeyError> {
        let unusable = |cause: String| KeyError::Policy { path: self.0.clone(), cause };
        let text = read_limited(&self.0, 1 << 20).map_err(|error| unusable(error.to_string()))?;
        TrustPolicy::parse(&text).map_err(|error| unusable(error.to_string()))
    }
}

/// The key that signs receipts. It is given out only while the policy trusts it, so nothing is
/// registered that would not be admitted.
#[derive(Debug, Clone)]
pub struct Notary {
    key_id: Option<KeyId>,
    key: PrivateKey,
    policy: PolicyFile,
}

#[derive(Debug, Clone)]
enum PrivateKey {
    Given(SecretString),
    File(PathBuf),
}

impl Notary {
    /// Checks the key against the policy. Without an id, the key takes the one that the policy gives it.
    pub fn new(key_id: Option<KeyId>, private_key: &SecretString, policy: PolicyFile) -> Result<Self, KeyError> {
        Self { key_id, key: PrivateKey::Given(private_key.clone()), policy }.checked()
    }

    /// Likewise with a key that is read at each use, so that replacing it needs no restart.
    pub fn with_key_file(key_id: Option<KeyId>, path: PathBuf, policy: PolicyFile) -> Result<Self, KeyError> {
        Self { key_id, key: PrivateKey::File(path), policy }.checked()
    }

    fn checked(self) -> Result<Self, KeyError> {
        self.signer().map(|_| self)
    }

    /// The key, if it may sign now.
    pub fn signer(&self) -> Result<Signer, KeyError> {
        let (key, policy) = (self.key.read()?, self.policy.load()?);
        let parse = |key_id| Signer::parse(key_id, key.expose_secret()).map_err(KeyError::Malformed);
        let key_id = if let Some(key_id) = &self.key_id {
            key_id
        } else {
            let key = parse("unnamed".parse().map_err(KeyError::Malformed)?)?.public_key();
            policy.id_of(&key).ok_or(KeyError::Unlisted)?
        };
        let signer = parse(key_id.clone())?;
        let trust = policy.judge_signer(&signer, Timestamp::now());
        if trust.is_trusted() { Ok(signer) } else { Err(KeyError::Untrusted(key_id.clone(), trust.failures())) }
    }

    /// The policy on receipts.
    pub fn policy(&self) -> &PolicyFile {
        &self.policy
    }
}

impl PrivateKey {
    fn read(&self) -> Result<SecretString, KeyError> {
        match self {
            Self::Given(key) => Ok(key.clone()),
            Self::File(path) => read_secret(path).map_err(|cause| KeyError::Unreadable { path: path.clone(), cause }),
        }
    }
}
