//! The page for the wall.

use axum::extract::State;
use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;
use strum::VariantArray as _;

use super::layout::{Screen, Section};
use super::parts::{self, Tone, card, empty, tile};
use super::{Answer, charts, links};
use crate::api::Query;
use crate::{AgentShare, CampaignSearch, Forensics, Overview, Period, Search, words};

const SHOWN: usize = 6;

#[derive(Deserialize)]
pub struct Lately {
    #[serde(default)]
    period: Period,
}

pub async fn page(State(forensics): State<Forensics>, Query(Lately { period }): Query<Lately>) -> Answer {
    let Overview { decisions, agents, activity, missed_events } = forensics.overview(period, Timestamp::now()).await?;
    let open = forensics.campaigns(CampaignSearch { open: true, limit: Some(SHOWN), cursor: None }).await?;
    let latest = forensics.receipts(Search { limit: Some(SHOWN), ..Search::default() }).await?.items;
    let (tone, headline, about) = match decisions.held {
        _ if latest.is_empty() => {
            (Tone::Plain, "Waiting for the first decision".to_owned(), "No receipt is stored yet.")
        }
        0 => (
            Tone::Sound,
            "No decision is held".to_owned(),
            "Of the changes that have been assessed, none is outstanding.",
        ),
        held => {
            let about = "Do not act on a held decision until it is recovered or released.";
            (Tone::Stale, format!("{} held", words::count(held, "decision")), about)
        }
    };
    let body = html! {
        (parts::heading("", html! { span.lamp.(tone) {} (headline) }, about, periods(period)))
        @if missed_events > 0 {
            p.notice.at-risk {
                (words::count(missed_events, "change event")) " could not be read, so more may be affected. See "
                code { (forensics.surroundings.command("events")) }
            }
        }
        .tiles {
            a href="/decisions?state=STALE" { (tile(Tone::Stale, "Stale", decisions.stale, "Read something that changed")) }
            a href="/decisions?state=AT_RISK" { (tile(Tone::AtRisk, "At risk", decisions.at_risk, "May have read it")) }
            a href="/decisions?state=HELD" { (tile(Tone::Unknown, "Unknown", decisions.unknown, "Held for want of proof")) }
            a href="/recoveries" { (tile(Tone::Recovered, "Recovered", decisions.recovered, "Decided again")) }
            a href="/campaigns" { (tile(Tone::Sound, "Released", decisions.released, "Let stand by a person")) }
        }
        .columns {
            (card("Decisions", charts::columns(&activity, period, &[(Tone::Plain, "made", |it| it.decided)])))
            (card("Quarantines", charts::columns(&activity, period, &[
                (Tone::Stale, "held", |it| it.held),
                (Tone::Recovered, "recovered", |it| it.recovered),
            ])))
        }
        .columns.uneven {
            (card("Open campaigns", html! {
                @if open.items.is_empty() {
                    (empty("Nothing is open", "When data changes under a decision, the change appears here."))
                } @else { (parts::campaigns(&open.items)) }
                @if open.next.is_some() { p.more { a.button href="/campaigns?open=true" { "All open campaigns" } } }
            }))
            (card("Agents that were hit", by_agent(&agents)))
        }
        (card("Latest decisions", html! {
            @if latest.is_empty() {
                (empty("No decisions yet", html! {
                    "Point an agent's " code { "OTEL_EXPORTER_OTLP_ENDPOINT" } " at GlassBox's receiver. If one already \
                     does, " code { (forensics.surroundings.command("refusals")) } " says why its runs were refused."
                }))
            } @else { (parts::decisions(&latest)) }
        }))
    };
    Ok(Screen::new(headline, Some(Section::Overview), body))
}

fn periods(current: Period) -> Markup {
    html! {
        nav.choices aria-label="Period" {
            @for &period in Period::VARIANTS {
                a href={ "/?period=" (period) } aria-current=[(period == current).then_some("true")] { (parts::spelled(period)) }
            }
        }
    }
}

fn by_agent(agents: &[AgentShare]) -> Markup {
    let shown = &agents[..agents.len().min(SHOWN)];
    let widest = shown.iter().map(|it| it.decisions.total()).max().unwrap_or_default();
    html! {
        @if shown.is_empty() { (empty("None so far", "No change has hit any agent's decisions.")) }
        @for AgentShare { agent, decisions } in shown {
            .share { a.name href=(links::decisions(&[("agent", agent.as_str())])) { (agent) } (parts::reach(decisions, widest)) }
        }
        @if agents.len() > SHOWN { p.muted { "And " (agents.len() - SHOWN) " more." } }
    }
}
