//! What a receipt states. These types are the DBOM 0.1.0 schema: every member is required, and
//! an absent value is written as `null`.

#![allow(missing_docs, reason = "docs/receipts.md describes the members, which keep the format's names")]

use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use crate::{Digest, DigestObject, Name, SpanId, Stamp, TraceId};

/// Declares records whose members are all public and which admit no others.
macro_rules! records {
    ($($(#[$doc:meta])* struct $name:ident { $($member:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $(pub $member: $type,)* }
    )*};
}

/// Declares enumerations that are spelled `LIKE_THIS`.
macro_rules! codes {
    ($($(#[$doc:meta])* enum $name:ident { $($variant:ident),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantNames)]
        #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
        #[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
        pub enum $name { $($variant,)* }
    )*};
}

records! {
    /// A receipt without its id and integrity section: the part that is hashed and signed.
    struct Payload {
        spec_version: SpecVersion,
        run: Run,
        agent: Component,
        workflow: Workflow,
        models: Vec<Component>,
        skills: Vec<Component>,
        tools: Vec<Tool>,
        evidence: Vec<Evidence>,
        queries: Vec<Query>,
        actions: Vec<Action>,
        approvals: Vec<Approval>,
        evaluations: Vec<Evaluation>,
        output: Output,
        replay: Replay,
        extensions: Map<String, Value>,
    }

    /// One execution of an agent.
    struct Run {
        run_id: Name,
        status: RunStatus,
        started_at: Stamp,
        ended_at: Option<Stamp>,
        trace_id: Option<TraceId>,
        parent_run_id: Option<String>,
        environment: Environment,
    }

    /// An agent, a model or a skill, with its pins.
    struct Component {
        id: Name,
        version: Option<String>,
        datahub_urn: Option<String>,
        source_digest: Option<DigestObject>,
    }

    /// The process that the run was part of.
    struct Workflow {
        id: Name,
        version: Option<String>,
    }

    /// A tool that the run called, with its pins.
    struct Tool {
        id: Name,
        version: Option<String>,
        datahub_urn: Option<String>,
        source_digest: Option<DigestObject>,
        schema_digest: Option<DigestObject>,
    }

    /// Something that the run read.
    struct Evidence {
        evidence_id: Name,
        entity_type: Name,
        datahub_urn: Option<String>,
        schema_field_urn: Option<String>,
        state: EvidenceState,
        role: EvidenceRole,
        source_span_id: Option<SpanId>,
        representation_digest: Option<DigestObject>,
        observed_at: Option<Stamp>,
        redaction: Redaction,
        provenance: Provenance,
    }

    /// What became of the raw value.
    struct Redaction {
        status: RedactionStatus,
        policy_id: Name,
        reason: Option<String>,
    }

    /// How a read came to be known.
    struct Provenance {
        capture_method: CaptureMethod,
        rule_id: Option<String>,
        confidence: Option<Number>,
    }

    /// A statement that the run sent to a database.
    struct Query {
        query_id: Name,
        language: Name,
        statement_digest: DigestObject,
        redacted: bool,
    }

    /// One call of a tool.
    struct Action {
        action_id: Name,
        tool_id: Name,
        effect: Effect,
        status: ActionStatus,
        idempotency_key: Option<String>,
        input_digest: DigestObject,
        output_digest: Option<DigestObject>,
        approval_id: Option<String>,
    }

    /// Consent that an action was given.
    struct Approval {
        approval_id: Name,
        issuer: Name,
        action_digest: DigestObject,
        policy_version: Name,
        issued_at: Stamp,
        expires_at: Option<Stamp>,
        revoked: bool,
    }

    /// A check of the output.
    struct Evaluation {
        evaluation_id: Name,
        method: EvaluationMethod,
        version: Name,
        result: EvaluationResult,
        score: Option<Number>,
    }

    /// The decision.
    struct Output {
        kind: Name,
        mime_type: Name,
        digest: DigestObject,
        redacted: bool,
        redaction_reason: Option<String>,
    }

    /// Whether the run's actions would allow running it again.
    struct Replay {
        eligibility: Eligibility,
        reason: Name,
        prior_receipt_digest: Option<DigestObject>,
    }
}

codes! {
    enum RunStatus { Succeeded, Failed, Abstained, Cancelled }
    enum Environment { Dev, Staging, Prod }
    enum EvidenceState { Observed, Declared, Inferred, Unknown }
    enum EvidenceRole { Input, Reference, Constraint, Policy, Memory, OutputTarget }
    enum RedactionStatus { NotCaptured, Redacted, DigestOnly, Clear }
    enum CaptureMethod {
        OtelSpan, ToolResult, SdkEvent, OwnerDeclaration, QueryParse, LineageTraversal, Configuration, Unavailable,
    }
    enum Effect { ReadOnly, Reversible, Irreversible, UnknownEffect }
    enum ActionStatus { Planned, Attempted, Succeeded, Failed, Blocked }
    enum EvaluationMethod { Deterministic, ModelBased, Human }
    enum EvaluationResult { Pass, Fail, Abstain, Error }
    enum Eligibility { Eligible, RequiresApproval, DryRunOnly, Unreplayable, NotEvaluated }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum SpecVersion {
    #[serde(rename = "0.1.0")]
    V0_1_0,
}

impl Payload {
    /// The first rule that the types cannot express and this payload breaks.
    pub(crate) fn broken_rule(&self) -> Option<&'static str> {
        if !self.extensions.keys().all(|name| is_extension_name(name)) {
            return Some("an extension's name must be lowercase words joined by `.`, `_` or `-`");
        }
        if !self.evaluations.iter().all(|evaluation| is_fraction(evaluation.score.as_ref())) {
            return Some("a score must be between 0 and 1");
        }
        self.evidence.iter().find_map(|evidence| {
            let located = evidence.source_span_id.is_some() && evidence.observed_at.is_some();
            if evidence.state == EvidenceState::Observed && !located {
                return Some("OBSERVED evidence needs a source span and a time");
            }
            evidence.provenance.broken_rule(evidence.state)
        })
    }
}

impl Run {
    /// When the decision was made: the run's end, or its start if it has none.
    pub fn time(&self) -> jiff::Timestamp {
        self.ended_at.as_ref().unwrap_or(&self.started_at).instant()
    }
}

impl Provenance {
    /// Why this provenance cannot support evidence in `state`, if it cannot.
    pub fn broken_rule(&self, state: EvidenceState) -> Option<&'static str> {
        use CaptureMethod::{OtelSpan, SdkEvent, ToolResult};
        let has_rule = self.rule_id.as_ref().is_some_and(|rule| !rule.is_empty()) && self.confidence.is_some();
        match state {
            _ if !is_fraction(self.confidence.as_ref()) => Some("a confidence must be between 0 and 1"),
            EvidenceState::Observed if !matches!(self.capture_method, OtelSpan | ToolResult | SdkEvent) => {
                Some("OBSERVED evidence must be captured by OTEL_SPAN, TOOL_RESULT or SDK_EVENT")
            }
            EvidenceState::Inferred if !has_rule => Some("INFERRED evidence needs a rule id and a confidence"),
            _ => None,
        }
    }
}

impl Output {
    /// An output that is recorded by its digest alone, as all of GlassBox's are.
    pub fn withheld(kind: Name, mime_type: Name, digest: Digest) -> Self {
        let redaction_reason = Some("Only a digest is kept.".to_owned());
        Self { kind, mime_type, digest: digest.into(), redacted: true, redaction_reason }
    }
}

fn is_fraction(number: Option<&Number>) -> bool {
    number.and_then(Number::as_f64).is_none_or(|number| (0.0..=1.0).contains(&number))
}

fn is_extension_name(name: &str) -> bool {
    const JOINERS: [char; 3] = ['.', '_', '-'];
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.contains(JOINERS)
        && name.split(JOINERS).all(is_word)
}
