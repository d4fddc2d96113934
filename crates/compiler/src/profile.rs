//! The pinned profile: the attributes that GlassBox's runtimes write, and the rules that bind them.

use glassbox_dbom::receipt::{ActionStatus, CaptureMethod, Provenance, RunStatus};
use glassbox_dbom::{Digest, Name, value_digest};

use crate::attributes::Attributes;
use crate::fact::{Agent, Counts, Interval, Model, Pins, Read, Role, Tool};
use crate::{Defect, Event, Span, SpanKind};

/// The version of the GenAI conventions that the profile extends.
pub const SCHEMA_URL: &str = "https://opentelemetry.io/schemas/gen-ai/1.42.0";

pub(crate) const DIALECT: &str = "glassbox.profile.v1";
pub(crate) const RUN_ID: &str = "glassbox.run.id";
pub(crate) const OPERATION: &str = "gen_ai.operation.name";
const RUN_STATUS: &str = "glassbox.run.status";
const DATAHUB_URN: &str = "glassbox.datahub.urn";
pub(crate) const EVIDENCE_EVENT: &str = "glassbox.evidence.observed";

pub(crate) fn is_agent(span: &Span) -> bool {
    Attributes(&span.attributes).peek(OPERATION) == Some("invoke_agent")
}

/// Whether the profile's rules bind this span.
pub(crate) fn binds(span: &Span) -> bool {
    Attributes(&span.attributes).any_starts_with("glassbox.") || span.events.iter().any(|it| it.name == EVIDENCE_EVENT)
}

/// What a span that the profile binds is to its run, if it is the run itself or one of its actions.
pub(crate) fn role(span: &Span) -> Result<Option<Role>, Defect> {
    require(!span.dropped_attributes, Defect::DroppedAttributes)?;
    require(!span.dropped_events, Defect::DroppedEvents)?;
    let attributes = Attributes(&span.attributes);
    match attributes.peek(OPERATION) {
        // An application may add evidence to a span that its framework made.
        _ if !attributes.any_starts_with("glassbox.") => Ok(None),
        Some("invoke_agent") => Ok(Some(Role::Agent(agent(span, check_envelope(span)?)?.into()))),
        Some("execute_tool") => Ok(Some(Role::Tool(tool(span, check_envelope(span)?)?.into()))),
        // Read as a link, a run or an action would vanish without a word.
        _ if attributes.any_starts_with("glassbox.action.") || attributes.any_starts_with(RUN_STATUS) => {
            Err(Defect::rule("its gen_ai.operation.name must be invoke_agent or execute_tool"))
        }
        _ => Ok(None),
    }
}

/// The reads that a span's events record.
pub(crate) fn evidence(span: &Span) -> Result<Vec<Read>, Defect> {
    let events = span.events.iter().enumerate().filter(|(_, event)| event.name == EVIDENCE_EVENT);
    events.map(|(index, event)| read(index, event)).collect()
}

/// A call to the model `id`, with what a runtime adds to an ordinary model span.
pub(crate) fn model(id: Name, span: &Span) -> Result<Model, Defect> {
    let attributes = Attributes(&span.attributes);
    Ok(Model {
        id,
        pins: pins(attributes, "glassbox.model.version", "glassbox.model.source_digest")?,
        start: span.start,
        input_digest: attributes.checked("glassbox.model.input_digest").optional()?,
        output_digest: attributes.checked("glassbox.model.output_digest").optional()?,
    })
}

fn pins(attributes: Attributes, version: &'static str, source_digest: &'static str) -> Result<Pins, Defect> {
    Ok(Pins {
        version: attributes.name(version).optional()?,
        source_digest: attributes.checked(source_digest).optional()?,
        datahub_urn: attributes.checked(DATAHUB_URN).optional()?,
    })
}

fn check_envelope<'a>(span: &'a Span) -> Result<Attributes<'a>, Defect> {
    require(span.schema_url == SCHEMA_URL, Defect::WrongSchemaUrl)?;
    require(!span.name.is_empty(), Defect::rule("it has no name"))?;
    require(span.kind == SpanKind::Internal, Defect::rule("its kind must be INTERNAL"))?;
    require(span.start > 0, Defect::rule("it has no start time"))?;
    require(span.start <= span.end, Defect::rule("it ends before it starts"))?;
    let attributes = Attributes(&span.attributes);
    attributes.name(OPERATION).required()?;
    attributes.name(RUN_ID).optional()?;
    Ok(attributes)
}

