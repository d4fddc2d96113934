//! Sealing: a payload gains its id, Merkle root and signatures.

use serde::{Deserialize, Serialize};

use crate::json::{Canonical, to_value};
use crate::merkle::merkle_root;
use crate::{Digest, DigestObject, Payload, ReceiptId, Signature, Signer};

pub(crate) const SIGNATURE_DOMAIN: &str = "glassbox.dbom.signature.v1";

/// A sealed receipt. Deserialising one trusts its source; anything else goes through [`verify`].
///
/// [`verify`]: crate::verify
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    #[serde(rename = "receipt_id")]
    id: ReceiptId,
    #[serde(flatten)]
    payload: Payload,
    integrity: Integrity,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Integrity {
    canonicalization: Canonicalization,
    payload_digest: DigestObject,
    merkle_root: DigestObject,
    signatures: Vec<Signature>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Canonicalization {
    #[serde(rename = "RFC8785")]
    Rfc8785,
}

impl Receipt {
    /// Seals `payload` with one signature from each signer, in order.
    pub fn seal(payload: Payload, signers: &[&Signer]) -> Self {
        let stated = to_value(&payload);
        let digest = Digest::of(Canonical(&stated).to_vec());
        let integrity = Integrity {
            canonicalization: Canonicalization::Rfc8785,
            payload_digest: digest.into(),
            merkle_root: merkle_root(&stated).into(),
            signatures: signers.iter().map(|signer| signer.sign(SIGNATURE_DOMAIN, &digest)).collect(),
        };
        Self { id: ReceiptId(digest), payload, integrity }
    }

    /// The receipt's id.
    pub fn id(&self) -> ReceiptId {
        self.id
    }

    /// What the receipt states.
    pub fn payload(&self) -> &Payload {
        &self.payload
    }

    /// The root of the tree over its evidence, actions, evaluations and output.
    pub fn merkle_root(&self) -> Digest {
        self.integrity.merkle_root.value
    }

    /// Its signatures, in signing order.
    pub fn signatures(&self) -> &[Signature] {
        &self.integrity.signatures
    }

    /// The receipt as it is stored and served.
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("receipts have string keys")
    }
}
