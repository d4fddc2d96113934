//! Whether a receipt is intact, and whose keys count.

use glassbox_dbom::{ReceiptId, SignerStatus, Stamp, TrustMode, TrustReport, TrustedSigner, verify};
use glassbox_service::PolicyFile;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Forensics};

/// What verifying a stored receipt found, just now.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Verification {
    /// Whether it is intact, and trusted if there is a policy.
    pub valid: bool,
    /// As `glassbox verify` names them.
    pub failed_checks: Vec<String>,
    /// Whether enough of its signers were trusted when its run ended. Null if there is no policy.
    pub trusted: Option<bool>,
    pub trust_failures: Vec<String>,
    /// How many trusted signatures the policy needs.
    pub threshold: Option<usize>,
    pub signatures: Vec<SignatureView>,
}

/// One of a receipt's signatures.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Signature)]
pub struct SignatureView {
    pub key_id: String,
    /// Whether it signs this content.
    pub sound: bool,
    /// What the policy makes of it, such as `TRUSTED` or `SIGNER_REVOKED`.
    pub trust: Option<String>,
}

/// The trust policies, as they are now. Null where the server was given none.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Trust {
    pub signers: Option<Policy>,
    pub approvers: Option<Policy>,
}

/// Whose signatures count.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Policy {
    /// How many must sign.
    pub threshold: usize,
    pub keys: Vec<Key>,
    /// Why the policy cannot be used. Until it is mended, no key counts.
    pub error: Option<String>,
}

/// One key in a policy.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub key_id: String,
    pub public_key_sha256: String,
    /// `ACTIVE`, `RETIRED` or `REVOKED`.
    #[schema(value_type = String)]
    pub status: SignerStatus,
    pub not_before: Timestamp,
    pub not_after: Option<Timestamp>,
}

impl Forensics {
    /// Verifies the stored bytes of a receipt. The result is never cached, so a revoked key shows at once.
    pub async fn verification(&self, id: ReceiptId) -> Result<Verification, Error> {
        let report = verify(&self.stored_receipt(id).await?);
        let policy = self.signers.as_ref().map(PolicyFile::load).transpose();
        let usable = policy.as_ref().ok().and_then(Option::as_ref);
        let trust = usable.map(|policy| policy.judge(&report, TrustMode::Historical, Timestamp::now()));

        let mut failed_checks: Vec<_> = report.failures.iter().map(|failure| failure.check.to_string()).collect();
        // A sound receipt may have been put in another's row.
        if failed_checks.is_empty() && report.receipt_id != Some(id) {
            failed_checks.push(glassbox_dbom::Check::ReceiptId.to_string());
        }
        let codes = trust.iter().flat_map(|trust| &trust.failure_codes).map(ToString::to_string);
        let trust_failures: Vec<_> = codes.chain(policy.is_err().then(|| "TRUST_POLICY_UNUSABLE".to_owned())).collect();
        let signatures = report.signatures.iter().enumerate().map(|(index, signature)| SignatureView {
            key_id: signature.key_id.clone(),
            sound: signature.sound_key.is_some(),
            trust: trust.as_ref().and_then(|trust| Some(trust.signatures.get(index)?.reason.to_string())),
        });
        Ok(Verification {
            valid: failed_checks.is_empty() && trust_failures.is_empty(),
            trusted: self.signers.as_ref().map(|_| trust.as_ref().is_some_and(TrustReport::is_trusted)),
            threshold: usable.map(glassbox_dbom::TrustPolicy::threshold),
            signatures: signatures.collect(),
            failed_checks,
            trust_failures,
        })
    }

    /// The keys that count.
    pub fn trust(&self) -> Trust {
        Trust { signers: self.signers.as_ref().map(Policy::from), approvers: self.approvers.as_ref().map(Policy::from) }
    }
}

impl From<&PolicyFile> for Policy {
    fn from(file: &PolicyFile) -> Self {
        let key = |signer: &TrustedSigner| Key {
            key_id: signer.key_id.to_string(),
            public_key_sha256: signer.public_key_sha256.to_string(),
            status: signer.status,
            not_before: signer.not_before.instant(),
            not_after: signer.not_after.as_ref().map(Stamp::instant),
        };
        match file.load() {
            Ok(policy) => {
                Self { threshold: policy.threshold(), keys: policy.signers().iter().map(key).collect(), error: None }
            }
            Err(error) => Self { error: Some(error.to_string()), ..Self::default() },
        }
    }
}
