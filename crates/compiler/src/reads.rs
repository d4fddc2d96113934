//! All that a run read: what it recorded, what its SQL shows, what is declared, and what is known
//! to be hidden. A hidden read is evidence too, in the state `UNKNOWN`.

use std::collections::{BTreeSet, HashMap, HashSet};

use glassbox_dbom::receipt::{CaptureMethod, EvidenceRole, EvidenceState, Provenance};
use glassbox_dbom::{Name, SpanId, Urn};
use glassbox_lineage::{Gap, Lineage, Statement, TableName, Unparsable};

use crate::config::{Database, DeclaredRead};
use crate::fact::{Query, Read, Role};
use crate::run::Step;
use crate::{Catalog, Run};

/// Past this many, a receipt lists only the first read of each field.
pub(crate) const MAX_DERIVED_READS: usize = 100_000;

/// Why a read cannot be named.
#[derive(Debug, Clone, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Hidden {
    ToolReadsUnseen { agent: Option<Name>, tool: Name },
    RetrievalUndeclared { agent: Option<Name> },
    DatabaseUndeclared(Name),
    SqlUnreadable(Unparsable),
    SqlUnresolved(Gap),
    TooManyReads,
}

#[derive(Default)]
pub(crate) struct Reads {
    /// Each read, with the span that shows it.
    pub items: Vec<(SpanId, Read)>,
    pub hidden: Vec<Hidden>,
    pub written: BTreeSet<Urn>,
    /// The tool calls that wrote to a database. None stands for a write outside any.
    pub writers: HashSet<Option<SpanId>>,
    /// The tool calls inside which something shows what they did.
    seen_into: HashSet<Option<SpanId>>,
    listed: HashSet<(Option<Urn>, Option<Urn>)>,
    derived: usize,
}

impl Reads {
    pub fn of(run: &Run, catalog: &Catalog) -> Self {
        let (mut reads, limit) = (Self::default(), apparent_limit(run));
        let declared: HashMap<_, _> =
            run.steps.iter().filter_map(|step| Some((step.fact.span, step.tool_config()?.reads.as_ref()?))).collect();
        let covered =
            |step: &Step| step.call.map_or(!step.config.reads.is_empty(), |call| declared.contains_key(&call));
        for step in &run.steps {
            let fact = &step.fact;
            reads.items.extend(fact.reads.iter().map(|read| (fact.span, read.clone())));
            match &fact.role {
                Role::Query(query) => reads.query(step, query, catalog, limit),
                Role::Agent(agent) => reads.declared(step, agent.during.start, &step.config.reads),
                Role::Tool(tool) => {
                    reads.declared(step, tool.during.start, declared.get(&fact.span).map_or(&[], |it| it))
                }
                Role::Retrieval { time } if !covered(step) => {
                    reads.hide(step, *time, Hidden::RetrievalUndeclared { agent: step.agent.clone() });
                }
                _ => {}
            }
            if fact.is_activity() || matches!(fact.role, Role::Retrieval { .. }) {
                reads.seen_into.insert(step.call);
            }
        }
        // A runtime records reads on the agent's span, so only a framework's tool can hide them.
        for step in run.steps.iter().filter(|step| step.fact.reads.is_empty()) {
            if let Some(tool) = step.fact.tool().filter(|tool| !tool.is_pinned())
                && !reads.seen_into.contains(&Some(step.fact.span))
                && !declared.contains_key(&step.fact.span)
            {
                let why = Hidden::ToolReadsUnseen { agent: step.agent.clone(), tool: tool.id.clone() };
                reads.hide(step, tool.during.start, why);
            }
        }
        if reads.derived > MAX_DERIVED_READS {
            reads.hide(&run.steps[0], run.agent.during.start, Hidden::TooManyReads);
        }
        reads
    }

    fn query(&mut self, step: &Step, query: &Query, catalog: &Catalog, apparent_limit: Option<usize>) {
        if step.database().is_some_and(|database| database.ignore) {
            return;
        }
        match (&query.statement, step.database()) {
            // A statement that failed read nothing.
            _ if query.failed => {}
            (Ok(statement), _) if is_housekeeping(statement) => return,
            (_, None) => self.hide(step, query.time, Hidden::DatabaseUndeclared(query.system.clone())),
            (Err(cause), _) => self.hide(step, query.time, Hidden::SqlUnreadable(*cause)),
            (Ok(statement), Some(database)) => {
                let cut = database.statement_limit.or(apparent_limit).is_some_and(|it| statement.characters() >= it);
                let statement = if cut { &statement.clone().truncated() } else { statement };
                self.statement(step, query, statement, database, catalog);
            }
        }
        self.seen_into.insert(step.call);
    }

