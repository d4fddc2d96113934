//! The last step: from a run to a receipt's payload.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use glassbox_dbom::receipt::{
    self, Action, ActionStatus, Effect, Eligibility, Evidence, EvidenceState, Output, Redaction, RedactionStatus,
    Replay, SpecVersion, Workflow,
};
use glassbox_dbom::{Claims, Digest, Name, Payload, SpanId, Stamp, Unproven, Urn};
use jiff::Timestamp;

use crate::components::{Call, component};
use crate::fact::Read;
use crate::reads::Reads;
use crate::{Catalog, Run};

impl Run {
    /// States the run. An asset that the catalog lacks is kept as claimed, and marked unverified.
    pub fn compile(&self, catalog: &Catalog) -> Payload {
        let (agent, settings, reads) = (&self.agent, &self.settings, Reads::of(self, catalog));
        Payload {
            spec_version: SpecVersion::V0_1_0,
            run: receipt::Run {
                run_id: self.id.clone(),
                status: agent.status,
                started_at: stamp(agent.during.start),
                ended_at: Some(stamp(agent.during.end)),
                trace_id: Some(self.trace_id),
                parent_run_id: text(agent.parent_run_id.as_ref()),
                environment: settings.environment,
            },
            agent: component(&agent.id, &self.pins()),
            workflow: Workflow { id: agent.workflow.clone(), version: text(agent.workflow_version.as_ref()) },
            models: self.models().iter().map(|(id, pins)| component(id, pins)).collect(),
            skills: Vec::new(),
            tools: self.tools(),
            evidence: self.evidence(&reads),
            queries: Vec::new(),
            actions: self.actions(&reads),
            approvals: Vec::new(),
            evaluations: Vec::new(),
            output: Output::withheld(
                settings.output_kind.clone(),
                settings.output_mime_type.clone(),
                agent.output_digest.unwrap_or(Digest::UNKNOWN),
            ),
            replay: self.replay(&reads),
            extensions: self.claims(&reads, catalog).to_extensions(),
        }
    }

    fn actions(&self, reads: &Reads) -> Vec<Action> {
        let mut calls: Vec<_> = self.calls().filter(|call| call.step.own).collect();
        // The profile orders calls by their end. A framework's are in the order in which they were made.
        calls.sort_by_key(|Call { step, tool, .. }| {
            let time = if tool.is_pinned() { microseconds(tool.during.end) } else { microseconds(tool.during.start) };
            (tool.sequence, time, step.fact.span)
        });
        let action = |call @ Call { step, tool, .. }: &Call| Action {
            action_id: Name::new(format!("gbx:action:{}", step.fact.span)),
            tool_id: tool.id.clone(),
            effect: call.effect(reads),
            status: tool.status,
            idempotency_key: text(tool.idempotency_key.as_ref()),
            input_digest: tool.input_digest.unwrap_or(Digest::UNKNOWN).into(),
            output_digest: tool.output_digest.map(Into::into),
            approval_id: text(tool.approval_id.as_ref()),
        };
        calls.iter().map(action).collect()
    }

    fn evidence(&self, reads: &Reads) -> Vec<Evidence> {
        let mut taken: HashSet<SpanId> = self.spans.iter().copied().collect();
        in_order(reads).map(|(span, read)| self.evidence_item(*span, read, &mut taken)).collect()
    }

    fn evidence_item(&self, span: SpanId, read: &Read, taken: &mut HashSet<SpanId>) -> Evidence {
        let observed_at = stamp(read.time);
        // An evidence id has the form of a span id, and the format keeps the two apart.
        let candidate = |nonce: u64| {
            let parts = format!("{}\0{span}\0{}\0{observed_at}\0{nonce}", self.trace_id, read.index);
            let digest = Digest::of_parts("glassbox.otlp.evidence-event.v1", &[parts.as_bytes()]);
            SpanId(std::array::from_fn(|index| digest.0[index]))
        };
        let mut candidates = read.id.into_iter().chain((0..=u64::MAX).map(candidate));
        let id = candidates.find(|id| taken.insert(*id)).expect("some id is free");
        Evidence {
            evidence_id: Name::new(format!("gbx:evidence:{id}")),
            entity_type: read.entity_type.clone(),
            datahub_urn: text(read.asset.as_ref()),
            schema_field_urn: text(read.field.as_ref()),
            state: read.state,
            role: read.role,
            source_span_id: Some(read.source_span.or(read.id).unwrap_or(span)),
            representation_digest: read.digest.map(Into::into),
            observed_at: Some(observed_at),
            redaction: Redaction {
                status: if read.digest.is_some() { RedactionStatus::DigestOnly } else { RedactionStatus::NotCaptured },
                policy_id: Name::new("glassbox.default-deny-v1"),
                reason: None,
            },
            provenance: read.provenance.clone(),
        }
    }

