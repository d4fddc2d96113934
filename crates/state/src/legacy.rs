//! The transfer file of GlassBox 0.1. Its receipts are imported; the rest is an archive, and stays one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use glassbox_dbom::{CheckedSignature, Digest, DigestObject, Name, Receipt, ReceiptId, Signature};
use glassbox_dbom::{TrustCode, TrustMode, TrustPolicy, TrustReport, json, verify};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::{Entry, Error, Registered, Store, receipts};

/// The format's limit on a file.
pub const MAX_BYTES: u64 = 128 << 20;
const MAX_RECEIPTS: usize = 10_000;
const MAX_SIGNATURES: usize = 16;

const PAYLOAD_DOMAIN: &str = "glassbox.state-transfer.payload.v1";
const SIGNATURE_DOMAIN: &str = "glassbox.state-transfer.signature.v1";

/// What can be wrong with a file, in the format's own words and order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs, reason = "the names say it")]
pub enum Defect {
    ArchiveCountsInvalid,
    BundleIdInvalid,
    PayloadDigestInvalid,
    ReceiptSetInvalid,
    SchemaInvalid,
    SignatureInvalid,
    SignatureRequired,
    TrustedSignatureThresholdNotMet,
}

/// What a file was found to hold.
#[derive(Debug, Default)]
pub struct Transfer {
    /// Empty exactly when it may be imported.
    pub defects: BTreeSet<Defect>,
    /// What the policy makes of the file's own signatures.
    pub trust: Option<TrustReport>,
    /// The receipts that are fit to import.
    pub receipts: Vec<Receipt>,
    /// Those of them whose key no longer counts. The file's signer vouches that it once did.
    pub untrusted: usize,
    /// Those of them that 0.1 had replaced.
    pub superseded: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    spec_version: String,
    bundle_id: String,
    source: Source,
    receipts: Vec<Item>,
    operational_archive: Archive,
    integrity: Integrity,
}

#[derive(Deserialize)]
struct Source {
    counts: BTreeMap<String, usize>,
}

#[derive(Deserialize)]
struct Item {
    receipt: Value,
    superseded_by: Option<ReceiptId>,
}

#[derive(Deserialize)]
struct Archive {
    receipt_publication_tasks: Vec<IgnoredAny>,
    campaign_tasks: Vec<IgnoredAny>,
    owner_routing_tasks: Vec<IgnoredAny>,
    audit_records: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Integrity {
    payload_digest: DigestObject,
    signatures: Vec<Signature>,
}

impl Transfer {
    /// Checks a file. `exporters` must trust its signature now, and `signers` must list its receipts' keys.
    pub fn read(text: &[u8], exporters: &TrustPolicy, signers: &TrustPolicy, now: Timestamp) -> Self {
        let Some((file, digest)) = File::parse(text) else {
            return Self { defects: [Defect::SchemaInvalid].into(), ..Self::default() };
        };
        let signatures = CheckedSignature::all(&file.integrity.signatures, SIGNATURE_DOMAIN, &digest);
        let trust = exporters.judge_signatures(&signatures, TrustMode::Admission, Some(now));
        let admitted: Vec<_> = file.receipts.iter().filter_map(|item| item.admit(signers, now)).collect();
        let ordered = admitted.is_sorted_by(|(a, _), (b, _)| a.id() < b.id());
        let checks = [
            (file.counts_agree(), Defect::ArchiveCountsInvalid),
            (file.bundle_id == format!("gbx:state-transfer:sha256:{digest}"), Defect::BundleIdInvalid),
            (file.integrity.payload_digest.value == digest, Defect::PayloadDigestInvalid),
            (ordered && admitted.len() == file.receipts.len(), Defect::ReceiptSetInvalid),
            (signatures.iter().all(|signature| signature.sound_key.is_some()), Defect::SignatureInvalid),
            (!signatures.is_empty(), Defect::SignatureRequired),
            (trust.is_trusted(), Defect::TrustedSignatureThresholdNotMet),
        ];
        Self {
            defects: checks.into_iter().filter(|(holds, _)| !holds).map(|(_, defect)| defect).collect(),
            trust: Some(trust),
            untrusted: admitted.iter().filter(|(_, trusted)| !trusted).count(),
            superseded: file.receipts.iter().filter(|item| item.superseded_by.is_some()).count(),
            receipts: admitted.into_iter().map(|(receipt, _)| receipt).collect(),
        }
    }
}

impl File {
    fn parse(text: &[u8]) -> Option<(Self, Digest)> {
        let mut value = json::parse(text).ok()?;
        let file = Self::deserialize(&value).ok()?;
        let payload = value.as_object_mut()?;
        payload.retain(|member, _| member != "bundle_id" && member != "integrity");
        let fits = file.receipts.len() <= MAX_RECEIPTS && file.integrity.signatures.len() <= MAX_SIGNATURES;
        (fits && file.spec_version == "0.1.0").then(|| (file, Digest::of_record(PAYLOAD_DOMAIN, payload)))
    }

    fn counts_agree(&self) -> bool {
        let archive = &self.operational_archive;
        let lists = [
            ("receipts", self.receipts.len()),
            ("campaigns", archive.campaign_tasks.len()),
            ("audit_records", archive.audit_records.len()),
            ("owner_routing_tasks", archive.owner_routing_tasks.len()),
            ("receipt_publication_tasks", archive.receipt_publication_tasks.len()),
        ];
        lists.iter().all(|(name, length)| self.source.counts.get(*name) == Some(length))
    }
}

impl Item {
    /// The receipt and whether it is trusted, if it is intact and its keys are known.
    fn admit(&self, signers: &TrustPolicy, now: Timestamp) -> Option<(Receipt, bool)> {
        use TrustCode::{IntegrityInvalid, PublicKeyMismatch, UnknownKeyId};
        let text = json::canonical(&self.receipt);
        let trust = signers.judge(&verify(&text), TrustMode::Historical, now);
        let unfit =
            trust.failure_codes.iter().any(|code| matches!(code, IntegrityInvalid | PublicKeyMismatch | UnknownKeyId));
        Some((serde_json::from_slice(&text).ok().filter(|_| !unfit)?, trust.is_trusted()))
    }
}

impl Store {
    /// Registers all of `receipts`, and returns how many were new; or none, and names a run that has another receipt.
    pub async fn import_receipts(&self, receipts: Vec<Receipt>) -> Result<Result<usize, Name>, Error> {
        let entries: Vec<_> = receipts.into_iter().map(Entry::whole).collect();
        let mut session = self.pool.shared().await?;
        let results = receipts::insert(&mut session, &entries, Duration::ZERO).await?;
        if let Some(index) = results.iter().position(|result| *result == Registered::Ambiguous) {
            return Ok(Err(entries[index].receipt.payload().run.run_id.clone()));
        }
        session.commit().await?;
        Ok(Ok(results.iter().filter(|result| matches!(result, Registered::New(_))).count()))
    }
}
