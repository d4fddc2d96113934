"""The names in the pinned OTLP profile, which the receiver holds these spans to."""

from typing import TypeAlias

Attributes: TypeAlias = dict[str, str | int]

SCHEMA_URL = "https://opentelemetry.io/schemas/gen-ai/1.42.0"

OPERATION = "gen_ai.operation.name"
ERROR_TYPE = "error.type"
URN = "glassbox.datahub.urn"
KEYED = "glassbox.digest.keyed"

AGENT_ID = "gen_ai.agent.id"
AGENT_VERSION = "gen_ai.agent.version"
AGENT_SOURCE_DIGEST = "glassbox.agent.source_digest"
WORKFLOW = "gen_ai.workflow.name"
WORKFLOW_VERSION = "glassbox.workflow.version"

RUN_ID = "glassbox.run.id"
PARENT_RUN_ID = "glassbox.parent_run.id"
RUN_STATUS = "glassbox.run.status"
RUN_INPUT_DIGEST = "glassbox.input.digest"
RUN_OUTPUT_DIGEST = "glassbox.output.digest"
TOOL_CALLS = "glassbox.run.tool_calls"
CHILD_RUNS = "glassbox.run.child_runs"
EVIDENCE_EVENTS = "glassbox.run.evidence_events"

TOOL_NAME = "gen_ai.tool.name"
TOOL_VERSION = "glassbox.tool.version"
TOOL_SOURCE_DIGEST = "glassbox.tool.source_digest"
TOOL_SCHEMA_DIGEST = "glassbox.tool.schema_digest"

EFFECT = "glassbox.action.effect"
ACTION_STATUS = "glassbox.action.status"
ACTION_INPUT_DIGEST = "glassbox.action.input_digest"
ACTION_OUTPUT_DIGEST = "glassbox.action.output_digest"
IDEMPOTENCY_KEY = "glassbox.action.idempotency_key"
APPROVAL_ID = "glassbox.approval.receipt_id"

MODEL = "gen_ai.request.model"
MODEL_VERSION = "glassbox.model.version"
MODEL_SOURCE_DIGEST = "glassbox.model.source_digest"
MODEL_INPUT_DIGEST = "glassbox.model.input_digest"
MODEL_OUTPUT_DIGEST = "glassbox.model.output_digest"

EVIDENCE_SPAN = "glassbox.evidence"
EVIDENCE_EVENT = "glassbox.evidence.observed"
ENTITY_TYPE = "glassbox.evidence.entity_type"
EVIDENCE_STATE = "glassbox.evidence.state"
EVIDENCE_ROLE = "glassbox.evidence.role"
CAPTURE_METHOD = "glassbox.evidence.capture_method"
EVIDENCE_DIGEST = "glassbox.evidence.representation_digest"
FIELD_LINEAGE = "glassbox.evidence.field_lineage"
FIELD_URN = "glassbox.datahub.schema_field_urn"
