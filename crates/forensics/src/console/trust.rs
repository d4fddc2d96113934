//! Whose signatures count.

use axum::extract::State;
use glassbox_dbom::SignerStatus;
use jiff::Timestamp;
use maud::{Markup, html};

use super::layout::{Screen, Section};
use super::parts::{self, Tone, badge, card, empty, heading, time};
use crate::{Forensics, Key, Policy, Trust, words};

pub async fn page(State(forensics): State<Forensics>) -> Screen {
    let Trust { signers, approvers } = forensics.trust();
    let body = html! {
        (heading("", "Trust", "The policies are read at each use, so revoking a key takes effect at once.", ""))
        (card("Receipt signers", keys(signers.as_ref(), "A receipt", "GLASSBOX_SIGNER_TRUST_POLICY_PATH")))
        (card("Approvers", keys(approvers.as_ref(), "A replay or a release", "GLASSBOX_APPROVER_TRUST_POLICY_PATH")))
    };
    Screen::new("Trust", Some(Section::Trust), body)
}

fn keys(policy: Option<&Policy>, signed: &str, variable: &str) -> Markup {
    let row = |key: &Key| {
        [
            html! { span.name { (key.key_id) } },
            standing(key, Timestamp::now()),
            if key.not_before == Timestamp::UNIX_EPOCH {
                html! { span.muted { "Always" } }
            } else {
                time(key.not_before)
            },
            key.not_after.map_or(html! { span.muted { "No end" } }, time),
            html! { code { (key.public_key_sha256) } },
        ]
    };
    html! {
        @match policy {
            None => (empty("This server has no policy", html! { "Name its file in " code { (variable) } "." })),
            Some(Policy { error: Some(error), .. }) => {
                p.notice.stale role="alert" { (parts::sentence(error)) " Until it is mended, no key counts." }
            }
            Some(policy) => {
                p.muted { (signed) " needs " (words::count(policy.threshold as u64, "signature")) " from these keys." }
                (parts::table(["Key", "Status", "Valid from", "Valid until", "Fingerprint"], policy.keys.iter().map(row)))
            }
        }
    }
}

fn standing(key: &Key, now: Timestamp) -> Markup {
    match key.status {
        SignerStatus::Revoked => badge(Tone::Stale, "Revoked"),
        SignerStatus::Retired => badge(Tone::Plain, "Retired"),
        SignerStatus::Active if now < key.not_before => badge(Tone::AtRisk, "Not yet valid"),
        SignerStatus::Active if key.not_after.is_some_and(|end| end <= now) => badge(Tone::AtRisk, "Expired"),
        SignerStatus::Active => badge(Tone::Sound, "Active"),
    }
}
