//! What a run leaves unproven, in words, with the setting that would close each gap.

use std::collections::BTreeSet;
use std::fmt::Display;

use glassbox_dbom::receipt::Effect;
use glassbox_dbom::{Claims, Name, Unproven};
use glassbox_lineage::{Gap, Unparsable};
use serde::Serialize;

use crate::reads::{Hidden, MAX_DERIVED_READS, Reads};
use crate::{Catalog, Run};

const USE_A_RUNTIME: &str = "record the run with a GlassBox runtime";
const INGEST: &str = "ingest it into DataHub, or correct its URN or the `platform`, `prefix` and `env` of its database";
const RAISE_LENGTH: &str = "raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT";

/// One gap and its remedy.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Advice {
    /// The code under which the receipt reports it.
    pub code: String,
    /// What is not known.
    pub gap: String,
    /// What would make it known.
    pub fix: String,
}

impl Advice {
    fn new(code: impl Display, gap: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { code: code.to_string(), gap: gap.into(), fix: fix.into() }
    }
}

impl Run {
    /// Explains what [`Run::compile`] reports as unproven or unknown.
    pub fn advice(&self, catalog: &Catalog) -> BTreeSet<Advice> {
        let reads = Reads::of(self, catalog);
        let claims = self.claims(&reads, catalog);
        let mut advice: BTreeSet<_> = reads.hidden.iter().map(hidden).collect();
        advice.extend(claims.unproven.iter().filter_map(|&gap| self.general(gap, &claims, &reads)));
        for urn in &claims.unverified_urns {
            advice.insert(Advice::new(Unproven::UnverifiedUrn, format!("the catalog does not hold {urn}"), INGEST));
        }

        let mut pin = |what: String, keys: &str, path: String| {
            advice.insert(Advice::new(Unproven::PinsMissing, what + " is not pinned", format!("set {keys} in {path}")));
        };
        if !self.pins().are_whole() {
            pin("the agent".to_owned(), "`version` and `source_digest`", agent_path(Some(&self.agent.id)));
        }
        for (id, _) in self.models().iter().filter(|(_, pins)| pins.version.is_none()) {
            pin(format!("model {id}"), "`version`", format!("models.{id}"));
        }
        for call in self.calls().filter(|call| !call.is_fully_pinned()) {
            let path = tool_path(call.step.agent.as_ref(), &call.tool.id);
            pin(format!("tool {}", call.tool.id), "`version`, `source_digest` and `schema_digest`", path);
        }

        for call in self.calls().filter(|call| call.effect(&reads) == Effect::UnknownEffect) {
            let (id, writes) = (&call.tool.id, reads.writers.contains(&Some(call.step.fact.span)));
            let effects = if writes { "REVERSIBLE or IRREVERSIBLE" } else { "READ_ONLY, REVERSIBLE or IRREVERSIBLE" };
            let fix = format!("set {}.effect to {effects}", tool_path(call.step.agent.as_ref(), id));
            advice.insert(Advice::new(Effect::UnknownEffect, format!("the effect of tool {id} is unknown"), fix));
        }
        advice
    }

    /// The advice on a gap that has no particulars.
    fn general(&self, code: Unproven, claims: &Claims, reads: &Reads) -> Option<Advice> {
        let (gap, fix) = match code {
            Unproven::RunNotProvenWhole => ("nothing shows that all of the run's spans arrived".into(), USE_A_RUNTIME),
            Unproven::SpansMissing => ("some of the run's spans are missing".into(), "export every span, unsampled"),
            Unproven::SpanRefused => ("a run that it called is refused".into(), "mend the span that the refusal names"),
            Unproven::DataDropped => (
                "the SDK dropped attributes or events".into(),
                "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and OTEL_SPAN_EVENT_COUNT_LIMIT",
            ),
            Unproven::NoRecordedDependencies => {
                let fix = format!("instrument its database driver, or set {}.reads", agent_path(Some(&self.agent.id)));
                return Some(Advice::new(code, "no read is recorded", fix));
            }
            Unproven::UnresolvedDependency if reads.hidden.is_empty() => {
                ("a recorded read is UNKNOWN or names no asset".into(), "give the read its DataHub URN")
            }
            Unproven::FieldLineageIncomplete => {
                let assets: BTreeSet<_> = reads.items.iter().flat_map(|(_, read)| read.assets()).collect();
                let open = assets.difference(&claims.complete_field_lineage).filter(|it| it.entity_type() == "dataset");
                let names = open.map(glassbox_dbom::Urn::label).collect::<Vec<_>>().join(", ");
                let fix = "resolve every read, name columns in place of `*`, and mark declared reads `complete`";
                (format!("more columns may have been read of {names}"), fix)
            }
            Unproven::DigestMissing => ("inputs and outputs lack digests, which a replay needs".into(), USE_A_RUNTIME),
            Unproven::UnresolvedDependency | Unproven::UnverifiedUrn | Unproven::PinsMissing => return None,
        };
        Some(Advice::new(code, gap, fix))
    }
}

fn hidden(why: &Hidden) -> Advice {
    let advice = |gap: &str, fix: &str| Advice::new(Unproven::UnresolvedDependency, gap, fix);
    let record = "record its reads with a GlassBox runtime, or simplify the statement";
    match why {
        Hidden::ToolReadsUnseen { agent, tool } => advice(
            &format!("no span below tool {tool} shows what it read"),
            &format!("trace its queries in the same trace, or set {}.reads", tool_path(agent.as_ref(), tool)),
        ),
        Hidden::RetrievalUndeclared { agent } => advice(
            "a retrieval does not say what it searched",
            &format!("set `reads` for its tool, or outside a tool {}.reads", agent_path(agent.as_ref())),
        ),
        Hidden::DatabaseUndeclared(system) => advice(
            &format!("a {system} database is not declared"),
            &format!("add to `databases`: {{match: {{db.system: {system}}}, platform: …, prefix: …}}"),
        ),
        Hidden::SqlUnreadable(Unparsable::Empty) => {
            advice("a database span has no SQL", "let the driver's instrumentation record db.query.text")
        }
        Hidden::SqlUnreadable(cause @ Unparsable::Syntax) => advice(&cause.to_string(), RAISE_LENGTH),
        Hidden::SqlUnreadable(cause) => advice(&cause.to_string(), record),
        Hidden::SqlUnresolved(Gap::Truncated) => advice(
            "a statement is as long as the run's longest attribute, so it may be cut short",
            &format!("{RAISE_LENGTH}, or state the real limit as the database's `statement_limit`"),
        ),
        Hidden::SqlUnresolved(Gap::UnknownTable) => advice("the catalog has no schema for a table", INGEST),
        Hidden::SqlUnresolved(Gap::UnknownColumn) => {
            advice("a statement names a column that the catalog does not list", "ingest the table's schema again")
        }
        Hidden::SqlUnresolved(_) => advice("part of a statement, such as a function, could read anything", record),
        Hidden::TooManyReads => {
            advice(&format!("the run has more than {MAX_DERIVED_READS} reads"), "divide it into shorter runs")
        }
    }
}

fn agent_path(agent: Option<&Name>) -> String {
    format!("agents.{}", agent.map_or("AGENT", Name::as_str))
}

fn tool_path(agent: Option<&Name>, tool: &Name) -> String {
    format!("{}.tools.{tool}", agent_path(agent))
}
