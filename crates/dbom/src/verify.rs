//! Verification of a receipt from anywhere. Every check runs, so a report names all that is wrong.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{self, Canonical};
use crate::merkle::{items, merkle_root};
use crate::seal::{Integrity, SIGNATURE_DOMAIN};
use crate::{Digest, Payload, PublicKey, ReceiptId, Signature, Stamp};

/// One of the things that make a receipt intact.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Check {
    /// The text is JSON with one meaning. Nothing else can be checked without it.
    Canonicalization,
    /// It is a DBOM 0.1.0 document.
    Schema,
    /// The recorded digest is the payload's.
    PayloadDigest,
    /// The id is the payload's digest.
    ReceiptId,
    /// The recorded Merkle root is the payload's.
    MerkleRoot,
    /// Every signature is sound.
    Signature,
    /// There is a signature.
    SignatureRequired,
}

/// A check that failed.
#[derive(Debug, Clone, Serialize)]
pub struct Failure {
    /// The check.
    pub check: Check,
    /// What is wrong, for people.
    pub message: String,
}

/// One signature, checked for soundness but not yet for trust.
#[derive(Debug, Clone)]
pub struct CheckedSignature {
    /// The key id that it gives.
    pub key_id: String,
    /// Its key, if it is sound.
    pub sound_key: Option<PublicKey>,
}

impl CheckedSignature {
    /// Checks the signatures of one record. A repeated key id counts once.
    pub fn all(signatures: &[Signature], domain: &str, digest: &Digest) -> Vec<Self> {
        let mut seen = HashSet::new();
        signatures.iter().map(|signature| Self::new(signature, domain, digest, &mut seen)).collect()
    }

    fn new(signature: &Signature, domain: &str, digest: &Digest, seen: &mut HashSet<String>) -> Self {
        let key_id = signature.key_id.to_string();
        let sound = seen.insert(key_id.clone()) && signature.is_sound(domain, digest);
        Self { key_id, sound_key: sound.then_some(signature.public_key) }
    }
}

/// What verifying a receipt found.
#[derive(Debug, Clone, Default)]
pub struct Verification {
    /// The id that the payload really has.
    pub receipt_id: Option<ReceiptId>,
    /// The checks that failed.
    pub failures: Vec<Failure>,
    /// Each signature, in order.
    pub signatures: Vec<CheckedSignature>,
    /// When the run ended, which is when its signer must have been trusted.
    pub ended_at: Option<Timestamp>,
}

impl Verification {
    /// Whether the receipt is intact and signed. It says nothing of who signed.
    pub fn is_valid(&self) -> bool {
        self.failures.is_empty()
    }

    fn require(&mut self, holds: bool, check: Check, message: &str) {
        if !holds {
            self.failures.push(Failure { check, message: message.to_owned() });
        }
    }
}

/// Verifies the text of a receipt.
pub fn verify(text: &[u8]) -> Verification {
    let mut report = Verification::default();
    let parsed = json::parse(text)
        .and_then(|value| json::has_canonical_form(&value).then_some(value).ok_or(json::JsonError::LongInteger));
    let mut payload = match parsed {
        Ok(value) => value,
        Err(error) => {
            report.require(false, Check::Canonicalization, &error.to_string());
            return report;
        }
    };
    let mut take = |member| payload.as_object_mut().and_then(|members| members.remove(member)).unwrap_or_default();
    let (id, integrity) = (take("receipt_id"), take("integrity"));

    let digest = Digest::of(Canonical(&payload).to_vec());
    report.receipt_id = Some(ReceiptId(digest));
    report.ended_at = Stamp::deserialize(&payload["run"]["ended_at"]).ok().map(|stamp| stamp.instant());
    report.signatures = check_signatures(items(&integrity["signatures"]), &digest);

    if let Err(message) = check_schema(&payload, &id, &integrity) {
        report.require(false, Check::Schema, &message);
    }
    let records = |member: &str, digest: Digest| integrity[member]["value"] == digest.to_string();
    let sound = report.signatures.iter().all(|signature| signature.sound_key.is_some());
    report.require(records("payload_digest", digest), Check::PayloadDigest, "the content is not what was digested");
    report.require(id == ReceiptId(digest).to_string(), Check::ReceiptId, "the id is not the content's");
    report.require(records("merkle_root", merkle_root(&payload)), Check::MerkleRoot, "the root is not the content's");
    report.require(sound, Check::Signature, "a signature is repeated or does not sign this content");
    report.require(!report.signatures.is_empty(), Check::SignatureRequired, "the receipt is not signed");
    report
}

fn check_signatures(signatures: &[Value], digest: &Digest) -> Vec<CheckedSignature> {
    let mut seen = HashSet::new();
    let check = |value: &Value| match Signature::deserialize(value) {
        Ok(signature) => CheckedSignature::new(&signature, SIGNATURE_DOMAIN, digest, &mut seen),
        Err(_) => CheckedSignature { key_id: value["key_id"].as_str().unwrap_or_default().into(), sound_key: None },
    };
    signatures.iter().map(check).collect()
}

fn check_schema(payload: &Value, id: &Value, integrity: &Value) -> Result<(), String> {
    read_exactly::<ReceiptId>(id).map_err(|error| format!("receipt_id: {error}"))?;
    read_exactly::<Integrity>(integrity).map_err(|error| format!("integrity: {error}"))?;
    read_exactly::<Payload>(payload)?.broken_rule().map_or(Ok(()), |rule| Err(rule.to_owned()))
}

/// Serde forgives a missing `null` and reads a record from an array. Writing the result back
/// shows whether it did.
pub(crate) fn read_exactly<T: DeserializeOwned + Serialize>(value: &Value) -> Result<T, String> {
    let typed: T = serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
    let written = serde_json::to_value(&typed).map_err(|error| error.to_string())?;
    match first_difference(&written, value) {
        Some(path) => Err(format!("{}: missing, or of the wrong shape", path.trim_start_matches('.'))),
        None => Ok(typed),
    }
}

fn first_difference(wanted: &Value, given: &Value) -> Option<String> {
    match (wanted, given) {
        (Value::Object(wanted), Value::Object(given)) => wanted.iter().find_map(|(name, wanted)| {
            let below = given.get(name).map_or(Some(String::new()), |given| first_difference(wanted, given))?;
            Some(format!(".{name}{below}"))
        }),
        (Value::Array(wanted), Value::Array(given)) => (wanted.iter().zip(given).enumerate())
            .find_map(|(index, (wanted, given))| Some(format!("[{index}]{}", first_difference(wanted, given)?))),
        _ => (wanted != given).then(String::new),
    }
}
