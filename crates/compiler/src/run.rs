//! A run, with all that is known of it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use glassbox_dbom::{Name, SpanId, TraceId, Unproven, Urn};

use crate::catalog::is_run_document;
use crate::config::{AgentConfig, Database, ToolConfig};
use crate::fact::{Agent, Declared, Fact, Read, Role};
use crate::{Defect, Refusal, Settings};

/// A run with all that is known of it.
#[derive(Debug)]
pub struct Run {
    /// Its id.
    pub id: Name,
    /// Its trace.
    pub trace_id: TraceId,
    /// The id that its fragments have.
    pub staged_under: TraceId,
    /// Its agent span.
    pub span_id: SpanId,
    /// Every span in or below it.
    pub spans: Vec<SpanId>,
    /// Grows with each new fact, so that of two receipts for one run the better informed is known.
    pub revision: usize,
    pub(crate) settings: Settings,
    pub(crate) agent: Agent,
    /// The spans in and below it, its agent span first.
    pub(crate) steps: Vec<Step>,
    pub(crate) children: BTreeSet<Name>,
    /// Whether a run in or below it lacks counts, does not match them, or is refused.
    pub(crate) gaps: BTreeSet<Unproven>,
}

/// One span of a run, or of a run that it called.
#[derive(Debug)]
pub(crate) struct Step {
    pub fact: Arc<Fact>,
    /// The agent that it is the work of, unless that one's span is refused.
    pub agent: Option<Name>,
    /// What is declared of that agent.
    pub config: Arc<AgentConfig>,
    /// The tool call that it was made in.
    pub call: Option<SpanId>,
    /// Whether it is the work of this run itself.
    pub own: bool,
}

impl Run {
    /// The assets that it names, to be looked up in the catalog.
    pub fn assets(&self) -> impl Iterator<Item = Urn> {
        let read = self.steps.iter().flat_map(|step| {
            let by_agent = step.fact.agent().map(|_| &step.config.reads);
            let by_tool = step.tool_config().and_then(|tool| tool.reads.as_ref());
            let declared = by_agent.into_iter().chain(by_tool).flatten().map(|read| read.urn.clone());
            step.fact.reads.iter().flat_map(Read::assets).chain(declared)
        });
        read.chain(self.component_urns()).filter(|urn| !is_run_document(urn))
    }

    /// The datasets that the tables in its SQL may be, whose schemas are to be looked up.
    pub fn datasets(&self) -> impl Iterator<Item = Urn> {
        let tables = |step: &Step| {
            let (Role::Query(query), Some(database)) = (&step.fact.role, step.database()) else { return Vec::new() };
            let tables = query.statement.iter().flat_map(glassbox_lineage::Statement::tables);
            tables.flat_map(|table| database.datasets(query, table)).collect()
        };
        self.steps.iter().flat_map(tables)
    }

    /// This run, refused because another agent span already has its id.
    pub fn ambiguous(&self) -> Refusal {
        let (run_id, spans) = (Some(self.id.clone()), self.spans.clone());
        let Self { trace_id, staged_under, span_id, .. } = *self;
        Refusal { trace_id, staged_under, span_id, run_id, defect: Defect::AmbiguousAgentSpan, spans }
    }

    /// What is declared of its agent.
    pub(crate) fn config(&self) -> &AgentConfig {
        &self.steps[0].config
    }

    /// Whether some of its spans, or parts of them, are known to be lost.
    pub(crate) fn lost_spans(&self) -> bool {
        self.gaps.iter().any(|gap| *gap != Unproven::RunNotProvenWhole)
    }

    /// Where a runtime and a framework both record one call, one span inside the other, the runtime's counts.
    pub(crate) fn without_echoes(mut steps: Vec<Step>) -> Vec<Step> {
        let tools: HashMap<_, _> = steps.iter().filter_map(|it| Some((it.fact.span, it.fact.tool()?))).collect();
        let pair = |step: &Step| {
            let (inner, outer) = (step.fact.tool()?, step.call?);
            let around = tools.get(&outer).filter(|it| it.id == inner.id && it.is_pinned() != inner.is_pinned())?;
            Some(if around.is_pinned() { (step.fact.span, outer) } else { (outer, step.fact.span) })
        };
        let echoes: HashMap<SpanId, SpanId> = steps.iter().filter_map(pair).collect();
        let kept: HashSet<_> = echoes.values().collect();
        for step in &mut steps {
            if echoes.contains_key(&step.fact.span) {
                step.fact = Fact { role: Role::Link, ..(*step.fact).clone() }.into();
            } else if !kept.contains(&step.fact.span) {
                step.call = step.call.map(|call| echoes.get(&call).copied().unwrap_or(call));
            }
        }
        steps
    }
}

impl Step {
    /// What is declared of its tool, if it is a tool call.
    pub fn tool_config(&self) -> Option<&ToolConfig> {
        self.config.tools.get(&self.fact.tool()?.id)
    }

    /// Its database, if it is a query and that is declared.
    pub fn database(&self) -> Option<&Database> {
        if let Some(Declared::Database(database)) = &self.fact.declared { Some(database) } else { None }
    }
}
