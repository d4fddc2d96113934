//! The names in the pinned OTLP profile, which the receiver holds these spans to.

use opentelemetry::KeyValue;

pub const SCHEMA_URL: &str = "https://opentelemetry.io/schemas/gen-ai/1.42.0";

pub const OPERATION: &str = "gen_ai.operation.name";
pub const RUN_ID: &str = "glassbox.run.id";
pub const ERROR_TYPE: &str = "error.type";
pub const URN: &str = "glassbox.datahub.urn";

/// The attribute `key`, if it has a value.
pub fn optional(key: &'static str, value: Option<impl ToString>) -> Option<KeyValue> {
    value.map(|value| KeyValue::new(key, value.to_string()))
}

pub mod agent {
    pub const OPERATION: &str = "invoke_agent";
    pub const ID: &str = "gen_ai.agent.id";
    pub const VERSION: &str = "gen_ai.agent.version";
    pub const SOURCE_DIGEST: &str = "glassbox.agent.source_digest";
    pub const WORKFLOW: &str = "gen_ai.workflow.name";
    pub const WORKFLOW_VERSION: &str = "glassbox.workflow.version";
    pub const PARENT_RUN_ID: &str = "glassbox.parent_run.id";
    pub const STATUS: &str = "glassbox.run.status";
    pub const INPUT_DIGEST: &str = "glassbox.input.digest";
    pub const OUTPUT_DIGEST: &str = "glassbox.output.digest";
    pub const TOOL_CALLS: &str = "glassbox.run.tool_calls";
    pub const CHILD_RUNS: &str = "glassbox.run.child_runs";
    pub const EVIDENCE_EVENTS: &str = "glassbox.run.evidence_events";
    pub const KEYED: &str = "glassbox.digest.keyed";
}

pub mod tool {
    pub const OPERATION: &str = "execute_tool";
    pub const NAME: &str = "gen_ai.tool.name";
    pub const VERSION: &str = "glassbox.tool.version";
    pub const SOURCE_DIGEST: &str = "glassbox.tool.source_digest";
    pub const SCHEMA_DIGEST: &str = "glassbox.tool.schema_digest";
    pub const EFFECT: &str = "glassbox.action.effect";
    pub const STATUS: &str = "glassbox.action.status";
    pub const INPUT_DIGEST: &str = "glassbox.action.input_digest";
    pub const OUTPUT_DIGEST: &str = "glassbox.action.output_digest";
    pub const IDEMPOTENCY_KEY: &str = "glassbox.action.idempotency_key";
    pub const APPROVAL_ID: &str = "glassbox.approval.receipt_id";
}

pub mod model {
    pub const OPERATION: &str = "chat";
    pub const NAME: &str = "gen_ai.request.model";
    pub const VERSION: &str = "glassbox.model.version";
    pub const SOURCE_DIGEST: &str = "glassbox.model.source_digest";
    pub const INPUT_DIGEST: &str = "glassbox.model.input_digest";
    pub const OUTPUT_DIGEST: &str = "glassbox.model.output_digest";
}

pub mod evidence {
    pub const SPAN: &str = "glassbox.evidence";
    pub const EVENT: &str = "glassbox.evidence.observed";
    pub const ENTITY_TYPE: &str = "glassbox.evidence.entity_type";
    pub const STATE: &str = "glassbox.evidence.state";
    pub const ROLE: &str = "glassbox.evidence.role";
    pub const CAPTURE_METHOD: &str = "glassbox.evidence.capture_method";
    pub const DIGEST: &str = "glassbox.evidence.representation_digest";
    pub const FIELD_LINEAGE: &str = "glassbox.evidence.field_lineage";
    pub const FIELD_URN: &str = "glassbox.datahub.schema_field_urn";
}
