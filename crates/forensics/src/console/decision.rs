//! One decision: whether it stands, what it rested on, and what has happened to it.

use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use glassbox_dbom::{Digest, ReceiptId};
use maud::{Markup, html};

use super::layout::{Screen, Section};
use super::parts::{self, Tone, badge, card, facts, spelled, time};
use super::{Answer, graph, links};
use crate::api::Path;
use crate::{
    Dependencies, Dependency, Error, Event, EventKind, Explanation, Forensics, Link, Surroundings, Writeback, words,
};

pub async fn page(State(forensics): State<Forensics>, Path(digest): Path<Digest>) -> Answer {
    let story = forensics.explain(ReceiptId(digest)).await?;
    let (decision, around) = (&story.decision, &forensics.surroundings);
    let about = html! {
        "By " a href=(links::decisions(&[("agent", decision.agent.as_str())])) { (decision.agent) }
        " on " (time(decision.ended_at))
    };
    let actions = html! {
        a.button href={ (links::decision(decision.receipt_id)) "/receipt.json" } { "Download the receipt" }
        (links::datahub(around, &story.publication.document_urn, None, "Open in DataHub"))
    };
    let body = html! {
        (parts::heading("Decision", html! { (decision.run_id) " " (parts::state(decision.state)) }, about, actions))
        @if !story.verification.valid {
            p.notice.stale role="alert" { strong { "This receipt does not verify." } " Believe nothing on this page." }
        }
        p.notice.(Tone::from(decision.state)) {
            @if decision.quarantined { strong { "Held: do not act on it." } " " }
            (words::standing(&story.status))
        }
        (card("What it rested on", html! { (graph::draw(&story)) (reads(&story.dependencies, around)) }))
        .columns.uneven {
            .stack {
                (card("Timeline", html! { ol.timeline { @for event in &story.timeline { (moment(event)) } } }))
                @if !story.next_steps.is_empty() { (card("Next step", parts::steps(&story.next_steps))) }
            }
            .stack {
                (card("Verification", verification(&story)))
                @if !story.status.unproven.is_empty() {
                    (card("Unproven", html! { ul.gaps { @for gap in &story.status.unproven { li { (words::gap(*gap)) } } } }))
                }
                @if story.chain.len() > 1 { (card("Succession", succession(&story.chain))) }
            }
        }
    };
    Ok(Screen::new(decision.run_id.as_str(), Some(Section::Decisions), body))
}

pub async fn download(
    State(forensics): State<Forensics>,
    Path(digest): Path<Digest>,
) -> Result<impl IntoResponse, Error> {
    let name = format!("attachment; filename=receipt-{}.json", digest.short());
    let headers = [(CONTENT_TYPE, "application/json".to_owned()), (CONTENT_DISPOSITION, name)];
    Ok((headers, forensics.receipt_bytes(ReceiptId(digest)).await?))
}

fn reads(dependencies: &Dependencies, around: &Surroundings) -> Markup {
    let row = |asset: &Dependency| {
        let mut states: Vec<_> = asset.reads.iter().map(|read| spelled(read.state)).collect();
        states.sort();
        states.dedup();
        [
            html! { code { (asset.urn) } },
            html! {
                (Vec::from_iter(asset.fields()).join(", "))
                small { @if asset.field_lineage_complete { "and no others" } @else { "not known in full" } }
            },
            html! { (states.join(", ")) },
            links::datahub(around, &asset.urn, None, "DataHub"),
        ]
    };
    let unresolved = dependencies.unresolved_evidence_ids.len() as u64;
    html! {
        @if dependencies.assets.is_empty() {
            p.muted { "It names no asset, so no change can be traced to it. " code { "glassbox compile" } " says what its spans lack." }
        } @else {
            details #reads {
                summary { "Assets and fields (" (dependencies.assets.len()) ")" }
                (parts::table(["Asset", "Fields", "Evidence", ""], dependencies.assets.iter().map(row)))
            }
        }
        @if unresolved > 0 { p.muted { (words::count(unresolved, "read")) " could not be tied to an asset." } }
    }
}

fn moment(event: &Event) -> Markup {
    let tone = match event.kind {
        EventKind::Replayed => Tone::Recovered,
        EventKind::Released => Tone::Sound,
        _ => event.state.map_or(Tone::Plain, Tone::from),
    };
    html! {
        li.(tone) {
            p { strong { (event.kind) } " " (time(event.at)) }
            p {
                (event.text)
                @if let Some(id) = event.campaign_id.filter(|_| event.kind != EventKind::Held) { " " a href=(links::campaign(id)) { "Campaign" } }
                @if let Some(id) = event.approval_id { " " a href=(links::recovery(id)) { "Recovery" } }
            }
        }
    }
}

fn verification(Explanation { decision, verification, publication, .. }: &Explanation) -> Markup {
    let failed = |what: &str, causes: &[String]| {
        html! { (badge(Tone::Stale, what)) @for cause in causes { small { (spelled(cause)) } } }
    };
    let (checks, keys) = (&verification.failed_checks, verification.signatures.iter().map(|it| it.key_id.as_str()));
    facts([
        ("Content", if checks.is_empty() { badge(Tone::Sound, "Intact") } else { failed("Altered", checks) }),
        (
            "Signers",
            html! {
                @match verification.trusted {
                    Some(true) => (badge(Tone::Sound, "Trusted")),
                    Some(false) => (failed("Not trusted", &verification.trust_failures)),
                    None => (badge(Tone::Unknown, "No policy to judge by")),
                }
                small { a href="/trust" { (keys.collect::<Vec<_>>().join(", ")) } }
            },
        ),
        (
            "DataHub",
            html! {
                @if publication.document == Writeback::Verified { (badge(Tone::Sound, "Published")) }
                @else { (badge(Tone::AtRisk, "Not yet published")) }
                @if let Some(at) = publication.sealed_at { small { "Read back " (time(at)) } }
                @if let Some(error) = &publication.last_error { small { (error) } }
            },
        ),
        ("Receipt", html! { code { (decision.receipt_id) } }),
        ("Trace", html! { @if let Some(id) = decision.trace_id { code { (id) } } }),
    ])
}

fn succession(chain: &[Link]) -> Markup {
    html! {
        ol.timeline {
            @for Link { decision, relation, replay } in chain {
                li.(Tone::from(decision.state)) {
                    p { a href=(links::decision(decision.receipt_id)) { code.id { (decision.receipt_id.0.short()) } } " " (parts::state(decision.state)) }
                    p.muted { (relation) @if let Some(replay) = replay { ": " (replay.outcome()) } }
                }
            }
        }
    }
}
