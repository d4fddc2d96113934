//! Consent to a plan.
//!
//! Under GitOps a robot applies the approval, so who applied it proves nothing. It counts only by
//! its signatures, and is identified by what they sign.

use glassbox_dbom::{CheckedSignature, Digest, Name, Signature, Signer, TrustMode, TrustPolicy, content_id};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Image, Installation, Plan, PlanId, QuarantineName, Repository};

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
    /// How many decisions the plan recovers.
    pub decisions: usize,
    /// How many of them by adopting a fresh run.
    pub adopted: usize,
    /// The image that replays the others, if there are any.
    pub image: Option<Image>,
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
    #[error("{0} is not among the repositories that replay images may come from")]
    ImageNotAllowed(String),
    #[error("this installation holds no such plan; make it with `glassbox replay plan`")]
    UnknownPlan,
    #[error("the approval's image, quarantine or number of decisions is not its plan's")]
    PlanMismatch,
    #[error("the database was restored or moved after the plan was made, so the approval may be spent; plan again")]
    Restored,
}

/// An installation, and what it accepts.
#[derive(Debug, Clone, Copy)]
pub struct Jurisdiction<'a> {
    /// The installation.
    pub installation: &'a Installation,
    /// Whose signatures count, and how many are needed.
    pub approvers: &'a TrustPolicy,
    /// Where images may come from.
    pub repositories: &'a [Repository],
}

/// Proof that an approval was checked. Nothing is executed without one.
#[derive(Debug, Clone)]
pub struct Authorized {
    id: ApprovalId,
    plan_id: PlanId,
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
            decisions: plan.decisions(),
            adopted: plan.adoptions.len(),
            image: plan.program.as_ref().map(|program| program.image.clone()),
            reason,
            expires_at,
        }
    }

    /// The id of every approval that makes this statement.
    pub fn id(&self) -> ApprovalId {
        ApprovalId(Digest::of_record("glassbox.replay.approval.v2", self))
    }

    /// Succeeds unless its image would be pulled from outside `allowed`.
    pub fn check_image(&self, allowed: &[Repository]) -> Result<(), Denial> {
        let outside = self.image.as_ref().filter(|image| !image.is_from(allowed)).and_then(Image::repository);
        outside.map_or(Ok(()), |repository| Err(Denial::ImageNotAllowed(repository.to_owned())))
    }

    /// Whether this is a statement about `plan`, true in every part.
    pub fn describes(&self, plan: &Plan) -> bool {
        *self == Self::new(plan, self.reason.clone(), self.expires_at)
    }
}

impl Approval {
    /// Adds a signature, in place of any earlier one by the same key.
    pub fn sign(&mut self, approver: &Signer) {
        countersign(&mut self.signatures, approver, SIGNATURE_DOMAIN, &self.statement.id().0);
    }

    /// The trusted keys that signed, if they are enough and their consent still lasts.
    pub fn approvers(&self, policy: &TrustPolicy, now: Timestamp) -> Result<Vec<String>, Denial> {
        if self.signatures.is_empty() {
            return Err(Denial::Unsigned);
        }
        let id = self.statement.id();
        let approvers = judge(&self.signatures, SIGNATURE_DOMAIN, &id.0, policy, now).map_err(Denial::Untrusted)?;
        if now < self.statement.expires_at { Ok(approvers) } else { Err(Denial::Expired(self.statement.expires_at)) }
    }

    /// Decides whether `plan`, the stored plan that the approval names, may run `here` and `now`.
    pub fn authorize(&self, plan: Option<Plan>, here: Jurisdiction, now: Timestamp) -> Result<Authorized, Denial> {
        let (statement, approvers) = (&self.statement, self.approvers(here.approvers, now)?);
        if statement.installation != *here.installation {
            return Err(Denial::WrongInstallation);
        }
        statement.check_image(here.repositories)?;
        let plan = plan.ok_or(Denial::UnknownPlan)?;
        if !statement.describes(&plan) {
            return Err(Denial::PlanMismatch);
        }
        Ok(Authorized { id: statement.id(), plan_id: statement.plan, plan, approvers })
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

    /// Its id.
    pub fn plan_id(&self) -> PlanId {
        self.plan_id
    }

    /// The trusted keys that signed.
    pub fn approvers(&self) -> &[String] {
        &self.approvers
    }
}

pub(crate) fn countersign(signatures: &mut Vec<Signature>, approver: &Signer, domain: &str, digest: &Digest) {
    signatures.retain(|signature| signature.public_key != approver.public_key());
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
    // Trust is by key, so an approver need not know what the policy calls theirs.
    let as_listed = |signature: &Signature| {
        let listed = policy.id_of(&signature.public_key).map(|id| Name::new(id.as_str()));
        Signature::new(listed.unwrap_or_else(|| signature.key_id.clone()), signature.public_key, signature.value)
    };
    let signatures: Vec<_> = signatures.iter().map(as_listed).collect();
    let checked = CheckedSignature::all(&signatures, domain, digest);
    let trust = policy.judge_signatures(&checked, TrustMode::Admission, Some(now));
    if trust.is_trusted() { Ok(trust.trusted_signers().map(str::to_owned).collect()) } else { Err(trust.failures()) }
}
