//! Approved replays: how far each has come, and what it changed.

use axum::extract::State;
use glassbox_dbom::Digest;
use glassbox_replay::{ApprovalId, Stage};
use maud::{Markup, html};

use super::layout::{Screen, Section};
use super::parts::{self, Tone, badge, card, empty, facts, heading, spelled, tile, time};
use super::{Answer, ROWS, charts, links};
use crate::api::{Path, Query};
use crate::{AuditSearch, DiffView, Forensics, Paging, Recovery, RecoverySearch, Replay, words};

/// How many are shown for each decision.
const DIFFERENCES: usize = 5;

const STAGES: [(Stage, &str); 5] = [
    (Stage::Authorized, "Approved"),
    (Stage::Executed, "Replayed"),
    (Stage::ReceiptsPublished, "Published"),
    (Stage::SupersessionsVerified, "Linked"),
    (Stage::Closed, "Closed"),
];

pub async fn list(State(forensics): State<Forensics>, Query(search): Query<RecoverySearch>) -> Answer {
    let filters = search.campaign.map(|id| format!("campaign={id}")).unwrap_or_default();
    let page = forensics.recoveries(RecoverySearch { limit: Some(ROWS / 2), ..search }).await?;
    let body = html! {
        (heading("", "Recoveries", "Each is one signed approval to make held decisions again.", ""))
        section.card {
            @if page.items.is_empty() {
                (empty("No replay has been approved", html! {
                    "The page of each " a href="/campaigns?open=true" { "open campaign" } " has the command that plans one."
                }))
            } @else { (table(&page.items)) }
            (parts::older(&filters, page.next.as_ref()))
        }
    };
    Ok(Screen::new("Recoveries", Some(Section::Recoveries), body))
}

pub async fn page(
    State(forensics): State<Forensics>,
    Path(digest): Path<Digest>,
    Query(paging): Query<Paging>,
) -> Answer {
    let (id, limit) = (ApprovalId(digest), Some(ROWS));
    let recovery = forensics.recovery(id).await?;
    let campaign = forensics.campaign(recovery.campaign_id).await?.summary;
    let replays = forensics.replays(id, Paging { limit, ..paging }).await?;
    let trail =
        forensics.audit(AuditSearch { subject: Some(id.to_string()), limit: Some(ROWS / 5), cursor: None }).await?;

    let about = html! {
        "Recovers from " a href=(links::campaign(campaign.campaign_id)) { (campaign.change) } " in " (words::asset(&campaign.asset))
    };
    let reached = STAGES.iter().position(|(stage, _)| stage.to_string() == recovery.stage);
    let body = html! {
        (heading("Recovery", html! { (recovery.quarantine) " " (stage(&recovery)) }, about, ""))
        (card("Progress", html! {
            @if let Some(reached) = reached {
                ol.stages {
                    @for (index, (_, name)) in STAGES.iter().enumerate() {
                        li.done[index <= reached] aria-current=[(index == reached).then_some("step")] { (name) }
                    }
                }
            }
            (progress(&recovery))
            p.muted { (parts::sentence(&recovery.summary)) }
        }))
        .tiles {
            (tile(Tone::Plain, "Planned", recovery.decisions, "Covered by the approval"))
            (tile(Tone::Recovered, "Changed", recovery.changed, "Came out differently"))
            (tile(Tone::Sound, "Unchanged", recovery.unchanged, "Came out the same"))
            (tile(Tone::Stale, "Failed", recovery.failures.values().sum(), "Stay held"))
        }
        (card("What changed", html! {
            @if replays.items.is_empty() { (empty("No decision has a successor yet", "Each appears here as it is made again.")) }
            @else { (parts::table(["Run", "Output", "Differences", "Successor", "Replayed"], replays.items.iter().map(replay))) }
            @if replays.items.iter().flat_map(|it| &it.diff).flat_map(|it| &it.differences).any(|it| it.path.contains('*')) {
                small { "A key may be data, so it is shown as * unless the plan names it with " code { "--show-key" } "." }
            }
            (parts::older("", replays.next.as_ref()))
        }))
        .columns { (card("The approval", approval(&recovery))) (card("Audit trail", parts::audit(&trail.items))) }
    };
    Ok(Screen::new("Recovery", Some(Section::Recoveries), body))
}

