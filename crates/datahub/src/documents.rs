//! Receipts and supersessions as Documents.
//!
//! A Document is a function of its record alone, stamps included, so it has one value for ever.
//! It holds no digest of a value: a digest of "approve" can be guessed.

use std::collections::BTreeSet;

use glassbox_dbom::{Claims, Receipt, ReceiptId, Urn};
use glassbox_materiality::{Influence, subjects};
use glassbox_replay::{Supersession, SupersessionId};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::Projection;
use crate::projection::stamp;

/// Keeps a Document far below the size of a change-log message. The receipt lists every asset.
const MAX_LISTED_ASSETS: usize = 200;

/// The Document of a receipt.
pub fn receipt_urn(id: ReceiptId) -> Urn {
    subjects::receipt(id)
}

/// The Document of a supersession.
pub fn supersession_urn(id: SupersessionId) -> Urn {
    format!("urn:li:document:glassbox.replay.supersession.{}", id.0).parse().expect("the key is short and plain")
}

/// What the catalog shows of a receipt.
pub fn receipt_document(receipt: &Receipt) -> Projection {
    let (id, payload) = (receipt.id(), receipt.payload());
    let (run, claims) = (&payload.run, Claims::of(payload));
    let assets: BTreeSet<Urn> = Influence::of(payload, &claims).assets.into_keys().take(MAX_LISTED_ASSETS).collect();
    // One related asset that DataHub does not accept would fail the whole batch.
    let related = assets.iter().filter(|urn| urn.entity_type() == "dataset" && !claims.unverified_urns.contains(urn));

    let mut info = json!({
        "title": format!("GlassBox Decision Receipt {}", id.0.short()),
        // The text is rendered as Markdown, so names from telemetry stay in the properties.
        "contents": {"text": format!(
            "A signed record of one decision by an AI agent, with {} reads and {} actions. \
             It holds no prompts or values.\n\nReceipt: `{id}`",
            payload.evidence.len(),
            payload.actions.len(),
        )},
        "customProperties": {
            "glassbox.spec_version": payload.spec_version,
            "glassbox.receipt_id": id,
            "glassbox.payload_digest": id.0,
            "glassbox.merkle_root": receipt.merkle_root(),
            "glassbox.run_id": run.run_id,
            "glassbox.run_status": run.status,
            "glassbox.agent_id": payload.agent.id,
            "glassbox.replay_eligibility": payload.replay.eligibility,
            "glassbox.evidence_count": payload.evidence.len().to_string(),
            "glassbox.action_count": payload.actions.len().to_string(),
            "glassbox.signature_count": receipt.signatures().len().to_string(),
            "glassbox.referenced_urns": json!(assets).to_string(),
        },
        "relatedAssets": related.map(|urn| json!({"asset": urn})).collect::<Value>(),
    });
    if let Some(trace_id) = run.trace_id {
        info["customProperties"]["glassbox.trace_id"] = json!(trace_id);
    }
    let ended_at = run.time();
    document(receipt_urn(id), "Agent Decision Receipt", info, ended_at)
}

/// What the catalog shows of a supersession.
pub fn supersession_document(link: &Supersession) -> Projection {
    let id = link.id();
    let (source, successor) = (receipt_urn(link.source), receipt_urn(link.successor));
    let info = json!({
        "title": format!("GlassBox Replay Supersession {}", id.0.short()),
        "contents": {"text": format!(
            "An approved recovery replaced `{}` with `{}`. Neither receipt was edited.",
            link.source, link.successor,
        )},
        "customProperties": {
            "glassbox.supersession_id": id,
            "glassbox.supersession_relation": "SUPERSEDES",
            "glassbox.source_receipt_id": link.source,
            "glassbox.source_receipt_urn": source,
            "glassbox.replay_receipt_id": link.successor,
            "glassbox.replay_receipt_urn": successor,
            "glassbox.replay_plan_id": link.plan,
            "glassbox.replay_approval_id": link.approval,
            "glassbox.replay_adopted": link.adopted.to_string(),
            "glassbox.replay_output_changed": link.output_changed.to_string(),
        },
        "relatedDocuments": [{"document": source}, {"document": successor}],
    });
    document(supersession_urn(id), "Agent Decision Replay Supersession", info, link.created_at)
}

pub(crate) fn document(urn: Urn, subtype: &str, mut info: Value, time: Timestamp) -> Projection {
    info["source"] = json!({"sourceType": "NATIVE"});
    info["status"] = json!({"state": "PUBLISHED"});
    info["created"] = stamp(time);
    info["lastModified"] = stamp(time);
    let aspects = vec![
        ("documentInfo", info),
        ("documentSettings", json!({"showInGlobalContext": false})),
        ("subTypes", json!({"typeNames": [subtype]})),
    ];
    Projection { urn, aspects }
}
