//! Decision receipts, in the DBOM 0.1.0 format.
//!
//! A [`Payload`] states what a run read, did and produced, as digests. Sealing it gives a
//! [`Receipt`], whose id is the SHA-256 of the payload's RFC 8785 form. [`verify`] shows that a
//! receipt is intact, and a [`TrustPolicy`] says whether its signers count. Every other signed
//! record in GlassBox uses the same [`Signer`], [`Signature`] and policy, under its own domain.

mod checked;
mod claims;
mod digest;
mod ids;
pub mod json;
mod merkle;
pub mod receipt;
mod seal;
mod signature;
mod stamp;
mod trust;
mod urn;
mod verify;

pub use checked::Invalid;
pub use claims::{Call, Callee, Claims, Unproven};
pub use digest::{Digest, DigestObject, value_digest, value_preimage};
pub use ids::{Name, ReceiptId, SpanId, TraceId};
pub use receipt::Payload;
pub use seal::Receipt;
pub use signature::{KeyId, PublicKey, Signature, SignatureValue, Signer};
pub use stamp::Stamp;
pub use trust::{
    PolicyError, SignerStatus, SignerVerdict, TrustCode, TrustMode, TrustPolicy, TrustReport, TrustedSigner,
};
pub use urn::{FieldPath, Urn};
pub use verify::{Check, CheckedSignature, Failure, Verification, verify};

#[doc(hidden)]
pub use serde;