fn agent(span: &Span, attributes: Attributes) -> Result<Agent, Defect> {
    attributes.name(RUN_ID).required()?;
    require(span.sequence.is_none() || attributes.peek(RUN_STATUS) != Some("STARTED"), Defect::NeverFinished)?;
    let status = attributes.code(RUN_STATUS).required()?;
    require(
        span.failed == (status == RunStatus::Failed),
        Defect::rule("its status must be ERROR exactly when the run FAILED"),
    )?;
    let output = attributes.checked("glassbox.output.digest");
    let cut_short = matches!(status, RunStatus::Failed | RunStatus::Cancelled);
    let tool_calls = attributes.count("glassbox.run.tool_calls").optional()?;
    let child_runs = attributes.count("glassbox.run.child_runs").optional()?;
    let evidence_events = attributes.count("glassbox.run.evidence_events").optional()?;
    let keyed = |algorithm| if algorithm == "HMAC-SHA256" { Ok(()) } else { Err("HMAC-SHA256".into()) };
    Ok(Agent {
        dialect: Name::new(DIALECT),
        keyed_digests: attributes.text("glassbox.digest.keyed", keyed).optional()?.is_some(),
        during: Interval { start: span.start, end: span.end },
        id: attributes.name("gen_ai.agent.id").required()?,
        pins: pins(attributes, "gen_ai.agent.version", "glassbox.agent.source_digest")?,
        workflow: attributes.name("gen_ai.workflow.name").required()?,
        workflow_version: attributes.name("glassbox.workflow.version").optional()?,
        parent_run_id: attributes.name("glassbox.parent_run.id").optional()?,
        status,
        input_digest: attributes.checked("glassbox.input.digest").optional()?,
        output_digest: if cut_short { output.optional()? } else { Some(output.required()?) },
        counts: tool_calls.zip(child_runs).map(|(tool_calls, child_runs)| Counts {
            tool_calls,
            child_runs,
            evidence_events,
        }),
    })
}

fn tool(span: &Span, attributes: Attributes) -> Result<Tool, Defect> {
    let status = attributes.code("glassbox.action.status").required()?;
    let failed = matches!(status, ActionStatus::Failed | ActionStatus::Blocked);
    require(
        failed || status == ActionStatus::Succeeded || (status == ActionStatus::Attempted && span.sequence.is_some()),
        Defect::rule("a finished action must be SUCCEEDED, FAILED or BLOCKED"),
    )?;
    require(
        span.failed == failed,
        Defect::rule("its status must be ERROR exactly when the action FAILED or was BLOCKED"),
    )?;
    // Keys are often made of raw values, such as `refund-ana@example.com`, so only a digest is kept.
    let key_digest = |key: &str| Ok(key.parse::<Digest>().unwrap_or_else(|_| value_digest(&key.into())));
    Ok(Tool {
        during: Interval { start: span.start, end: span.end },
        id: attributes.name("gen_ai.tool.name").required()?,
        sequence: span.sequence,
        pins: pins(attributes, "glassbox.tool.version", "glassbox.tool.source_digest")?,
        schema_digest: attributes.checked("glassbox.tool.schema_digest").optional()?,
        effect: attributes.code("glassbox.action.effect").required()?,
        status,
        idempotency_key: attributes.text("glassbox.action.idempotency_key", key_digest).optional()?,
        approval_id: attributes.name("glassbox.approval.receipt_id").optional()?,
        input_digest: Some(attributes.checked("glassbox.action.input_digest").required()?),
        output_digest: attributes.checked("glassbox.action.output_digest").optional()?,
    })
}

fn read(index: usize, event: &Event) -> Result<Read, Defect> {
    const CAPTURE_METHOD: &str = "glassbox.evidence.capture_method";
    let attributes = Attributes(&event.attributes);
    let state = attributes.code("glassbox.evidence.state").required()?;
    let capture_method =
        if attributes.peek(CAPTURE_METHOD) == Some("") { None } else { attributes.code(CAPTURE_METHOD).optional()? };
    let provenance = Provenance {
        capture_method: capture_method.unwrap_or(CaptureMethod::OtelSpan),
        rule_id: attributes.name("glassbox.evidence.rule_id").optional()?.map(|rule| rule.to_string()),
        confidence: attributes.number("glassbox.evidence.confidence").optional()?,
    };
    if let Some(rule) = provenance.broken_rule(state) {
        return Err(Defect::rule(rule));
    }
    let field = attributes.checked("glassbox.datahub.schema_field_urn").optional()?;
    Ok(Read {
        id: event.id,
        index,
        time: event.time,
        entity_type: attributes.name("glassbox.evidence.entity_type").required()?,
        asset: attributes.checked(DATAHUB_URN).optional()?,
        state,
        role: attributes.code("glassbox.evidence.role").required()?,
        digest: attributes.checked("glassbox.evidence.representation_digest").optional()?,
        source_span: attributes.checked("glassbox.evidence.source_span_id").optional()?,
        provenance,
        complete: field.is_some() && attributes.peek("glassbox.evidence.field_lineage") == Some("COMPLETE"),
        field,
    })
}

fn require(holds: bool, defect: Defect) -> Result<(), Defect> {
    if holds { Ok(()) } else { Err(defect) }
}