    pub(crate) fn claims(&self, reads: &Reads, catalog: &Catalog) -> Claims {
        // A read that is lost or hidden could be of any field of any dataset.
        let all_seen = !self.lost_spans() && reads.hidden.is_empty();
        let mut complete = BTreeMap::<Urn, bool>::new();
        for (_, read) in &reads.items {
            for asset in read.assets() {
                *complete.entry(asset).or_insert(all_seen) &= read.complete;
            }
        }
        let named = complete.keys().cloned().chain(self.component_urns());
        let unverified_urns: BTreeSet<_> = named.filter(|asset| !catalog.holds(asset)).collect();
        let unresolved = |read: &Read| read.state == EvidenceState::Unknown || read.assets().next().is_none();
        let agent = &self.agent;
        let replayable = agent.input_digest.is_some() && self.replay(reads).eligibility == Eligibility::Eligible;

        let gaps = [
            (Unproven::NoRecordedDependencies, reads.items.is_empty()),
            (Unproven::UnresolvedDependency, reads.items.iter().any(|(_, read)| unresolved(read))),
            (Unproven::UnverifiedUrn, !unverified_urns.is_empty()),
            (
                Unproven::FieldLineageIncomplete,
                complete.iter().any(|(urn, all)| urn.entity_type() == "dataset" && !all),
            ),
            (Unproven::DigestMissing, agent.output_digest.is_none()),
            (Unproven::DigestMissing, self.calls().any(|call| call.tool.input_digest.is_none())),
            (Unproven::PinsMissing, !self.pins().are_whole()),
            (Unproven::PinsMissing, !self.calls().all(|call| call.is_fully_pinned())),
            (Unproven::PinsMissing, self.models().iter().any(|(_, pins)| pins.version.is_none())),
        ];
        Claims {
            dialect: Some(agent.dialect.clone()),
            unproven: gaps.into_iter().filter_map(|(gap, open)| open.then_some(gap)).chain(self.gaps.clone()).collect(),
            input_digest: agent.input_digest,
            keyed_digests: agent.keyed_digests,
            complete_field_lineage: complete.into_iter().filter_map(|(asset, all)| all.then_some(asset)).collect(),
            unverified_urns,
            written_urns: reads.written.clone(),
            child_runs: self.children.clone(),
            calls: if replayable { self.answers(in_order(reads).map(|(span, _)| *span)) } else { Vec::new() },
            lifetime_seconds: self.config().lifetime.map(|lifetime| lifetime.0),
            ..Claims::default()
        }
    }

    fn replay(&self, reads: &Reads) -> Replay {
        let any = |effect| self.calls().any(|call| call.effect(reads) == effect);
        let (eligibility, reason) = if self.calls().any(|call| call.tool.status == ActionStatus::Attempted) {
            (Eligibility::Unreplayable, "An action never finished, so its outcome is unknown.")
        } else if self.calls().any(|call| call.tool.status != ActionStatus::Succeeded) {
            (Eligibility::Unreplayable, "An action failed or was blocked.")
        } else if any(Effect::Irreversible) {
            (Eligibility::Unreplayable, "An action is irreversible.")
        } else if any(Effect::UnknownEffect) {
            (Eligibility::NotEvaluated, "The effect of an action is unknown.")
        } else if reads.writers.contains(&None) {
            (Eligibility::NotEvaluated, "The run wrote to a database outside any tool call.")
        } else if self.lost_spans() {
            (Eligibility::NotEvaluated, "Some of the run's spans are missing.")
        } else if !self.agent.is_pinned() {
            (Eligibility::NotEvaluated, "A replay needs the digests that only a GlassBox runtime records.")
        } else if any(Effect::Reversible) {
            (Eligibility::RequiresApproval, "An action changed something, reversibly.")
        } else {
            (Eligibility::Eligible, "No recorded action changed anything. A replay also needs pins and a whole run.")
        };
        Replay { eligibility, reason: Name::new(reason), prior_receipt_digest: None }
    }
}

pub(crate) fn text<T: ToString>(value: Option<&T>) -> Option<String> {
    value.map(T::to_string)
}

/// Reads, as a receipt lists them.
fn in_order(reads: &Reads) -> impl Iterator<Item = &(SpanId, Read)> {
    let mut reads: Vec<_> = reads.items.iter().collect();
    reads.sort_by_key(|(span, read)| (microseconds(read.time), *span, read.index));
    reads.into_iter()
}

/// The format orders by the microsecond.
fn microseconds(nanoseconds: u64) -> u64 {
    nanoseconds / 1000
}

fn stamp(nanoseconds: u64) -> Stamp {
    Timestamp::from_nanosecond(nanoseconds.into()).expect("64 bits of nanoseconds are in range").into()
}
