//! What compiling found, for people and for programs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use glassbox_compiler::{Advice, Assembly, Catalog, Defect, Refusal, Run};
use glassbox_dbom::{Claims, FieldPath, Payload, Urn};
use glassbox_materiality::Read;
use serde::Serialize;

use crate::output::plain;

#[derive(Serialize)]
pub struct Report {
    catalog_checked: bool,
    runs: Vec<Compiled>,
    refusals: Vec<String>,
    unfinished: Vec<String>,
}

#[derive(Serialize)]
struct Compiled {
    payload: Payload,
    gaps: BTreeSet<Advice>,
}

impl Report {
    pub fn new(assembly: &Assembly, unplaced: usize, catalog: &Catalog, catalog_checked: bool) -> Self {
        let compile = |run: &Run| Compiled { payload: run.compile(catalog), gaps: run.advice(catalog) };
        let mut runs: Vec<_> = assembly.runs.iter().map(compile).collect();
        runs.sort_by_key(|run| run.payload.run.started_at.instant());
        let messages = |refusals: &[Refusal]| refusals.iter().map(ToString::to_string).collect::<Vec<_>>();
        let mut refusals = messages(&assembly.refusals);
        refusals.extend((unplaced > 0).then(|| format!("{unplaced} spans: {}", Defect::MalformedId)));
        Self { catalog_checked, runs, refusals, unfinished: messages(&assembly.unfinished) }
    }

    /// Whether there are runs, and all that was done is in one.
    pub fn is_whole(&self) -> bool {
        !self.runs.is_empty() && self.refusals.is_empty() && self.unfinished.is_empty()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for run in &self.runs {
            writeln!(f, "{run}")?;
        }
        for (heading, messages) in [("Refused", &self.refusals), ("Unfinished", &self.unfinished)] {
            messages.iter().try_for_each(|message| writeln!(f, "{heading}: {message}"))?;
        }
        if self.runs.is_empty() && self.refusals.is_empty() {
            writeln!(f, "No span is marked as an agent's. To name one, set agents.NAME.span in the configuration.")?;
        } else if !self.catalog_checked {
            writeln!(f, "No catalog was asked, so no URN or column is confirmed. To ask one, give --datahub-server.")?;
        }
        let (runs, refused, unfinished) = (self.runs.len(), self.refusals.len(), self.unfinished.len());
        write!(f, "Runs: {runs}. Refused: {refused}. Unfinished: {unfinished}.")
    }
}

impl fmt::Display for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (payload, claims) = (&self.payload, Claims::of(&self.payload));
        writeln!(f, "{}: run {}, {}", payload.agent.id, payload.run.run_id, payload.run.status)?;
        let mut row = |label: &str, text: &dyn fmt::Display| writeln!(f, "  {label:<8}{}", plain(&text.to_string()));

        claims.dialect.iter().try_for_each(|dialect| row("dialect", dialect))?;
        payload.models.iter().try_for_each(|model| row("model", &model.id))?;
        for action in &payload.actions {
            row("call", &format_args!("{}, {}, {}", action.tool_id, action.effect, action.status))?;
        }
        claims.child_runs.iter().try_for_each(|child| row("child", child))?;
        for (asset, fields) in reads(payload) {
            let fields = fields.iter().map(FieldPath::as_str).collect::<Vec<_>>().join(", ");
            let complete = if claims.complete_field_lineage.contains(&asset) { ", and no others" } else { "" };
            let fields = if fields.is_empty() { fields } else { format!(" ({fields})") };
            row("read", &format_args!("{}{fields}{complete}", asset.label()))?;
        }
        claims.written_urns.iter().try_for_each(|dataset| row("wrote", &dataset.label()))?;
        row("replay", &format_args!("{}: {}", payload.replay.eligibility, payload.replay.reason))?;
        for Advice { code, gap, fix } in &self.gaps {
            row("gap", &format_args!("{code}: {gap}"))?;
            row("", &format_args!("fix: {fix}"))?;
        }
        Ok(())
    }
}

fn reads(payload: &Payload) -> BTreeMap<Urn, BTreeSet<FieldPath>> {
    let mut reads = BTreeMap::<_, BTreeSet<_>>::new();
    for (asset, read) in payload.evidence.iter().flat_map(Read::of) {
        reads.entry(asset).or_default().extend(read.field);
    }
    reads
}
