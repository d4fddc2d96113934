//! The tools that report what is recorded, in the shapes of `glassbox.forensics.v1`.

use std::cmp::Reverse;

use glassbox_datahub::{receipt_document, receipt_urn};
use glassbox_dbom::{Check, ReceiptId, TrustCode};
use glassbox_materiality::{Assessment, CampaignId, POLICY_VERSION};
use glassbox_state::{Filter, Finding};
use serde_json::{Value, json};

use super::arguments::MAX_LIMIT;
use crate::{CampaignDetail, Error, Forensics, Phase, Writeback};

pub const RECEIPT_INDEX: &str = "CONFIGURED_RECEIPT_INDEX";
const CAMPAIGN_STORE: &str = "CONFIGURED_CAMPAIGN_STORE";

const FAILURE_CODES: [(Check, &str); 7] = [
    (Check::Canonicalization, "SCHEMA_INVALID"),
    (Check::Schema, "SCHEMA_INVALID"),
    (Check::PayloadDigest, "PAYLOAD_DIGEST_INVALID"),
    (Check::ReceiptId, "RECEIPT_ID_INVALID"),
    (Check::MerkleRoot, "MERKLE_ROOT_INVALID"),
    (Check::SignatureRequired, "SIGNATURE_MISSING"),
    (Check::Signature, "SIGNATURE_INVALID"),
];

pub async fn verification(forensics: &Forensics, id: ReceiptId) -> Result<Value, Error> {
    let found = forensics.verification(id).await?;
    let failed = |check: Check| found.failed_checks.contains(&check.to_string());
    // Nothing else is checked in a text that has no one meaning.
    let passed = |check| !failed(Check::Canonicalization) && !failed(check);
    let codes = FAILURE_CODES.into_iter().filter(|(check, _)| failed(*check)).map(|(_, code)| code);
    let trusted = found.signatures.iter().filter(|it| it.trust == Some(TrustCode::Trusted.to_string()));
    Ok(json!({
        "receipt_id": id,
        "verification_state": if found.valid { "VERIFIED_NOW" } else { "FAILED" },
        "valid": found.valid,
        "checks": {
            "schema": passed(Check::Schema),
            "payload_digest": passed(Check::PayloadDigest),
            "receipt_id": passed(Check::ReceiptId),
            "merkle_root": passed(Check::MerkleRoot),
            "signature_required": true,
            "signature_count": found.signatures.len(),
            "all_present_signatures": passed(Check::Signature),
            "trusted_signer_policy": found.trusted,
            "trusted_signature_count": trusted.count(),
            "minimum_trusted_signatures": found.threshold,
        },
        "failure_codes": codes.chain(found.trust_failures.iter().map(String::as_str)).collect::<Value>(),
    }))
}

pub async fn influence(forensics: &Forensics, id: ReceiptId) -> Result<Value, Error> {
    let (decision, receipt) = (forensics.decision(id).await?, forensics.receipt(id).await?);
    let (influence, checked) = (crate::queries::influence(&receipt), verification(forensics, id).await?);
    let mut evidence: Vec<_> = receipt.payload().evidence.iter().collect();
    evidence.sort_by_key(|it| &it.evidence_id);
    let dependencies = evidence.iter().map(|it| {
        json!({
            "evidence_id": it.evidence_id,
            "datahub_urn": it.datahub_urn,
            "schema_field_urn": it.schema_field_urn,
            "state": it.state,
            "role": it.role,
            "observed_at": it.observed_at,
        })
    });
    let datasets: Vec<_> = influence.assets.iter().filter(|(urn, _)| urn.entity_type() == "dataset").collect();
    let proven = datasets.iter().filter(|(_, reliance)| reliance.complete).count();
    Ok(json!({
        "receipt_id": id,
        "document_urn": receipt_urn(id),
        "ended_at": decision.ended_at,
        "superseded_by": decision.superseded_by(),
        "integrity": {
            "state": checked["verification_state"],
            "signature_required_at_query": true,
            "trusted_signer_required_at_query": forensics.signers.is_some(),
            "fresh_verification": checked,
        },
        "completeness": {
            "scope": RECEIPT_INDEX,
            "dependency_resolution": match (evidence.len(), influence.unresolved.len()) {
                (0, _) => "NO_RECORDED_DEPENDENCIES",
                (_, 0) => "COMPLETE",
                _ => "INCOMPLETE",
            },
            "resolved_dependencies": evidence.len().saturating_sub(influence.unresolved.len()),
            "recorded_dependencies": evidence.len(),
            "field_lineage_coverage": match proven {
                0 => "NONE",
                _ if proven < datasets.len() => "PARTIAL",
                _ => "COMPLETE",
            },
            "unproven": decision.unproven,
        },
        "dependencies": dependencies.collect::<Value>(),
    }))
}