    fn statement(&mut self, step: &Step, query: &Query, statement: &Statement, database: &Database, catalog: &Catalog) {
        let held = |table: &TableName| database.datasets(query, table).into_iter().find(|urn| catalog.holds(urn));
        let Lineage { reads, writes, unresolved } = statement.resolve(|table| catalog.table(&held(table)?));
        // Half a name is not worth claiming.
        let whole = !unresolved.contains(&Gap::Truncated);
        let dataset = |table| held(table).or_else(|| database.datasets(query, table).into_iter().find(|_| whole));

        let mut shown = Vec::new();
        for (read, dataset) in reads.iter().filter_map(|read| Some((read, dataset(&read.table)?))) {
            let mut like = blank(query.time, EvidenceState::Observed, CaptureMethod::OtelSpan, "glassbox.sql.v1");
            // A column that is added later would be read by `*` too.
            like.complete = read.complete && !read.wildcard;
            shown.extend(of_asset(&like, &dataset, read.columns.iter().map(String::as_str)));
        }
        self.derive(step, shown);
        self.written.extend(writes.iter().filter_map(dataset));
        self.writers.extend((!writes.is_empty()).then_some(step.call));
        // Of the reasons, the last is the likeliest cause of the others. But an unknown table has no known column.
        let follows = |gap: &Gap| *gap == Gap::UnknownColumn && unresolved.contains(&Gap::UnknownTable);
        if let Some(gap) = unresolved.iter().rfind(|gap| !follows(gap)) {
            self.hide(step, query.time, Hidden::SqlUnresolved(*gap));
        }
    }

    fn declared(&mut self, step: &Step, time: u64, declared: &[DeclaredRead]) {
        let reads = declared.iter().flat_map(|read| {
            let mut like = blank(time, EvidenceState::Declared, CaptureMethod::Configuration, "glassbox.config.v1");
            (like.role, like.complete) = (read.role.unwrap_or(like.role), read.complete);
            of_asset(&like, &read.urn, read.fields.iter().map(Name::as_str))
        });
        self.derive(step, reads);
    }

    /// Adds reads that no event recorded. They are numbered after those that one did.
    fn derive(&mut self, step: &Step, reads: impl IntoIterator<Item = Read>) {
        let first = step.fact.reads.last().map_or(0, |read| read.index + 1);
        for (index, read) in (first..).zip(reads) {
            self.derived += 1;
            if self.listed.insert((read.asset.clone(), read.field.clone())) || self.derived <= MAX_DERIVED_READS {
                self.items.push((step.fact.span, Read { index, ..read }));
            }
        }
    }

    fn hide(&mut self, step: &Step, time: u64, why: Hidden) {
        let read = blank(time, EvidenceState::Unknown, CaptureMethod::Unavailable, (&why).into());
        self.items.push((step.fact.span, Read { index: usize::MAX, ..read }));
        self.hidden.push(why);
    }
}

/// A read of nothing yet.
fn blank(time: u64, state: EvidenceState, capture_method: CaptureMethod, rule: &str) -> Read {
    Read {
        id: None,
        index: 0,
        time,
        entity_type: Name::new("unknown"),
        asset: None,
        field: None,
        state,
        role: EvidenceRole::Input,
        digest: None,
        source_span: None,
        provenance: Provenance { capture_method, rule_id: Some(rule.to_owned()), confidence: None },
        complete: false,
    }
}

/// A read for each field, or one of the asset if there are none.
fn of_asset<'a>(like: &Read, asset: &Urn, fields: impl Iterator<Item = &'a str>) -> Vec<Read> {
    let whole = Read { entity_type: Name::new(asset.entity_type()), asset: Some(asset.clone()), ..like.clone() };
    let reads: Vec<_> = fields.map(|field| Read { field: Some(asset.field(field)), ..whole.clone() }).collect();
    if reads.is_empty() { vec![whole] } else { reads }
}

/// Whether a statement, such as `BEGIN`, provably touches no table.
fn is_housekeeping(statement: &Statement) -> bool {
    statement.tables().next().is_none() && statement.resolve(|_| None).is_resolved()
}

/// The length at which the SDK seems to cut attributes, which it does without leaving a mark: that of
/// the run's longest other attribute, if no statement is longer.
fn apparent_limit(run: &Run) -> Option<usize> {
    let limit = run.steps.iter().filter_map(|step| step.fact.longest).max()?;
    let within = |step: &Step| match &step.fact.role {
        Role::Query(query) => query.statement.iter().all(|statement| statement.characters() <= limit),
        _ => true,
    };
    run.steps.iter().all(within).then_some(limit)
}
