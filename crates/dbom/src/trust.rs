//! Signer trust: which keys count, when, and how many are needed.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::verify::read_exactly;
use crate::{CheckedSignature, Digest, KeyId, PublicKey, Signer, Stamp, Verification, json};

const MAX_SIGNERS: usize = 64;
const MAX_THRESHOLD: usize = 16;

/// A checked list of trusted signers.
#[derive(Debug, Clone, Serialize)]
pub struct TrustPolicy(Document);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    schema_version: SchemaVersion,
    policy_id: KeyId,
    minimum_trusted_signatures: usize,
    signers: Vec<TrustedSigner>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum SchemaVersion {
    #[serde(rename = "glassbox.signer-trust.v1")]
    V1,
}

/// One key in a policy.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrustedSigner {
    /// The id that its signatures give.
    pub key_id: KeyId,
    /// The key.
    pub public_key: PublicKey,
    /// The key's fingerprint, for people to compare.
    pub public_key_sha256: Digest,
    /// Whether it may still sign.
    pub status: SignerStatus,
    /// The first instant at which it counts.
    pub not_before: Stamp,
    /// The first instant at which it no longer counts.
    pub not_after: Option<Stamp>,
}

impl TrustedSigner {
    /// An entry that trusts `signer` from `not_before` on.
    pub fn active(signer: &Signer, not_before: Stamp) -> Self {
        Self::of_key(signer.key_id().clone(), signer.public_key(), not_before)
    }

    /// An entry that trusts `public_key` from `not_before` on.
    pub fn of_key(key_id: KeyId, public_key: PublicKey, not_before: Stamp) -> Self {
        let public_key_sha256 = public_key.fingerprint();
        Self { key_id, public_key, public_key_sha256, status: SignerStatus::Active, not_before, not_after: None }
    }
}

/// Where a key is in its life.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum SignerStatus {
    /// It may sign.
    Active,
    /// It may not sign, but what it signed stands.
    Retired,
    /// Nothing that it signed stands.
    Revoked,
}

/// The question that is put to a policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
pub enum TrustMode {
    /// May this be accepted now?
    Admission,
    /// Was it trustworthy when the run ended?
    Historical,
}

/// Why a signature or a record is, or is not, trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs, reason = "docs/receipts.md has the table")]
pub enum TrustCode {
    // Reports list codes in this order, which is alphabetical.
    AfterValidityWindow,
    BeforeValidityWindow,
    IntegrityInvalid,
    PublicKeyMismatch,
    ReceiptTimeInvalid,
    SignatureInvalid,
    SignerRetired,
    SignerRevoked,
    Trusted,
    TrustedSignatureThresholdNotMet,
    UnknownKeyId,
}

/// What a policy makes of one signature.
#[derive(Debug, Clone, Serialize)]
pub struct SignerVerdict {
    /// The key id that the signature gives.
    pub key_id: String,
    /// The fingerprint of its key, if it is sound.
    pub public_key_sha256: Option<Digest>,
    /// The first rule that applies.
    pub reason: TrustCode,
}

/// What a policy makes of a record.
#[derive(Debug, Clone, Serialize)]
pub struct TrustReport {
    /// Empty exactly when the record is trusted.
    pub failure_codes: BTreeSet<TrustCode>,
    /// The time at which the keys were judged.
    pub authorization_time: Option<Timestamp>,
    /// Each signature, in order.
    pub signatures: Vec<SignerVerdict>,
}

impl TrustReport {
    /// Whether enough trusted keys signed.
    pub fn is_trusted(&self) -> bool {
        self.failure_codes.is_empty()
    }

    /// The ids of the trusted keys that signed.
    pub fn trusted_signers(&self) -> impl Iterator<Item = &str> {
        self.signatures.iter().filter(|verdict| verdict.reason == TrustCode::Trusted).map(|verdict| &*verdict.key_id)
    }

    /// The failure codes, for a message.
    pub fn failures(&self) -> String {
        self.failure_codes.iter().map(TrustCode::to_string).collect::<Vec<_>>().join(", ")
    }
}

/// Why a policy cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum PolicyError {
    #[error("{0}")]
    Malformed(String),
    #[error("a policy lists 1 to {MAX_SIGNERS} signers")]
    SignerCount,
    #[error("minimum_trusted_signatures must be 1 to {MAX_THRESHOLD}, and at most the number of signers")]
    Threshold,
    #[error("signer {0}: public_key_sha256 is not the fingerprint of public_key")]
    Fingerprint(KeyId),
    #[error("signer {0}: its id or its key is listed twice")]
    Repeated(KeyId),
    #[error("signer {0}: not_after must be later than not_before")]
    Window(KeyId),
    #[error("signer {0}: the policy does not list it")]
    Unlisted(KeyId),
    #[error("signer {0}: it is revoked, which is final")]
    Revoked(KeyId),
}

impl TrustPolicy {
    /// A policy that needs `threshold` of `signers`.
    pub fn new(policy_id: KeyId, threshold: usize, signers: Vec<TrustedSigner>) -> Result<Self, PolicyError> {
        if policy_id.as_str().contains('@') {
            return Err(PolicyError::Malformed("policy_id: `@` is not allowed".to_owned()));
        }
        if !(1..=MAX_SIGNERS).contains(&signers.len()) {
            return Err(PolicyError::SignerCount);
        }
        if !(1..=MAX_THRESHOLD.min(signers.len())).contains(&threshold) {
            return Err(PolicyError::Threshold);
        }
        let (mut ids, mut keys) = (HashSet::new(), HashSet::new());
        for signer in &signers {
            let id = signer.key_id.clone();
            if signer.public_key.fingerprint() != signer.public_key_sha256 {
                return Err(PolicyError::Fingerprint(id));
            }
            if !ids.insert(&signer.key_id) || !keys.insert(signer.public_key_sha256) {
                return Err(PolicyError::Repeated(id));
            }
            if signer.not_after.as_ref().is_some_and(|end| end.instant() <= signer.not_before.instant()) {
                return Err(PolicyError::Window(id));
            }
        }
        let schema_version = SchemaVersion::V1;
        Ok(Self(Document { schema_version, policy_id, minimum_trusted_signatures: threshold, signers }))
    }

