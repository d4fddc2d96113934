//! A decision's dependency graph: changes, the assets that they hit, the decision, and its successor.
//!
//! Nodes are links in rows of equal height, so only the wires are drawn, and they need no measuring.

use std::cmp::Reverse;

use glassbox_materiality::Settlement;
use maud::{Markup, html};

use super::links;
use super::parts::{Tone, spelled};
use crate::{Dependency, Explanation, FindingView, words};

/// How many rows are drawn. Those that were hit come first.
const DRAWN: usize = 8;

/// One way into the decision: an asset, the worst finding on it, or both.
struct Row<'a> {
    asset: Option<&'a Dependency>,
    finding: Option<&'a FindingView>,
}

pub fn draw(story: &Explanation) -> Markup {
    let (rows, decision) = (rows(story), &story.decision);
    let drawn = &rows[..rows.len().min(DRAWN)];
    let successor = story.chain.iter().find(|it| Some(it.decision.receipt_id) == story.status.superseded_by);
    let middle = drawn.len() * 50;
    html! {
        .graph {
            @if !drawn.is_empty() {
                ul.hit[drawn.iter().any(|row| row.finding.is_some())] { @for row in drawn { li { (row.nodes()) } } }
                svg.fan viewBox={ "0 0 100 " (middle * 2) } preserveAspectRatio="none" aria-hidden="true" {
                    @for (index, row) in drawn.iter().enumerate() {
                        @let y = index * 100 + 50;
                        path.(row.tone()) d=(format!("M0 {y} C50 {y} 50 {middle} 100 {middle}")) {}
                    }
                }
            }
            .node.focus.(Tone::from(decision.state)) {
                small { "This decision" } strong { (decision.run_id) } span { (spelled(decision.state)) }
            }
            @if let Some(next) = successor.map(|link| &link.decision) {
                span.wire.recovered {}
                a.node.(Tone::from(next.state)) href=(links::decision(next.receipt_id)) {
                    small { "Successor" } strong { (next.receipt_id.0.short()) } span { (spelled(next.state)) }
                }
            }
        }
        @if rows.len() > DRAWN { p.muted { (rows.len() - DRAWN) " more are not drawn." } }
    }
}

fn rows(story: &Explanation) -> Vec<Row<'_>> {
    let (assets, findings) = (&story.dependencies.assets, &story.status.findings);
    let hits = |finding: &FindingView, asset: &Dependency| {
        asset.reads.iter().any(|read| finding.matched_evidence_ids.contains(&read.evidence_id))
    };
    let rank = |finding: &&FindingView| (finding.open, finding.state);
    let read = assets.iter().map(|asset| Row {
        asset: Some(asset),
        finding: findings.iter().filter(|it| hits(it, asset)).max_by_key(rank),
    });
    let outright = findings.iter().filter(|it| !assets.iter().any(|asset| hits(it, asset)));
    let mut rows: Vec<_> = read.chain(outright.map(|it| Row { asset: None, finding: Some(it) })).collect();
    rows.sort_by_key(|row| Reverse(row.finding.as_ref().map(rank)));
    rows
}

impl Row<'_> {
    fn tone(&self) -> Tone {
        self.finding.map_or(Tone::Plain, |finding| match finding.settlement {
            Settlement::Open => finding.state.into(),
            Settlement::Recovered => Tone::Recovered,
            Settlement::Released => Tone::Sound,
        })
    }

    fn nodes(&self) -> Markup {
        html! {
            @if let Some(finding) = self.finding {
                a.node.(self.tone()) href=(links::campaign(finding.campaign_id)) {
                    small { "Change" } strong { (finding.change) } span { (spelled(finding.settlement)) }
                }
                span.wire.(self.tone()).through[self.asset.is_none()] {}
            }
            @if let Some(asset) = self.asset {
                a.node.asset.(self.tone()) href=(links::asset(&asset.urn)) title=(asset.urn) {
                    small { (asset.urn.entity_type()) }
                    strong { (words::asset(&asset.urn)) }
                    span { (Vec::from_iter(asset.fields()).join(", ")) }
                }
            }
        }
    }
}
