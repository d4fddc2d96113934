//! What a replay leaves behind: a new receipt, and the record that it replaces the old one.

use glassbox_dbom::receipt::{
    CaptureMethod, Eligibility, EvidenceState, Output, Provenance, RedactionStatus, Replay, Run, RunStatus,
};
use glassbox_dbom::{Claims, Digest, Name, Payload, Receipt, ReceiptId, SpanId, Stamp, content_id};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{ApprovalId, Authorized, Bundle, BundleId, Image, Limits, PlanId};

content_id!(
    /// A supersession's id: the digest of its content.
    SupersessionId,
    "gbx:replay-supersession"
);

/// The confinement of a replay, as the host set it and saw it. The image has no say in this.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Isolation {
    /// `KUBERNETES_POD` or `DOCKER_CONTAINER`.
    pub runtime: &'static str,
    /// The image that the host admitted.
    pub image: Image,
    /// What the host calls it, which need not be the pinned digest.
    pub observed_image_id: String,
    /// The processor, as the launcher reported it.
    pub architecture: String,
    /// The user, likewise.
    pub uid: u32,
    /// The ceilings.
    pub limits: Limits,
}

/// One run of an agent on a bundle.
#[derive(Debug, Clone, Copy)]
pub struct Execution<'a> {
    /// How it was confined.
    pub isolation: &'a Isolation,
    /// When it began.
    pub started_at: Timestamp,
    /// When it ended.
    pub ended_at: Timestamp,
    /// The digest of the new output.
    pub output: Digest,
}

/// The fact that one receipt replaces another. Neither is edited.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Supersession {
    /// The decision that was held.
    pub source: ReceiptId,
    /// The decision that replaces it.
    pub successor: ReceiptId,
    /// What was replayed.
    pub bundle: BundleId,
    /// The plan that it was part of.
    pub plan: PlanId,
    /// The consent that it ran under.
    pub approval: ApprovalId,
    /// Whether the new output differs from the old.
    pub output_changed: bool,
    /// When the replay ended.
    pub created_at: Timestamp,
}

impl Execution<'_> {
    /// The successor of `source`. It lists no actions, since a replay calls no tool.
    pub fn successor(&self, source: &Receipt, bundle: &Bundle, plan: PlanId, authorized: &Authorized) -> Payload {
        let (old, bundle_id) = (source.payload(), bundle.id());
        let mut claims = Claims::of(old);
        claims.child_runs.clear();
        claims.corrected_for.insert(authorized.plan().campaign.0);
        let mut extensions = claims.to_extensions();
        let record = json!({
            "bundle": bundle_id,
            "plan": plan,
            "approval": authorized.id(),
            "approvers": authorized.approvers(),
            "isolation": self.isolation,
        });
        extensions.insert("glassbox.replay".to_owned(), record);

        let mut new = Payload {
            run: Run {
                run_id: Name::new(format!("replay-{:.32}", bundle_id.0)),
                status: RunStatus::Succeeded,
                started_at: self.started_at.into(),
                ended_at: Some(self.ended_at.into()),
                trace_id: None,
                parent_run_id: Some(old.run.run_id.to_string()),
                environment: old.run.environment,
            },
            actions: Vec::new(),
            approvals: Vec::new(),
            evaluations: Vec::new(),
            output: Output::withheld(old.output.kind.clone(), old.output.mime_type.clone(), self.output),
            replay: Replay {
                eligibility: Eligibility::Eligible,
                reason: Name::new("It was replayed without a network, under an approved plan."),
                prior_receipt_digest: Some(source.id().0.into()),
            },
            extensions,
            ..old.clone()
        };
        correct_evidence(&mut new, bundle, &authorized.plan().planned_at.into());
        new
    }
}

/// Corrected evidence is dated at planning. The rest keeps its time, so older changes still hit it.
fn correct_evidence(payload: &mut Payload, bundle: &Bundle, planned_at: &Stamp) {
    // The format wants a span for what was observed, and here the bundle stands in its place.
    let origin = bundle.id().0;
    let span = SpanId(std::array::from_fn(|index| origin.0[index]));
    for evidence in &mut payload.evidence {
        let Some(substitution) = bundle.substitutions.get(&evidence.evidence_id) else { continue };
        evidence.state = EvidenceState::Observed;
        evidence.source_span_id = Some(span);
        evidence.representation_digest = Some(substitution.corrected.into());
        evidence.observed_at = Some(planned_at.clone());
        evidence.redaction.status = RedactionStatus::DigestOnly;
        evidence.provenance = Provenance { capture_method: CaptureMethod::SdkEvent, rule_id: None, confidence: None };
    }
}

impl Supersession {
    /// The record that `successor`, made from `bundle`, replaces `source`.
    pub fn new(source: &Receipt, successor: &Receipt, bundle: BundleId, plan: PlanId, approval: ApprovalId) -> Self {
        let run = &successor.payload().run;
        Self {
            source: source.id(),
            successor: successor.id(),
            bundle,
            plan,
            approval,
            output_changed: source.payload().output.digest != successor.payload().output.digest,
            created_at: run.time(),
        }
    }

    /// The supersession's id.
    pub fn id(&self) -> SupersessionId {
        SupersessionId(Digest::of_record("glassbox.replay.supersession.v2", self))
    }
}