    /// Reads a policy file.
    pub fn parse(text: &[u8]) -> Result<Self, PolicyError> {
        let value = json::parse(text).map_err(|error| PolicyError::Malformed(error.to_string()))?;
        let document: Document = read_exactly(&value).map_err(PolicyError::Malformed)?;
        Self::new(document.policy_id, document.minimum_trusted_signatures, document.signers)
    }

    /// This policy with one more signer.
    pub fn with(self, signer: TrustedSigner) -> Result<Self, PolicyError> {
        let Document { policy_id, minimum_trusted_signatures, mut signers, .. } = self.0;
        signers.push(signer);
        Self::new(policy_id, minimum_trusted_signatures, signers)
    }

    /// This policy with a key retired or revoked. A revocation is final.
    pub fn demoting(mut self, key_id: &KeyId, status: SignerStatus) -> Result<Self, PolicyError> {
        let signer = self.0.signers.iter_mut().find(|signer| signer.key_id == *key_id);
        let signer = signer.ok_or_else(|| PolicyError::Unlisted(key_id.clone()))?;
        if signer.status == SignerStatus::Revoked && status != SignerStatus::Revoked {
            return Err(PolicyError::Revoked(key_id.clone()));
        }
        signer.status = status;
        Ok(self)
    }

    /// The keys that it lists.
    pub fn signers(&self) -> &[TrustedSigner] {
        &self.0.signers
    }

    /// How many trusted signatures it needs.
    pub fn threshold(&self) -> usize {
        self.0.minimum_trusted_signatures
    }

    /// This policy with another threshold.
    pub fn needing(self, threshold: usize) -> Result<Self, PolicyError> {
        Self::new(self.0.policy_id, threshold, self.0.signers)
    }

    /// The id under which `key` is listed.
    pub fn id_of(&self, key: &PublicKey) -> Option<&KeyId> {
        self.0.signers.iter().find(|signer| signer.public_key == *key).map(|signer| &signer.key_id)
    }

    /// Judges a verified receipt.
    pub fn judge(&self, receipt: &Verification, mode: TrustMode, now: Timestamp) -> TrustReport {
        let time = if mode == TrustMode::Admission { Some(now) } else { receipt.ended_at };
        let mut report = self.judge_signatures(&receipt.signatures, mode, time);
        if !receipt.is_valid() {
            report.failure_codes.insert(TrustCode::IntegrityInvalid);
        }
        report
    }

    /// Judges whether what `signer` signs at `time` would be trusted, before it signs anything.
    pub fn judge_signer(&self, signer: &Signer, time: Timestamp) -> TrustReport {
        let signature = CheckedSignature { key_id: signer.key_id().to_string(), sound_key: Some(signer.public_key()) };
        self.judge_signatures(&[signature], TrustMode::Admission, Some(time))
    }

    /// Judges the signatures of any record, as of `time`.
    pub fn judge_signatures(
        &self,
        signed: &[CheckedSignature],
        mode: TrustMode,
        time: Option<Timestamp>,
    ) -> TrustReport {
        let verdict = |signature: &CheckedSignature| SignerVerdict {
            key_id: signature.key_id.clone(),
            public_key_sha256: signature.sound_key.map(|key| key.fingerprint()),
            reason: self.code(signature, mode, time),
        };
        let mut signatures: Vec<_> = signed.iter().map(verdict).collect();
        if signatures.is_empty() && time.is_none() {
            let reason = TrustCode::ReceiptTimeInvalid;
            signatures.push(SignerVerdict { key_id: "<none>".to_owned(), public_key_sha256: None, reason });
        }
        let mut report = TrustReport { failure_codes: BTreeSet::new(), authorization_time: time, signatures };
        if report.trusted_signers().count() < self.0.minimum_trusted_signatures {
            let reasons = report.signatures.iter().map(|verdict| verdict.reason);
            report.failure_codes = reasons.filter(|&reason| reason != TrustCode::Trusted).collect();
            report.failure_codes.insert(TrustCode::TrustedSignatureThresholdNotMet);
        }
        report
    }

    fn code(&self, signature: &CheckedSignature, mode: TrustMode, time: Option<Timestamp>) -> TrustCode {
        let Some(key) = signature.sound_key else { return TrustCode::SignatureInvalid };
        let Some(signer) = self.0.signers.iter().find(|signer| signer.key_id.as_str() == signature.key_id) else {
            return TrustCode::UnknownKeyId;
        };
        if signer.public_key != key {
            return TrustCode::PublicKeyMismatch;
        }
        let Some(time) = time else { return TrustCode::ReceiptTimeInvalid };
        match signer.status {
            SignerStatus::Revoked => TrustCode::SignerRevoked,
            SignerStatus::Retired if mode == TrustMode::Admission => TrustCode::SignerRetired,
            _ if time < signer.not_before.instant() => TrustCode::BeforeValidityWindow,
            _ if signer.not_after.as_ref().is_some_and(|end| time >= end.instant()) => TrustCode::AfterValidityWindow,
            _ => TrustCode::Trusted,
        }
    }
}
