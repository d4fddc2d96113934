//! What a replay leaves behind: a new receipt, and the record that it replaces the old one.

use std::collections::{BTreeSet, HashMap};

use glassbox_dbom::receipt::{
    CaptureMethod, Eligibility, Evidence, EvidenceState, Output, Provenance, RedactionStatus, Replay, Run, RunStatus,
};
use glassbox_dbom::{Call, Claims, Digest, Name, Payload, Receipt, ReceiptId, SpanId, Stamp, content_id};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::script::{self, Source};
use crate::{ApprovalId, Authorized, Bundle, BundleId, Diff, Image, Limits, PlanId};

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
    /// The bundle that was replayed, or the adoption.
    pub bundle: BundleId,
    /// Whether the successor is a production run, and not a replay.
    pub adopted: bool,
    /// The plan that it was part of.
    pub plan: PlanId,
    /// The consent that it ran under.
    pub approval: ApprovalId,
    /// Whether the new output differs from the old, in a way that the plan's policy does not excuse.
    pub output_changed: bool,
    /// How they differ, unless only their digests could be compared.
    pub diff: Option<Diff>,
    /// When the successor took its place.
    pub created_at: Timestamp,
}

impl Execution<'_> {
    /// The successor of `source`. It lists no actions, since a replay calls no tool.
    pub fn successor(&self, source: &Receipt, bundle: &Bundle, authorized: &Authorized) -> Payload {
        let (old, bundle_id) = (source.payload(), bundle.id());
        let (evidence, calls) = corrected(old, bundle, &authorized.plan().planned_at.into());
        let mut claims = Claims { calls, child_runs: BTreeSet::new(), ..Claims::of(old) };
        claims.corrected_for.insert(authorized.plan().campaign.0);
        let mut extensions = claims.to_extensions();
        let record = json!({
            "bundle": bundle_id,
            "plan": authorized.plan_id(),
            "approval": authorized.id(),
            "approvers": authorized.approvers(),
            "isolation": self.isolation,
        });
        extensions.insert("glassbox.replay".to_owned(), record);

        Payload {
            run: Run {
                run_id: Name::new(format!("replay-{:.32}", bundle_id.0)),
                status: RunStatus::Succeeded,
                started_at: self.started_at.into(),
                ended_at: Some(self.ended_at.into()),
                trace_id: None,
                parent_run_id: Some(old.run.run_id.to_string()),
                environment: old.run.environment,
            },
            evidence,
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
        }
    }
}

/// The evidence and the calls of `source`, as corrected. What was wrong is dated at planning. The rest
/// keeps its time, so older changes still hit it.
fn corrected(source: &Payload, bundle: &Bundle, planned_at: &Stamp) -> (Vec<Evidence>, Vec<Call>) {
    let claims = Claims::of(source);
    let (mut renewed, mut calls) = (HashMap::new(), Vec::new());
    for line in script::lines(source, &claims) {
        let corrected = bundle.substitutions.get(&line.label).map(|substitution| substitution.corrected);
        match line.source {
            Source::Read { evidence, .. } => renewed.extend(corrected.map(|it| (&evidence.evidence_id, Some(it)))),
            Source::Call { call, evidence } => {
                calls.push(Call { result: corrected.or(call.result), ..call.clone() });
                // The corrected result stands for what the tool would have read, which nobody saw.
                let ids = evidence.into_iter().map(|evidence| &evidence.evidence_id);
                renewed.extend(ids.filter(|id| bundle.matched.contains(*id)).map(|id| (id, None)));
            }
        }
    }

    // The format wants a span for what was observed, and here the bundle stands in its place.
    let origin = bundle.id().0;
    let span = SpanId(std::array::from_fn(|index| origin.0[index]));
    let mut evidence = source.evidence.clone();
    for item in &mut evidence {
        let Some(digest) = renewed.get(&item.evidence_id) else { continue };
        item.state = EvidenceState::Observed;
        item.source_span_id = Some(span);
        item.representation_digest = digest.map(Into::into);
        item.observed_at = Some(planned_at.clone());
        item.redaction.status = digest.map_or(RedactionStatus::NotCaptured, |_| RedactionStatus::DigestOnly);
        item.provenance = Provenance { capture_method: CaptureMethod::SdkEvent, rule_id: None, confidence: None };
    }
    (evidence, calls)
}

impl Supersession {
    /// The record that `successor`, a replay of `bundle`, replaces `source`.
    pub fn new(source: &Receipt, successor: &Receipt, bundle: BundleId, by: &Authorized, diff: Option<Diff>) -> Self {
        let digests_differ = source.payload().output.digest != successor.payload().output.digest;
        Self {
            source: source.id(),
            successor: successor.id(),
            bundle,
            adopted: false,
            plan: by.plan_id(),
            approval: by.id(),
            output_changed: diff.as_ref().map_or(digests_differ, |diff| !diff.is_equivalent()),
            diff,
            created_at: successor.payload().run.time(),
        }
    }

    /// The supersession's id.
    pub fn id(&self) -> SupersessionId {
        SupersessionId(Digest::of_record("glassbox.replay.supersession.v2", self))
    }
}