pub fn table(items: &[Recovery]) -> Markup {
    let row = |it: &Recovery| {
        [
            html! { a.name href=(links::recovery(it.approval_id)) { (it.quarantine) } small { (it.reason) } },
            stage(it),
            progress(it),
            html! { (it.signed_by.join(", ")) },
            time(it.authorized_at),
        ]
    };
    parts::table(["Quarantine", "Stage", "Decisions", "Signed by", "Approved"], items.iter().map(row))
}

fn stage(recovery: &Recovery) -> Markup {
    match STAGES.iter().find(|(stage, _)| stage.to_string() == recovery.stage) {
        Some((Stage::Closed, name)) => badge(Tone::Sound, name),
        Some((_, name)) => badge(Tone::Recovered, name),
        None => badge(Tone::Stale, &recovery.stage),
    }
}

fn progress(recovery: &Recovery) -> Markup {
    let failed: u64 = recovery.failures.values().sum();
    let untried = recovery.decisions.saturating_sub(recovery.changed + recovery.unchanged + recovery.skipped + failed);
    let parts = [
        (Tone::Recovered, "changed", recovery.changed),
        (Tone::Sound, "unchanged", recovery.unchanged),
        (Tone::Unknown, "already recovered", recovery.skipped),
        (Tone::Stale, "failed", failed),
        (Tone::Plain, "not yet tried", untried),
    ];
    charts::bar(&parts, recovery.decisions)
}

fn replay(replay: &Replay) -> [Markup; 5] {
    [
        html! { a.name href=(links::decision(replay.source)) { (replay.run_id) } },
        if replay.output_changed { badge(Tone::Recovered, "Changed") } else { badge(Tone::Sound, "Unchanged") },
        differences(replay.diff.as_ref()),
        html! { a href=(links::decision(replay.successor)) { code.id { (replay.successor.0.short()) } } @if replay.adopted { small { "Adopted" } } },
        time(replay.replayed_at),
    ]
}

fn differences(diff: Option<&DiffView>) -> Markup {
    let Some(diff) = diff else { return html! { span.muted { "Only digests were compared" } } };
    let shown = &diff.differences[..diff.differences.len().min(DIFFERENCES)];
    let more = diff.count.saturating_sub(shown.len() as u64);
    html! {
        @if shown.is_empty() { span.muted { "None" } }
        @for it in shown {
            div {
                code.path { (it.path) } " "
                @match (it.before_type, it.after_type) {
                    (Some(before), Some(after)) if before != after => { (before) " became " (after) }
                    _ => (spelled(it.kind).to_lowercase()),
                }
            }
        }
        @if more > 0 { small { "and " (words::number(more)) " more" } }
        @if diff.excused > 0 { small { (words::number(diff.excused)) " excused by the plan's policy" } }
    }
}

fn approval(recovery: &Recovery) -> Markup {
    facts([
        ("Reason", html! { (recovery.reason) }),
        ("Signed by", html! { a href="/trust" { (recovery.signed_by.join(", ")) } }),
        ("Approved", time(recovery.authorized_at)),
        ("Expires", time(recovery.expires_at)),
        (
            "Failures",
            html! { @for (code, count) in &recovery.failures { div { (words::number(*count)) " × " (spelled(code)) } } },
        ),
        ("Image", html! { @if let Some(image) = &recovery.image { code { (image) } } }),
        ("Plan", html! { code { (recovery.plan_id) } }),
        ("Id", html! { code { (recovery.approval_id) } }),
    ])
}
