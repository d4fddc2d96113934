//! Consent to a plan.
//!
//! Under GitOps a robot applies the approval, so who applied it proves nothing. It counts only by
//! its signatures, and is identified by what they sign.

use glassbox_dbom::{CheckedSignature, Digest, Signature, Signer, TrustMode, TrustPolicy, content_id};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Image, Installation, Plan, PlanId, QuarantineName};

const SIGNATURE_DOMAIN: &str = "glassbox.replay.approval.signature.v2";

content_id!(
    /// An approval's id: the digest of its statement.
    ApprovalId,
    "gbx:replay-approval"
);

/// What approvers sign. It repeats the parts of the plan that a reviewer wants to see.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    /// Where the plan may run.
    pub installation: Installation,
    /// The plan.
    pub plan: PlanId,
    /// The plan's quarantine.
    pub quarantine: QuarantineName,
    /// How many decisions the plan replays.
    pub decisions: usize,
    /// The plan's image.
    pub image: Image,
    /// Why, in the approver's words.
    pub reason: String,
    /// The first instant at which nothing more may start.
    pub expires_at: Timestamp,
}

/// A statement and its signatures.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    /// What is signed.
    pub statement: Statement,
    /// Who signed.
    pub signatures: Vec<Signature>,
}

/// Why an approval does not count.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Denial {
    #[error("the approval is not signed; sign it with `glassbox replay approve`")]
    Unsigned,
    #[error("the approval is altered, or lacks enough signatures from trusted approvers: {0}")]
    Untrusted(String),
    #[error("the approval expired at {0}")]
    Expired(Timestamp),
    #[error("the approval was signed for another installation")]
    WrongInstallation,
    #[error("this installation holds no such plan; make it with `glassbox replay plan`")]
    UnknownPlan,
    #[error("the approval's image, quarantine or number of decisions is not its plan's")]
    PlanMismatch,
}

/// Proof that an approval was checked. Nothing is executed without one.
#[derive(Debug, Clone)]
pub struct Authorized {
    id: ApprovalId,
    plan: Plan,
    approvers: Vec<String>,
}

impl Statement {
    /// Consent to `plan` until `expires_at`.
    pub fn new(plan: &Plan, reason: String, expires_at: Timestamp) -> Self {
        Self {
            installation: plan.installation.clone(),
            plan: plan.id(),
            quarantine: plan.quarantine(),
            decisions: plan.bundles.len(),
            image: plan.image.clone(),
            reason,
            expires_at,
        }
    }

    /// The id of every approval that makes this statement.
    pub fn id(&self) -> ApprovalId {
        ApprovalId(Digest::of_record("glassbox.replay.approval.v2", self))
    }

    /// Whether this is a statement about `plan`, true in every part.
    pub fn describes(&self, plan: &Plan) -> bool {
        *self == Self::new(plan, self.reason.clone(), self.expires_at)
    }
}

impl Approval {
    /// Adds a signature, in place of any earlier one under the same key id.
    pub fn sign(&mut self, approver: &Signer) {
        countersign(&mut self.signatures, approver, SIGNATURE_DOMAIN, &self.statement.id().0);
    }

    /// Decides whether `plan`, the stored plan that the approval names, may run `here` and `now`.
    pub fn authorize(
        &self,
        plan: Option<Plan>,
        here: &Installation,
        approvers: &TrustPolicy,
        now: Timestamp,
    ) -> Result<Authorized, Denial> {
        let (statement, id) = (&self.statement, self.statement.id());
        if self.signatures.is_empty() {
            return Err(Denial::Unsigned);
        }
        let approvers = judge(&self.signatures, SIGNATURE_DOMAIN, &id.0, approvers, now).map_err(Denial::Untrusted)?;
        if statement.installation != *here {
            return Err(Denial::WrongInstallation);
        }
        if now >= statement.expires_at {
            return Err(Denial::Expired(statement.expires_at));
        }
        let plan = plan.ok_or(Denial::UnknownPlan)?;
        if !statement.describes(&plan) {
            return Err(Denial::PlanMismatch);
        }
        Ok(Authorized { id, plan, approvers })
    }
}

impl Authorized {
    /// The approval.
    pub fn id(&self) -> ApprovalId {
        self.id
    }

    /// What may run.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The trusted keys that signed.
    pub fn approvers(&self) -> &[String] {
        &self.approvers
    }
}

pub(crate) fn countersign(signatures: &mut Vec<Signature>, approver: &Signer, domain: &str, digest: &Digest) {
    signatures.retain(|signature| signature.key_id.as_str() != approver.key_id().as_str());
    signatures.push(approver.sign(domain, digest));
}

/// The trusted keys that signed, or else why they are too few.
pub(crate) fn judge(
    signatures: &[Signature],
    domain: &str,
    digest: &Digest,
    policy: &TrustPolicy,
    now: Timestamp,
) -> Result<Vec<String>, String> {
    let trust =
        policy.judge_signatures(&CheckedSignature::all(signatures, domain, digest), TrustMode::Admission, Some(now));
    if trust.is_trusted() { Ok(trust.trusted_signers().map(str::to_owned).collect()) } else { Err(trust.failures()) }
}
