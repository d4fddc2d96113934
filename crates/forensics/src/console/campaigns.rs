//! Changes, and how far each has reached.

use axum::extract::State;
use glassbox_dbom::Digest;
use glassbox_materiality::CampaignId;
use maud::{Markup, html};

use super::layout::{Screen, Section};
use super::parts::{self, Tone, badge, card, empty, facts, heading, tile, time};
use super::{Answer, ROWS, links, recoveries};
use crate::api::{Path, Query};
use crate::{AuditSearch, CampaignDetail, CampaignSearch, Forensics, Phase, RecoverySearch, Search, Writeback, words};

const SHOWN: usize = 10;

pub async fn list(State(forensics): State<Forensics>, Query(search): Query<CampaignSearch>) -> Answer {
    let open = search.open;
    let page = forensics.campaigns(CampaignSearch { limit: Some(ROWS), ..search }).await?;
    let choices = html! {
        nav.choices aria-label="Phase" {
            a href="/campaigns" aria-current=[(!open).then_some("true")] { "All" }
            a href="/campaigns?open=true" aria-current=[open.then_some("true")] { "Open" }
        }
    };
    let body = html! {
        (heading("", "Campaigns", "Each is one change, and the decisions that it hit.", choices))
        section.card {
            @if page.items.is_empty() {
                (empty(if open { "No campaign is open" } else { "No change has hit a decision" }, html! {
                    "Changes come from DataHub. For one that it cannot see, use " code { (forensics.surroundings.command("declare --help")) }
                }))
            } @else { (parts::campaigns(&page.items)) }
            (parts::older(&format!("open={open}"), page.next.as_ref()))
        }
    };
    Ok(Screen::new("Campaigns", Some(Section::Campaigns), body))
}

pub async fn page(State(forensics): State<Forensics>, Path(digest): Path<Digest>) -> Answer {
    let (id, limit) = (CampaignId(digest), Some(SHOWN));
    let campaign = forensics.campaign(id).await?;
    let hit = forensics.receipts(Search { campaign: Some(id), limit, ..Search::default() }).await?;
    let approved = forensics.recoveries(RecoverySearch { campaign: Some(id), limit, cursor: None }).await?;
    let trail = forensics.audit(AuditSearch { subject: Some(id.to_string()), limit: Some(ROWS), cursor: None }).await?;

    let (summary, counts, around) = (&campaign.summary, campaign.summary.decisions, &forensics.surroundings);
    let about = html! { a href=(links::asset(&summary.asset)) { (words::asset(&summary.asset)) } " on " (time(summary.occurred_at)) };
    let actions = html! {
        (links::datahub(around, &summary.asset, None, "Asset in DataHub"))
        @if campaign.incident_urn.is_some() { (links::datahub(around, &summary.asset, Some("Incidents"), "Incident")) }
    };
    let holding: Vec<_> = campaign.quarantines.iter().filter(|hold| !hold.next_steps.is_empty()).take(SHOWN).collect();
    let body = html! {
        (heading("Campaign", html! { (summary.change) " " (parts::phase(summary.phase)) }, about, actions))
        @if summary.phase == Phase::Assessing { p.notice.at-risk { "It is still being assessed, so these counts may grow." } }
        @if campaign.truncated { p.notice.at-risk { "It reaches more assets than are followed, so more decisions may be affected." } }
        .tiles {
            (tile(Tone::Plain, "Hit", counts.total(), &format!("Of {}", words::count(campaign.quarantines.len() as u64, "agent"))))
            (tile(Tone::Stale, "Held", counts.held, "Not to be acted on"))
            (tile(Tone::Recovered, "Recovered", counts.recovered, "Decided again"))
            (tile(Tone::Sound, "Released", counts.released, "Let stand by a person"))
        }
        @if counts.total() > 0 { (reach(&campaign)) }
        @if !holding.is_empty() {
            (card("Next step", html! { @for hold in &holding { h3 { (hold.agent) } (parts::steps(&hold.next_steps)) } }))
        }
        @if !approved.items.is_empty() {
            (card("Recoveries", html! {
                (recoveries::table(&approved.items))
                @if approved.next.is_some() { p.more { a.button href={ "/recoveries?campaign=" (id) } { "All its recoveries" } } }
            }))
        }
        (card("Decisions", html! {
            @if hit.items.is_empty() { (empty("It has hit no decision", "A receipt that arrives later is still assessed against it.")) }
            @else { (parts::decisions(&hit.items)) }
            @if hit.next.is_some() { p.more { a.button href=(links::decisions(&[("campaign", &id.to_string())])) { "All its decisions" } } }
        }))
        .columns {
            (card("The change", change(&campaign)))
            @if !trail.items.is_empty() { (card("Audit trail", parts::audit(&trail.items))) }
        }
    };
    Ok(Screen::new(&summary.change, Some(Section::Campaigns), body))
}

fn reach(CampaignDetail { summary, quarantines, reasons, .. }: &CampaignDetail) -> Markup {
    let (id, whole) = (summary.campaign_id.to_string(), summary.decisions.total());
    html! {
        .columns {
            (card("Reach by agent", html! {
                @for hold in quarantines {
                    .share {
                        a.name href=(links::decisions(&[("campaign", &id), ("agent", hold.agent.as_str())])) { (hold.agent) }
                        code { (hold.name) }
                        (parts::reach(&hold.decisions, whole))
                    }
                }
            }))
            (card("Reach by reason", html! {
                @for share in reasons {
                    .share {
                        span.name { (parts::sentence(words::reason(share.reason_code))) }
                        code { (share.reason_code) }
                        (parts::reach(&share.decisions, whole))
                    }
                }
            }))
        }
    }
}

fn change(campaign: &CampaignDetail) -> Markup {
    facts([
        ("Effects", html! { (campaign.effects.join("; ")) }),
        ("Reason", html! { @if let Some(reason) = &campaign.reason { (reason) } }),
        ("Asset", html! { code { (campaign.summary.asset) } }),
        ("Recorded", time(campaign.summary.recorded_at)),
        (
            "Incident",
            html! {
                @if campaign.incident_urn.is_some() {
                    @if campaign.writeback == Writeback::Verified { (badge(Tone::Sound, "Up to date in DataHub")) }
                    @else { (badge(Tone::AtRisk, "Being written")) }
                    @if let Some(error) = &campaign.last_error { small { (error) } }
                }
            },
        ),
        ("Id", html! { code { (campaign.summary.campaign_id) } }),
    ])
}
