//! A prediction, for a terminal, a pull request and a program. Each form says that it is not a finding.

use std::collections::BTreeMap;

use glassbox_dbom::{Name, Urn};
use glassbox_materiality::{Change, POLICY_VERSION, Tally};
use serde::Serialize;

use crate::output;

#[derive(Serialize)]
pub struct Report {
    /// Always `PREDICTION`.
    kind: &'static str,
    policy_version: &'static str,
    pub holds_any: bool,
    siblings_followed: bool,
    changes: Vec<Prediction>,
    unknown_names: Vec<String>,
}

/// What all the changes to one asset would hold.
#[derive(Serialize)]
pub struct Prediction {
    pub asset: Urn,
    effects: Vec<String>,
    pub decisions: u64,
    agents: Vec<Share>,
}

#[derive(Serialize)]
struct Share {
    agent: Name,
    stale: u64,
    at_risk: u64,
    unknown: u64,
}

impl Prediction {
    pub fn new(change: Change, agents: BTreeMap<Name, Tally>) -> Self {
        let share = |(agent, Tally { stale, at_risk, unknown, .. })| Share { agent, stale, at_risk, unknown };
        Self {
            asset: change.asset,
            effects: change.effects.iter().map(ToString::to_string).collect(),
            decisions: agents.values().map(Tally::held).sum(),
            agents: agents.into_iter().map(share).collect(),
        }
    }

    fn heading(&self, quote: fn(&str) -> String) -> String {
        let plural = if self.decisions == 1 { "" } else { "s" };
        let (asset, effects) = (quote(self.asset.as_str()), quote(&self.effects.join(", ")));
        format!("{asset}: {effects} would hold {} decision{plural}.", self.decisions)
    }

    fn rows(&self) -> impl Iterator<Item = [String; 4]> {
        let row =
            |it: &Share| [it.agent.to_string(), it.stale.to_string(), it.at_risk.to_string(), it.unknown.to_string()];
        self.agents.iter().map(row)
    }
}

impl Report {
    pub fn new(changes: Vec<Prediction>, unknown_names: Vec<String>, siblings_followed: bool) -> Self {
        let holds_any = changes.iter().any(|change| change.decisions > 0);
        Self {
            kind: "PREDICTION",
            policy_version: POLICY_VERSION,
            holds_any,
            siblings_followed,
            changes,
            unknown_names,
        }
    }

    pub fn table(&self) -> String {
        self.paragraphs(output::plain, |it| output::table(["AGENT", "STALE", "AT-RISK", "UNKNOWN"], it.rows()))
    }

    pub fn markdown(&self) -> String {
        let table = |it: &Prediction| {
            let row = |[agent, counts @ ..]: [String; 4]| {
                format!("\n| {} | {} |", code(&agent).replace('|', "\\|"), counts.join(" | "))
            };
            format!(
                "| Agent | Stale | At risk | Unknown |\n|---|--:|--:|--:|{}",
                it.rows().map(row).collect::<String>()
            )
        };
        format!("### Predicted impact on AI decisions\n\n{}", self.paragraphs(code, table))
    }

    fn paragraphs(&self, quote: fn(&str) -> String, table: impl Fn(&Prediction) -> String) -> String {
        let mut paragraphs = Vec::new();
        for change in &self.changes {
            paragraphs.push(change.heading(quote));
            paragraphs.extend((change.decisions > 0).then(|| table(change)));
        }
        let unknown = |name: &String| format!("No decision relies on anything called {}.", quote(name));
        paragraphs.extend(self.unknown_names.iter().map(unknown));
        let siblings =
            if self.siblings_followed { "" } else { " Without --datahub-server, nor are reads of a sibling." };
        paragraphs.push(format!(
            "This is a prediction, and nothing was recorded. Unresolved reads are not counted.{siblings}"
        ));
        paragraphs.join("\n\n")
    }
}

/// Text as a code span, in which it can be no link, mention or markup.
fn code(text: &str) -> String {
    let fence = "`".repeat(1 + text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default());
    format!("{fence} {} {fence}", output::plain(text))
}
