//! The pieces that pages are made of.

use glassbox_materiality::State;
use jiff::Timestamp;
use maud::{Markup, Render, html};

use super::{charts, links};
use crate::{AuditEntry, CampaignSummary, Counts, Phase, Step, Summary, words};

/// A colour with a meaning. It is always shown beside a word that says the same.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Tone {
    Stale,
    AtRisk,
    Unknown,
    Sound,
    Recovered,
    Plain,
}

impl From<State> for Tone {
    fn from(state: State) -> Self {
        match state {
            State::Stale => Self::Stale,
            State::AtRisk => Self::AtRisk,
            State::Unknown => Self::Unknown,
            State::Unaffected => Self::Sound,
            State::Superseded => Self::Recovered,
        }
    }
}

/// A code in ordinary letters: `AT_RISK` is `At risk`.
pub fn spelled(code: impl std::fmt::Display) -> String {
    capitalised(&code.to_string().replace('_', " ").to_lowercase())
}

pub fn sentence(clause: &str) -> String {
    capitalised(clause) + "."
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub fn badge(tone: Tone, text: impl Render) -> Markup {
    html! { span.badge.(tone) { (text) } }
}

pub fn state(state: State) -> Markup {
    badge(state.into(), spelled(state))
}

pub fn phase(phase: Phase) -> Markup {
    let tone = match phase {
        Phase::Assessing => Tone::AtRisk,
        Phase::Open => Tone::Stale,
        Phase::Settled => Tone::Sound,
    };
    badge(tone, phase.to_string())
}

pub fn time(at: Timestamp) -> Markup {
    html! { time datetime=(at) title=(at) { (at.strftime("%-d %b %Y, %T")) } }
}

/// The top of a page: what kind of thing it shows, its name, a line about it, and its links.
pub fn heading(kind: &str, name: impl Render, about: impl Render, actions: impl Render) -> Markup {
    html! {
        header.heading {
            div { @if !kind.is_empty() { p.eyebrow { (kind) } } h1 { (name) } p.muted { (about) } }
            .actions { (actions) }
        }
    }
}

pub fn card(title: &str, body: impl Render) -> Markup {
    html! { section.card aria-label=(title) { h2 { (title) } (body) } }
}

pub fn empty(title: &str, advice: impl Render) -> Markup {
    html! { .empty { h3 { (title) } p { (advice) } } }
}

pub fn tile(tone: Tone, label: &str, value: u64, note: &str) -> Markup {
    html! {
        .card.tile.(tone).none[value == 0] {
            span { (label) } strong { (words::number(value)) } small { (note) }
        }
    }
}

/// Names and their values. A row with no value is left out.
pub fn facts<const N: usize>(rows: [(&str, Markup); N]) -> Markup {
    let rows = rows.into_iter().filter(|(_, value)| !value.0.is_empty());
    html! { dl { @for (name, value) in rows { dt { (name) } dd { (value) } } } }
}

/// A table whose rows become cards on a narrow screen, where each cell carries its own heading.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [Markup; N]>) -> Markup {
    html! {
        table {
            thead { tr { @for name in header { th scope="col" { (name) } } } }
            tbody { @for row in rows { tr { @for (name, cell) in header.iter().zip(row) { td data-label=(name) { div { (cell) } } } } } }
        }
    }
}

/// The link to the next page. `filters` is the query of this one, without a cursor.
pub fn older(filters: &str, next: Option<&String>) -> Markup {
    html! { @if let Some(cursor) = next { p.more { a.button href={ "?" (filters) "&cursor=" (cursor) } rel="next" { "Older" } } } }
}

pub fn steps<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Markup {
    html! {
        @for step in steps {
            .step {
                p { (step.purpose) }
                .command { code { (step.command) } button.scripted type="button" data-copy { "Copy" } }
            }
        }
    }
}

pub fn decisions(items: &[Summary]) -> Markup {
    let row = |it: &Summary| {
        [
            html! { a.name href=(links::decision(it.receipt_id)) { (it.run_id) } },
            html! { (state(it.state)) @if it.quarantined { " " span.muted { "held" } } },
            html! { a.quiet href=(links::decisions(&[("agent", it.agent.as_str())])) { (it.agent) } },
            html! { code.id { (it.receipt_id.0.short()) } },
            time(it.ended_at),
        ]
    };
    table(["Run", "State", "Agent", "Receipt", "Decided"], items.iter().map(row))
}

pub fn campaigns(items: &[CampaignSummary]) -> Markup {
    let row = |it: &CampaignSummary| {
        [
            html! { a.name href=(links::campaign(it.campaign_id)) { (it.change) } small { (words::asset(&it.asset)) } },
            phase(it.phase),
            reach(&it.decisions, it.decisions.total()),
            time(it.occurred_at),
        ]
    };
    table(["Change", "Phase", "Decisions", "Occurred"], items.iter().map(row))
}

/// A bar of `counts` on a scale of `widest`, with the same in words.
pub fn reach(counts: &Counts, widest: u64) -> Markup {
    let parts = [
        (Tone::Stale, "stale", counts.stale),
        (Tone::AtRisk, "at risk", counts.at_risk),
        (Tone::Unknown, "unknown", counts.unknown),
        (Tone::Recovered, "recovered", counts.recovered),
        (Tone::Sound, "released", counts.released),
    ];
    charts::bar(&parts, widest)
}

pub fn audit(entries: &[AuditEntry]) -> Markup {
    html! {
        ol.timeline {
            @for entry in entries {
                li.plain { p { strong { (spelled(&entry.event)) } " " (time(entry.recorded_at)) } p.muted.detail { (entry.detail) } }
            }
        }
    }
}
