//! Receipts, built a word at a time.

use glassbox_dbom::{Claims, Digest, DigestObject, Name, Receipt, Signer, Stamp, Urn};
use glassbox_state::Entry;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

/// The time `minutes` into the day on which the tests take place.
pub fn at(minutes: i64) -> Timestamp {
    Timestamp::constant(1_772_323_200, 0) + SignedDuration::from_mins(minutes)
}

/// The URN of a table in the shop.
pub fn dataset(name: &str) -> Urn {
    format!("urn:li:dataset:(urn:li:dataPlatform:postgres,shop.{name},PROD)").parse().expect("a URN")
}

/// A key that is a function of its id.
pub fn signer(key_id: &str) -> Signer {
    Signer::from_seed(key_id.parse().expect("a key id"), &Digest::of(key_id).0)
}

/// A decision by `pricer`, which has read nothing yet.
pub fn decision(run_id: &str) -> Decision {
    let claims = Claims { dialect: Some(Name::new("test")), ..Claims::default() };
    Decision { run_id: run_id.to_owned(), agent: "pricer".to_owned(), ended_at: at(0), evidence: Vec::new(), claims }
}

/// A receipt in the making.
#[derive(Debug, Clone)]
pub struct Decision {
    run_id: String,
    agent: String,
    ended_at: Timestamp,
    evidence: Vec<Value>,
    claims: Claims,
}

impl Decision {
    /// Made by another agent.
    #[must_use]
    pub fn by(self, agent: &str) -> Self {
        Self { agent: agent.to_owned(), ..self }
    }

    /// It reads `urn` at `time`, and ends no earlier. It vouches for every dataset of which it reads a field.
    #[must_use]
    pub fn reads(mut self, urn: &Urn, time: Timestamp) -> Self {
        self.claims.complete_field_lineage.extend(urn.as_field().map(|(dataset, _)| dataset));
        self.ended_at = self.ended_at.max(time);
        self.evidence.push(json!({
            "evidence_id": format!("e{}", self.evidence.len()),
            "entity_type": urn.entity_type(),
            "datahub_urn": urn,
            "state": "OBSERVED",
            "role": "INPUT",
            "source_span_id": "00000000000000a1",
            "observed_at": Stamp::from(time),
            "redaction": {"status": "NOT_CAPTURED", "policy_id": "test"},
            "provenance": {"capture_method": "SDK_EVENT"},
        }));
        self
    }

    /// With other claims.
    #[must_use]
    pub fn claiming(mut self, edit: impl FnOnce(&mut Claims)) -> Self {
        edit(&mut self.claims);
        self
    }

    /// The receipt, signed by the key `receipts`.
    pub fn receipt(&self) -> Receipt {
        let (time, output) = (Stamp::from(self.ended_at), DigestObject::from(Digest::of(&self.run_id)));
        let payload = json!({
            "spec_version": "0.1.0",
            "run": {"run_id": self.run_id, "status": "SUCCEEDED", "started_at": time, "ended_at": time, "environment": "PROD"},
            "agent": {"id": self.agent},
            "workflow": {"id": "checkout"},
            "models": [], "skills": [], "tools": [], "queries": [], "actions": [], "approvals": [], "evaluations": [],
            "evidence": self.evidence,
            "output": {"kind": "price", "mime_type": "application/json", "digest": output, "redacted": true},
            "replay": {"eligibility": "ELIGIBLE", "reason": "It called no tool."},
            "extensions": self.claims.to_extensions(),
        });
        Receipt::seal(serde_json::from_value(payload).expect("a payload"), &[&signer("receipts")])
    }

    /// The receipt, ready to be registered.
    pub fn entry(&self) -> Entry {
        Entry::whole(self.receipt())
    }
}
