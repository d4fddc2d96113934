//! The conventions by which frameworks mark agents, tools and models, each as a table.
//!
//! The first row that a span passes says what it is. Nothing here refuses a span: a name that is
//! missing or unfit gives way to the next.

use glassbox_dbom::Name;
use glassbox_dbom::receipt::{ActionStatus, Effect, RunStatus};

use self::Test::{Child, Has, Is, Lacks, Named, Server};
use crate::attributes::{Attributes, name};
use crate::fact::{Agent, Interval, Pins, Role, Tool};
use crate::profile::{self, OPERATION};
use crate::{Config, Defect, Span, SpanKind};

struct Dialect {
    name: &'static str,
    rows: &'static [(&'static [Test], Kind)],
    /// Where its own names are. The GenAI attributes come next, and the span's name last.
    agent_name: &'static [&'static str],
    tool_name: &'static [&'static str],
    model_name: &'static [&'static str],
    workflow_name: &'static [&'static str],
}

enum Test {
    Is(&'static str, &'static str),
    Has(&'static str),
    Lacks(&'static str),
    Named(&'static str),
    Server,
    Child,
}

enum Kind {
    /// It is marked as an agent or a tool, and is only a wrapper around one or a step inside one.
    Wrapper,
    Agent,
    Task,
    Tool,
    Model,
    Retrieval,
}

/// ADK's summary of tools that ran side by side, each of which has its own span.
const MERGED_TOOLS: &str = "execute_tool (merged)";

const INFERENCE_KIND: &str = "openinference.span.kind";
const OPENINFERENCE: Dialect = Dialect {
    name: "openinference.v1",
    rows: &[
        // The root of an OpenAI Agents trace, and the node in which LangGraph calls the model.
        (&[Is(INFERENCE_KIND, "AGENT"), Named("Agent workflow")], Kind::Wrapper),
        (&[Is(INFERENCE_KIND, "AGENT"), Named("agent"), Child], Kind::Wrapper),
        (&[Is(INFERENCE_KIND, "AGENT")], Kind::Agent),
        (&[Named(MERGED_TOOLS)], Kind::Wrapper),
        (&[Is(INFERENCE_KIND, "TOOL")], Kind::Tool),
        (&[Is(INFERENCE_KIND, "LLM")], Kind::Model),
        (&[Is(INFERENCE_KIND, "EMBEDDING")], Kind::Model),
        (&[Is(INFERENCE_KIND, "RETRIEVER")], Kind::Retrieval),
    ],
    agent_name: &["agent.name"],
    tool_name: &["tool.name"],
    model_name: &["llm.model_name", "embedding.model_name"],
    workflow_name: &[],
};

const TRACELOOP_KIND: &str = "traceloop.span.kind";
const OPENLLMETRY: Dialect = Dialect {
    name: "openllmetry.v1",
    rows: &[
        // A LangGraph run has an agent span, and its work in a workflow inside that or a task beside it.
        (&[Is(TRACELOOP_KIND, "workflow"), Is("gen_ai.provider.name", "langgraph"), Child], Kind::Wrapper),
        (&[Is(TRACELOOP_KIND, "task"), Lacks("gen_ai.agent.name")], Kind::Task),
        (&[Is(TRACELOOP_KIND, "agent")], Kind::Agent),
        (&[Is(TRACELOOP_KIND, "tool")], Kind::Tool),
    ],
    agent_name: &["traceloop.entity.name"],
    tool_name: &["traceloop.entity.name"],
    model_name: &[],
    workflow_name: &["traceloop.workflow.name"],
};

const GEN_AI: Dialect = Dialect {
    name: "otel.genai.v1",
    rows: &[
        // The root of an OpenAI Agents trace.
        (&[Is(OPERATION, "invoke_agent"), Lacks("gen_ai.agent.name"), Server], Kind::Wrapper),
        (&[Is(OPERATION, "invoke_agent")], Kind::Agent),
        (&[Named(MERGED_TOOLS)], Kind::Wrapper),
        (&[Is(OPERATION, "execute_tool")], Kind::Tool),
        (&[Is(OPERATION, "retrieval")], Kind::Retrieval),
        (&[Has(REQUEST_MODEL)], Kind::Model),
        (&[Has(RESPONSE_MODEL)], Kind::Model),
    ],
    agent_name: &["gen_ai.agent.name", "gen_ai.agent.id"],
    tool_name: &["gen_ai.tool.name"],
    model_name: &[REQUEST_MODEL, RESPONSE_MODEL],
    workflow_name: &["gen_ai.workflow.name"],
};
const REQUEST_MODEL: &str = "gen_ai.request.model";
const RESPONSE_MODEL: &str = "gen_ai.response.model";

/// For a span that the configuration names as an agent's.
const CONFIGURED: Dialect = Dialect { name: "glassbox.configured.v1", ..GEN_AI };

const DIALECTS: [&Dialect; 3] = [&OPENINFERENCE, &OPENLLMETRY, &GEN_AI];

/// What a span is to its run, if some dialect knows it. Only the profile's pins on a model can be at fault.
pub(crate) fn role(span: &Span, config: &Config) -> Result<Option<Role>, Defect> {
    if let Some(id) = config.agent_of_span(span.name) {
        return Ok(Some(CONFIGURED.agent(span, id.clone())));
    }
    let mut rows = DIALECTS.into_iter().flat_map(|dialect| dialect.rows.iter().map(move |row| (dialect, row)));
    let Some((dialect, (_, kind))) = rows.find(|(_, (tests, _))| tests.iter().all(|test| test.holds(span))) else {
        return Ok(None);
    };
    let agent_name = || dialect.find(span, |it| it.agent_name).unwrap_or_else(|| span_name(span));
    Ok(Some(match kind {
        Kind::Wrapper => Role::Link,
        Kind::Agent => dialect.agent(span, agent_name()),
        Kind::Task => Role::Task { name: agent_name(), during: during(span) },
        Kind::Tool => dialect.tool(span),
        Kind::Model => dialect.model(span)?,
        Kind::Retrieval => Role::Retrieval { time: span.start },
    }))
}

impl Test {
    fn holds(&self, span: &Span) -> bool {
        let attributes = Attributes(&span.attributes);
        match *self {
            Is(key, value) => attributes.peek(key) == Some(value),
            Has(key) => attributes.peek(key).is_some(),
            Lacks(key) => attributes.peek(key).is_none(),
            Named(name) => span.name == name,
            Server => span.kind == SpanKind::Server,
            Child => span.parent_id.is_some(),
        }
    }
}

impl Dialect {
    fn find(&self, span: &Span, keys: fn(&Self) -> &[&str]) -> Option<Name> {
        keys(self).iter().chain(keys(&GEN_AI)).find_map(|key| attribute(span, key))
    }

    fn agent(&self, span: &Span, id: Name) -> Role {
        Role::Agent(Box::new(Agent {
            dialect: Name::new(self.name),
            during: during(span),
            pins: Pins { version: attribute(span, "gen_ai.agent.version"), ..Pins::default() },
            workflow: self.find(span, |it| it.workflow_name).unwrap_or_else(|| id.clone()),
            id,
            workflow_version: None,
            parent_run_id: None,
            status: if span.failed { RunStatus::Failed } else { RunStatus::Succeeded },
            input_digest: None,
            output_digest: None,
            keyed_digests: false,
            counts: None,
        }))
    }

    fn tool(&self, span: &Span) -> Role {
        let failed = span.failed || Has("error.type").holds(span);
        Role::Tool(Box::new(Tool {
            during: during(span),
            sequence: None,
            id: self.find(span, |it| it.tool_name).unwrap_or_else(|| span_name(span)),
            pins: Pins::default(),
            schema_digest: None,
            effect: Effect::UnknownEffect,
            status: if failed { ActionStatus::Failed } else { ActionStatus::Succeeded },
            idempotency_key: None,
            approval_id: None,
            input_digest: None,
            output_digest: None,
        }))
    }

    fn model(&self, span: &Span) -> Result<Role, Defect> {
        let Some(id) = self.find(span, |it| it.model_name) else { return Ok(Role::Link) };
        // A provider answers a request for an alias with the version that it stands for.
        let version = attribute(span, RESPONSE_MODEL).filter(|answered| *answered != id);
        let mut model = profile::model(id, span)?;
        model.pins = model.pins.or(Pins { version, ..Pins::default() });
        Ok(Role::Model(model.into()))
    }
}

fn attribute(span: &Span, key: &str) -> Option<Name> {
    Attributes(&span.attributes).peek(key).and_then(name)
}

/// The conventions name a span `{operation} {name}`.
fn span_name(span: &Span) -> Name {
    let operation = Attributes(&span.attributes).peek(OPERATION).unwrap_or_default();
    name(span.name.strip_prefix(operation).unwrap_or(span.name).trim()).unwrap_or_else(|| Name::new("unknown"))
}

fn during(span: &Span) -> Interval {
    Interval { start: span.start, end: span.end.max(span.start) }
}
