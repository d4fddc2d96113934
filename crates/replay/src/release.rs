//! Letting held decisions stand. A release is signed like an approval, by the same approvers.

use glassbox_dbom::{Digest, Name, Signature, Signer, TrustPolicy};
use glassbox_materiality::CampaignId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Installation;
use crate::approval::{countersign, judge};

const SIGNATURE_DOMAIN: &str = "glassbox.release.signature.v1";

/// What approvers sign: the hold as they saw it. Findings made later are not covered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// Where the hold is.
    pub installation: Installation,
    /// Its campaign.
    pub campaign: CampaignId,
    /// Its agent, or none for all that the campaign holds.
    pub agent: Option<Name>,
    /// The time of its newest finding.
    pub as_of: Timestamp,
    /// How many decisions it held.
    pub decisions: u64,
    /// Why they may stand.
    pub reason: String,
}

/// Terms and their signatures.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    /// What is signed.
    pub terms: Terms,
    /// Who signed.
    pub signatures: Vec<Signature>,
}

/// Why a release lifts nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ReleaseDenial {
    #[error("the release is not signed; sign it with `glassbox release`")]
    Unsigned,
    #[error("the release is altered, is for another hold, or lacks enough signatures from trusted approvers: {0}")]
    Untrusted(String),
    #[error("the release was signed for another installation")]
    WrongInstallation,
    #[error("the release would cover {0} decisions, which is more than was signed for; sign it again")]
    CoversMore(usize),
}

/// Proof that a release was checked. No hold is lifted without one.
#[derive(Debug, Clone)]
pub struct Waiver<'a> {
    release: &'a Release,
    approvers: Vec<String>,
}

impl Terms {
    /// The id of every release with these terms.
    pub fn id(&self) -> Digest {
        Digest::of_record("glassbox.release.v1", self)
    }
}

impl Release {
    /// Adds a signature, in place of any earlier one by the same key.
    pub fn sign(&mut self, approver: &Signer) {
        countersign(&mut self.signatures, approver, SIGNATURE_DOMAIN, &self.terms.id());
    }

    /// Decides whether this counts `here` and `now`.
    pub fn authorize(
        &self,
        here: &Installation,
        approvers: &TrustPolicy,
        now: Timestamp,
    ) -> Result<Waiver<'_>, ReleaseDenial> {
        if self.signatures.is_empty() {
            return Err(ReleaseDenial::Unsigned);
        }
        let approvers = judge(&self.signatures, SIGNATURE_DOMAIN, &self.terms.id(), approvers, now)
            .map_err(ReleaseDenial::Untrusted)?;
        if self.terms.installation != *here {
            return Err(ReleaseDenial::WrongInstallation);
        }
        Ok(Waiver { release: self, approvers })
    }
}

impl Waiver<'_> {
    /// The release.
    pub fn release(&self) -> &Release {
        self.release
    }

    /// The trusted keys that signed.
    pub fn approvers(&self) -> &[String] {
        &self.approvers
    }
}
