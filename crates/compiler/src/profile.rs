//! The pinned profile: the attributes that GlassBox's runtimes write, and the rules that bind them.

use glassbox_dbom::receipt::{ActionStatus, CaptureMethod, Effect, Provenance, RunStatus};
use glassbox_dbom::{Digest, Name, value_digest};

use crate::attributes::Attributes;
use crate::fact::{Agent, Counts, Interval, Read, Role, Tool};
use crate::{Defect, Event, Span, SpanKind};

/// The version of the GenAI conventions that the profile extends.
pub const SCHEMA_URL: &str = "https://opentelemetry.io/schemas/gen-ai/1.42.0";

pub(crate) const DIALECT: &str = "glassbox.profile.v1";
pub(crate) const RUN_ID: &str = "glassbox.run.id";
const OPERATION: &str = "gen_ai.operation.name";
const EVIDENCE_EVENT: &str = "glassbox.evidence.observed";

pub(crate) fn is_agent(span: &Span) -> bool {
    Attributes(&span.attributes).peek(OPERATION) == Some("invoke_agent")
}

/// What a span is to its run, and what it read.
pub(crate) fn read_span(span: &Span) -> Result<(Role, Vec<Read>), Defect> {
    let attributes = Attributes(&span.attributes);
    let pinned = attributes.any_starts_with("glassbox.");
    let operation = attributes.peek(OPERATION);
    let events = span.events.iter().enumerate().filter(|(_, event)| event.name == EVIDENCE_EVENT);

    if pinned || events.clone().next().is_some() {
        check_nothing_dropped(span)?;
    }
    let role = match operation {
        Some("invoke_agent") if pinned => Role::Agent(agent(span, check_envelope(span)?)?.into()),
        Some("invoke_agent") => return Err(Defect::OutsideProfile),
        Some("execute_tool") if pinned => Role::Tool(tool(span, check_envelope(span)?)?.into()),
        Some("execute_tool") => Role::Tool(foreign_tool(span).into()),
        // Read as a link, a run or an action would vanish without a word.
        _ if attributes.any_starts_with("glassbox.action.") || attributes.any_starts_with("glassbox.run.status") => {
            return Err(Defect::rule("its gen_ai.operation.name must be invoke_agent or execute_tool"));
        }
        _ => Role::Link,
    };
    Ok((role, events.map(|(index, event)| read(index, event)).collect::<Result<_, _>>()?))
}

fn check_nothing_dropped(span: &Span) -> Result<(), Defect> {
    require(!span.dropped_attributes, Defect::DroppedAttributes)?;
    require(!span.dropped_events, Defect::DroppedEvents)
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
    let status = attributes.code("glassbox.run.status").required()?;
    require(
        span.failed == (status == RunStatus::Failed),
        Defect::rule("its status must be ERROR exactly when the run FAILED"),
    )?;
    let output = attributes.checked("glassbox.output.digest");
    let cut_short = matches!(status, RunStatus::Failed | RunStatus::Cancelled);
    let tool_calls = attributes.count("glassbox.run.tool_calls").optional()?;
    let child_runs = attributes.count("glassbox.run.child_runs").optional()?;
    Ok(Agent {
        during: Interval { start: span.start, end: span.end },
        id: attributes.name("gen_ai.agent.id").required()?,
        version: attributes.name("gen_ai.agent.version").optional()?,
        source_digest: attributes.checked("glassbox.agent.source_digest").optional()?,
        workflow: attributes.name("gen_ai.workflow.name").required()?,
        workflow_version: attributes.name("glassbox.workflow.version").optional()?,
        parent_run_id: attributes.name("glassbox.parent_run.id").optional()?,
        status,
        input_digest: attributes.checked("glassbox.input.digest").optional()?,
        output_digest: if cut_short { output.optional()? } else { Some(output.required()?) },
        counts: tool_calls.zip(child_runs).map(|(tool_calls, child_runs)| Counts { tool_calls, child_runs }),
    })
}

fn tool(span: &Span, attributes: Attributes) -> Result<Tool, Defect> {
    let status = attributes.code("glassbox.action.status").required()?;
    require(
        !matches!(status, ActionStatus::Planned | ActionStatus::Attempted),
        Defect::rule("a finished action must be SUCCEEDED, FAILED or BLOCKED"),
    )?;
    require(
        span.failed == (status != ActionStatus::Succeeded),
        Defect::rule("its status must be ERROR exactly when the action FAILED or was BLOCKED"),
    )?;
    // Keys are often made of raw values, such as `refund-ana@example.com`, so only a digest is kept.
    let key_digest = |key: &str| Ok(key.parse::<Digest>().unwrap_or_else(|_| value_digest(&key.into())));
    Ok(Tool {
        during: Interval { start: span.start, end: span.end },
        id: attributes.name("gen_ai.tool.name").required()?,
        version: attributes.name("glassbox.tool.version").optional()?,
        source_digest: attributes.checked("glassbox.tool.source_digest").optional()?,
        schema_digest: attributes.checked("glassbox.tool.schema_digest").optional()?,
        effect: attributes.code("glassbox.action.effect").required()?,
        status,
        idempotency_key: attributes.text("glassbox.action.idempotency_key", key_digest).optional()?,
        approval_id: attributes.name("glassbox.approval.receipt_id").optional()?,
        input_digest: Some(attributes.checked("glassbox.action.input_digest").required()?),
        output_digest: attributes.checked("glassbox.action.output_digest").optional()?,
    })
}

/// A tool call that some framework recorded. It happened, and nothing more is known of it.
fn foreign_tool(span: &Span) -> Tool {
    Tool {
        during: Interval { start: span.start, end: span.end },
        id: Attributes(&span.attributes).name("gen_ai.tool.name").required().unwrap_or_else(|_| Name::new("unknown")),
        version: None,
        source_digest: None,
        schema_digest: None,
        effect: Effect::UnknownEffect,
        status: if span.failed { ActionStatus::Failed } else { ActionStatus::Succeeded },
        idempotency_key: None,
        approval_id: None,
        input_digest: None,
        output_digest: None,
    }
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
    Ok(Read {
        index,
        time: event.time,
        entity_type: attributes.name("glassbox.evidence.entity_type").required()?,
        asset: attributes.checked("glassbox.datahub.urn").optional()?,
        field: attributes.checked("glassbox.datahub.schema_field_urn").optional()?,
        state,
        role: attributes.code("glassbox.evidence.role").required()?,
        digest: attributes.checked("glassbox.evidence.representation_digest").optional()?,
        source_span: attributes.checked("glassbox.evidence.source_span_id").optional()?,
        provenance,
        complete: attributes.peek("glassbox.evidence.field_lineage") == Some("COMPLETE"),
    })
}

fn require(holds: bool, defect: Defect) -> Result<(), Defect> {
    if holds { Ok(()) } else { Err(defect) }
}