pub async fn publication(forensics: &Forensics, id: ReceiptId) -> Result<Value, Error> {
    let (publication, document) = (forensics.publication(id).await?, receipt_document(&forensics.receipt(id).await?));
    let sealed = publication.document == Writeback::Verified;
    let aspects: Vec<_> = document.aspects.iter().filter(|_| sealed).map(|(name, _)| name).collect();
    Ok(json!({
        "scope": "CONFIGURED_PUBLICATION_STORE",
        "receipt_id": id,
        "availability": "AVAILABLE",
        "durability": {
            "authority": "STATE_AUTHORITY",
            "workflow_status": workflow_status(sealed),
            "attempt_count": publication.attempts,
            "last_error_recorded": publication.last_error.is_some(),
            "sealed_evidence": sealed,
        },
        "datahub": {"document_urn": publication.document_urn, "aspect_names": aspects, "aspect_count": aspects.len()},
    }))
}

pub async fn campaign(forensics: &Forensics, id: CampaignId) -> Result<Value, Error> {
    let detail = forensics.campaign(id).await?;
    let page = forensics.store.search(&Filter { campaign: Some(id), ..Filter::default() }, None, MAX_LIMIT).await?;
    let findings = page.items.iter().flat_map(|it| it.findings.iter().map(|finding| (it.receipt, finding)));
    let assessments = findings.filter(|(_, finding)| finding.campaign == id).map(|(id, finding)| recorded(id, finding));
    let mut campaign = outline(&detail);
    campaign["policy_version"] = POLICY_VERSION.into();
    campaign["decisions"] = json!(detail.summary.decisions);
    campaign["assessments"] = assessments.collect();
    campaign["truncated"] = page.next.is_some().into();
    Ok(json!({"scope": CAMPAIGN_STORE, "availability": "AVAILABLE", "campaign": campaign}))
}

pub async fn findings(forensics: &Forensics, id: ReceiptId, limit: usize) -> Result<Value, Error> {
    let mut decision = forensics.decision(id).await?;
    decision.findings.sort_by_key(|finding| Reverse(finding.change.occurred_at));
    let mut findings = Vec::new();
    for finding in decision.findings.iter().take(limit) {
        let mut entry = outline(&forensics.campaign(finding.campaign).await?);
        entry["assessment"] = recorded(id, finding);
        findings.push(entry);
    }
    let (standing, total) = (decision.standing(), decision.findings.len());
    Ok(json!({
        "scope": CAMPAIGN_STORE,
        "receipt_id": id,
        "availability": "AVAILABLE",
        "state": standing.state,
        "quarantined": standing.quarantined,
        "superseded_by": decision.superseded_by(),
        "scan_complete": true,
        "campaigns_scanned": total,
        "findings_total": total,
        "returned": findings.len(),
        "truncated": total > limit,
        "findings": findings,
    }))
}

pub fn assessment(id: ReceiptId, verdict: &Assessment) -> Value {
    json!({
        "receipt_id": id,
        "document_urn": receipt_urn(id),
        "state": verdict.state(),
        "reason_code": verdict.reason,
        "matched_evidence_ids": verdict.matched,
        "policy_version": POLICY_VERSION,
        "quarantine_required": verdict.quarantines(),
    })
}

fn recorded(id: ReceiptId, finding: &Finding) -> Value {
    let mut entry = assessment(id, &finding.assessment);
    entry["settlement"] = json!(finding.settlement);
    entry
}

fn outline(CampaignDetail { summary, effects, incident_urn, writeback, last_error, .. }: &CampaignDetail) -> Value {
    json!({
        "campaign_id": summary.campaign_id,
        "incident_urn": incident_urn,
        "change": {"entity_urn": summary.asset, "occurred_at": summary.occurred_at, "effects": effects},
        "processing": {
            "workflow_status": workflow_status(summary.phase != Phase::Assessing && *writeback != Writeback::Pending),
            "datahub_writeback_state": writeback,
            "last_error_recorded": last_error.is_some(),
        },
    })
}

fn workflow_status(done: bool) -> &'static str {
    if done { "COMPLETED" } else { "READY" }
}
