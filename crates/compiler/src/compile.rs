//! The last step: from a run to a receipt's payload.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use glassbox_dbom::receipt::{
    self, Action, ActionStatus, Component, Effect, Eligibility, Evidence, EvidenceState, Output, Redaction,
    RedactionStatus, Replay, SpecVersion, Workflow,
};
use glassbox_dbom::{Claims, Digest, Name, Payload, SpanId, Stamp, Unproven, Urn};
use jiff::Timestamp;

use crate::fact::{Fact, Read, Role, Tool};
use crate::{Run, profile};

impl Run {
    /// States the run. An asset that is not `in_catalog` is kept as claimed, and marked unverified.
    pub fn compile(&self, in_catalog: impl Fn(&Urn) -> bool) -> Payload {
        let (agent, settings) = (&self.agent, &self.settings);
        let mut calls: Vec<_> = calls(&self.own).collect();
        calls.sort_by_key(|(span, tool)| (microseconds(tool.during.end), *span));
        let claims = self.claims(in_catalog);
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
            agent: Component {
                id: agent.id.clone(),
                version: text(agent.version.as_ref()),
                datahub_urn: None,
                source_digest: agent.source_digest.map(Into::into),
            },
            workflow: Workflow { id: agent.workflow.clone(), version: text(agent.workflow_version.as_ref()) },
            models: Vec::new(),
            skills: Vec::new(),
            tools: tools(&calls),
            evidence: self.evidence(),
            queries: Vec::new(),
            actions: calls.iter().map(|&(span, tool)| action(span, tool)).collect(),
            approvals: Vec::new(),
            evaluations: Vec::new(),
            output: Output::withheld(
                settings.output_kind.clone(),
                settings.output_mime_type.clone(),
                agent.output_digest.unwrap_or(Digest::UNKNOWN),
            ),
            replay: self.replay(),
            extensions: claims.to_extensions(),
        }
    }

    fn reads(&self) -> impl Iterator<Item = (SpanId, &Read)> {
        self.own.iter().chain(&self.inherited).flat_map(|fact| fact.reads.iter().map(|read| (fact.span, read)))
    }

    fn all_calls(&self) -> impl Iterator<Item = &Tool> {
        calls(&self.own).chain(calls(&self.inherited)).map(|(_, tool)| tool)
    }

    fn evidence(&self) -> Vec<Evidence> {
        let mut reads: Vec<_> = self.reads().collect();
        reads.sort_by_key(|(span, read)| (microseconds(read.time), *span, read.index));
        let mut taken: HashSet<SpanId> = self.own.iter().map(|fact| fact.span).collect();
        reads.into_iter().map(|(span, read)| self.evidence_item(span, read, &mut taken)).collect()
    }

    fn evidence_item(&self, span: SpanId, read: &Read, taken: &mut HashSet<SpanId>) -> Evidence {
        let observed_at = stamp(read.time);
        // An evidence id has the form of a span id, and the format keeps the two apart.
        let candidate = |nonce: u64| {
            let parts = format!("{}\0{span}\0{}\0{observed_at}\0{nonce}", self.trace_id, read.index);
            let digest = Digest::of_parts("glassbox.otlp.evidence-event.v1", &[parts.as_bytes()]);
            SpanId(std::array::from_fn(|index| digest.0[index]))
        };
        let id = (0..=u64::MAX).map(candidate).find(|id| taken.insert(*id)).expect("some id is free");
        Evidence {
            evidence_id: Name::new(format!("gbx:evidence:{id}")),
            entity_type: read.entity_type.clone(),
            datahub_urn: text(read.asset.as_ref()),
            schema_field_urn: text(read.field.as_ref()),
            state: read.state,
            role: read.role,
            source_span_id: Some(read.source_span.unwrap_or(span)),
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

    fn claims(&self, in_catalog: impl Fn(&Urn) -> bool) -> Claims {
        // An agent can vouch for its own reads, but not for spans that are known to be lost.
        let lost = self.gaps.iter().any(|gap| *gap != Unproven::RunNotProvenWhole);
        let mut complete = BTreeMap::<Urn, bool>::new();
        for (_, read) in self.reads() {
            for asset in read.assets() {
                *complete.entry(asset).or_insert(!lost) &= read.complete && read.field.is_some();
            }
        }
        let unverified_urns: BTreeSet<_> = complete.keys().filter(|asset| !in_catalog(asset)).cloned().collect();
        let unresolved = |read: &Read| read.state == EvidenceState::Unknown || read.assets().next().is_none();
        let pinned =
            |tool: &Tool| tool.version.is_some() && tool.source_digest.is_some() && tool.schema_digest.is_some();
        let agent = &self.agent;

        let gaps = [
            (Unproven::NoRecordedDependencies, self.reads().next().is_none()),
            (Unproven::UnresolvedDependency, self.reads().any(|(_, read)| unresolved(read))),
            (Unproven::UnverifiedUrn, !unverified_urns.is_empty()),
            (
                Unproven::FieldLineageIncomplete,
                complete.iter().any(|(urn, all)| urn.entity_type() == "dataset" && !all),
            ),
            (Unproven::DigestMissing, agent.output_digest.is_none()),
            (Unproven::DigestMissing, self.all_calls().any(|tool| tool.input_digest.is_none())),
            (Unproven::PinsMissing, agent.version.is_none() || agent.source_digest.is_none()),
            (Unproven::PinsMissing, !self.all_calls().all(pinned)),
        ];
        Claims {
            dialect: Some(Name::new(profile::DIALECT)),
            unproven: gaps.into_iter().filter_map(|(gap, open)| open.then_some(gap)).chain(self.gaps.clone()).collect(),
            input_digest: agent.input_digest,
            complete_field_lineage: complete.into_iter().filter_map(|(asset, all)| all.then_some(asset)).collect(),
            unverified_urns,
            child_runs: self.children.clone(),
            ..Claims::default()
        }
    }

    fn replay(&self) -> Replay {
        let any = |effect| self.all_calls().any(|tool| tool.effect == effect);
        let (eligibility, reason) = if self.all_calls().any(|tool| tool.status != ActionStatus::Succeeded) {
            (Eligibility::Unreplayable, "An action failed or was blocked.")
        } else if any(Effect::Irreversible) {
            (Eligibility::Unreplayable, "An action is irreversible.")
        } else if any(Effect::UnknownEffect) {
            (Eligibility::NotEvaluated, "The effect of an action is unknown.")
        } else if self.gaps.iter().any(|gap| *gap != Unproven::RunNotProvenWhole) {
            (Eligibility::NotEvaluated, "Some of the run's spans are missing.")
        } else if any(Effect::Reversible) {
            (Eligibility::RequiresApproval, "An action changed something, reversibly.")
        } else {
            (Eligibility::Eligible, "No recorded action changed anything. A replay also needs pins and a whole run.")
        };
        Replay { eligibility, reason: Name::new(reason), prior_receipt_digest: None }
    }
}

fn calls(facts: &[Fact]) -> impl Iterator<Item = (SpanId, &Tool)> {
    facts.iter().filter_map(|fact| if let Role::Tool(tool) = &fact.role { Some((fact.span, &**tool)) } else { None })
}

/// Each tool once for each set of pins that it was called with.
fn tools(calls: &[(SpanId, &Tool)]) -> Vec<receipt::Tool> {
    let pins = calls.iter().map(|(_, tool)| (&tool.id, tool.version.as_ref(), tool.source_digest, tool.schema_digest));
    let tool = |(id, version, source, schema): (&Name, _, Option<Digest>, Option<Digest>)| receipt::Tool {
        id: id.clone(),
        version: text::<Name>(version),
        datahub_urn: None,
        source_digest: source.map(Into::into),
        schema_digest: schema.map(Into::into),
    };
    pins.collect::<BTreeSet<_>>().into_iter().map(tool).collect()
}

fn action(span: SpanId, tool: &Tool) -> Action {
    Action {
        action_id: Name::new(format!("gbx:action:{span}")),
        tool_id: tool.id.clone(),
        effect: tool.effect,
        status: tool.status,
        idempotency_key: text(tool.idempotency_key.as_ref()),
        input_digest: tool.input_digest.unwrap_or(Digest::UNKNOWN).into(),
        output_digest: tool.output_digest.map(Into::into),
        approval_id: text(tool.approval_id.as_ref()),
    }
}

fn text<T: ToString>(value: Option<&T>) -> Option<String> {
    value.map(T::to_string)
}

/// The format orders by the microsecond.
fn microseconds(nanoseconds: u64) -> u64 {
    nanoseconds / 1000
}

fn stamp(nanoseconds: u64) -> Stamp {
    Timestamp::from_nanosecond(nanoseconds.into()).expect("64 bits of nanoseconds are in range").into()
}
