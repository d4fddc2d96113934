//! Receipts, built a word at a time.

use glassbox_dbom::receipt::EvidenceState;
use glassbox_dbom::{Call, Callee, Claims, Digest, DigestObject, Name, Payload, Receipt, Signer, Stamp, Urn};
use glassbox_dbom::{TrustPolicy, TrustedSigner, value_digest};
use glassbox_state::Entry;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, from_value, json};

/// The time `minutes` into the day on which the tests take place.
pub fn at(minutes: i64) -> Timestamp {
    Timestamp::constant(1_772_323_200, 0) + SignedDuration::from_mins(minutes)
}

/// A time on that day by the clock, such as `10:00` or `12:59:59.999`.
pub fn clock(time: &str) -> Timestamp {
    format!("{}T{time}Z", at(0).strftime("%F")).parse().expect("a time of day")
}

/// The URN of a table in the shop.
pub fn dataset(name: &str) -> Urn {
    format!("urn:li:dataset:(urn:li:dataPlatform:postgres,shop.{name},PROD)").parse().expect("a URN")
}

/// A key that is a function of its id.
pub fn signer(key_id: &str) -> Signer {
    Signer::from_seed(key_id.parse().expect("a key id"), &Digest::of(key_id).0)
}

/// A policy that needs `threshold` of the keys of `key_ids`, each trusted from the start of the day.
pub fn policy(threshold: usize, key_ids: &[&str]) -> TrustPolicy {
    let signers = key_ids.iter().map(|key_id| TrustedSigner::active(&signer(key_id), at(0).into()));
    TrustPolicy::new("test".parse().expect("a key id"), threshold, signers.collect()).expect("a usable policy")
}

/// A decision by `pricer`, which has read nothing yet.
pub fn decision(run_id: &str) -> Decision {
    let claims = Claims { dialect: Some(Name::new("test")), ..Claims::default() };
    let (time, output) = (Stamp::from(at(0)), DigestObject::from(Digest::of(run_id)));
    let payload = json!({
        "spec_version": "0.1.0",
        "run": {"run_id": run_id, "status": "SUCCEEDED", "started_at": time, "ended_at": time, "environment": "PROD"},
        "agent": {"id": "pricer"},
        "workflow": {"id": "checkout"},
        "models": [], "skills": [], "tools": [], "queries": [], "actions": [], "approvals": [], "evaluations": [],
        "evidence": [],
        "output": {"kind": "price", "mime_type": "application/json", "digest": output, "redacted": true},
        "replay": {"eligibility": "ELIGIBLE", "reason": "It called no tool."},
        "extensions": claims.to_extensions(),
    });
    Decision(from_value(payload).expect("a payload"))
}

/// A receipt in the making.
#[derive(Debug, Clone)]
pub struct Decision(pub Payload);

impl Decision {
    /// Made by another agent.
    #[must_use]
    pub fn by(self, agent: &str) -> Self {
        self.with(|payload| payload.agent.id = Name::new(agent))
    }

    /// It reads `urn` at `time`, and ends no earlier. It vouches for every dataset of which it reads a field.
    #[must_use]
    pub fn reads(mut self, urn: &Urn, time: Timestamp) -> Self {
        let end = Stamp::from(self.0.run.time().max(time));
        (self.0.run.started_at, self.0.run.ended_at) = (end.clone(), Some(end));
        let evidence = json!({
            "evidence_id": format!("e{}", self.0.evidence.len()),
            "entity_type": urn.entity_type(),
            "datahub_urn": urn,
            "state": "OBSERVED",
            "role": "INPUT",
            "source_span_id": "00000000000000a1",
            "observed_at": Stamp::from(time),
            "redaction": {"status": "NOT_CAPTURED", "policy_id": "test"},
            "provenance": {"capture_method": "SDK_EVENT"},
        });
        self.0.evidence.push(from_value(evidence).expect("evidence"));
        self.claiming(|claims| claims.complete_field_lineage.extend(urn.as_field().map(|(dataset, _)| dataset)))
    }

    /// It reads a field of one of the shop's tables at 10:00, and records the value's digest.
    #[must_use]
    pub fn sees(self, table: &str, field: &str, value: impl Into<Value>) -> Self {
        self.reads(&dataset(table).field(field), clock("10:00")).with(|payload| {
            let read = payload.evidence.last_mut().expect("it has just read");
            read.representation_digest = Some(value_digest(&value.into()).into());
        })
    }

    /// It calls a tool that only reads.
    #[must_use]
    pub fn calls(mut self, tool: &str) -> Self {
        let action = json!({
            "action_id": format!("a{}", self.0.actions.len()),
            "tool_id": tool,
            "effect": "READ_ONLY",
            "status": "SUCCEEDED",
            "input_digest": DigestObject::from(Digest::of(tool)),
        });
        self.0.actions.push(from_value(action).expect("an action"));
        self
    }

    /// It was given `result` by a call, inside which it read the evidence at `reads`.
    #[must_use]
    pub fn answered(self, (kind, name): (Callee, &str), arguments: &Value, result: &Value, reads: &[usize]) -> Self {
        let (name, arguments, result) = (Name::new(name), value_digest(arguments), Some(value_digest(result)));
        self.claiming(|claims| claims.calls.push(Call { kind, name, arguments, result, reads: reads.to_vec() }))
    }

    /// It reads a field on its own word alone.
    #[must_use]
    pub fn declares(self, urn: &Urn, time: Timestamp) -> Self {
        self.reads(urn, time).with(|payload| {
            payload.evidence.last_mut().expect("it has just read").state = EvidenceState::Declared;
        })
    }

    /// It calls the sub-agent whose run is `run_id`.
    #[must_use]
    pub fn delegates_to(self, run_id: &str) -> Self {
        self.claiming(|claims| claims.child_runs.extend([Name::new(run_id)]))
    }

    /// It matters for `minutes` after it ends.
    #[must_use]
    pub fn lives(self, minutes: u32) -> Self {
        self.claiming(|claims| claims.lifetime_seconds = Some(minutes * 60))
    }

    /// With other claims.
    #[must_use]
    pub fn claiming(self, edit: impl FnOnce(&mut Claims)) -> Self {
        let mut claims = Claims::of(&self.0);
        edit(&mut claims);
        self.with(|payload| payload.extensions = claims.to_extensions())
    }

    /// With any other change.
    #[must_use]
    pub fn with(mut self, edit: impl FnOnce(&mut Payload)) -> Self {
        edit(&mut self.0);
        self
    }

    /// The receipt, signed by the key `receipts`.
    pub fn receipt(&self) -> Receipt {
        Receipt::seal(self.0.clone(), &[&signer("receipts")])
    }

    /// The receipt, ready to be registered.
    pub fn entry(&self) -> Entry {
        Entry::whole(self.receipt())
    }
}
