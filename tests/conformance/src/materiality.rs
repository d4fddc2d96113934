//! Verdicts: on recorded profiles, and on cases whose truth is known.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, bail, ensure};
use glassbox_dbom::receipt::{EvidenceRole, EvidenceState};
use glassbox_dbom::{Digest, Name, Urn};
use glassbox_materiality::{Assessment, Change, Effect, Influence, Reach, Read, State, Window, assess_receipt};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tally::{Outcomes, Verdict, same};
use crate::vectors::{Case, Keys};

#[derive(Deserialize)]
struct Input {
    profile: Profile,
    lineage: Lineage,
    change: Normalised,
}

#[derive(Deserialize)]
struct Profile {
    superseded_by: Option<String>,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    evidence_id: Name,
    datahub_urn: Option<Urn>,
    schema_field_urn: Option<Urn>,
    state: EvidenceState,
    role: EvidenceRole,
    observed_at: Option<Timestamp>,
    representation_digest: Option<Digest>,
}

#[derive(Deserialize)]
struct Lineage {
    coverage: String,
    wildcard_query: Option<bool>,
}

#[derive(Deserialize)]
struct Normalised {
    entity_urn: Urn,
    kind: String,
    occurred_at: Timestamp,
    schema_field_urn: Option<Urn>,
    after_digest: Option<Digest>,
}

impl Input {
    fn assess(&self) -> anyhow::Result<Assessment> {
        let path = |urn: &Option<Urn>| urn.as_ref().and_then(Urn::as_field).map(|(_, path)| path);
        let mut influence = Influence::default();
        for it in &self.profile.dependencies {
            let (id, field, state, role) = (it.evidence_id.clone(), path(&it.schema_field_urn), it.state, it.role);
            if it.datahub_urn.is_none() || state == EvidenceState::Unknown {
                influence.unresolved.insert(id.clone());
            }
            if let Some(asset) = &it.datahub_urn {
                let reliance = influence.assets.entry(asset.clone()).or_default();
                reliance.complete = self.lineage.coverage == "COMPLETE" && self.lineage.wildcard_query == Some(false);
                reliance.reads.push(Read {
                    id,
                    field,
                    state,
                    role,
                    at: it.observed_at,
                    digest: it.representation_digest,
                });
            }
        }
        for reliance in influence.assets.values_mut() {
            reliance.beside_unresolved = !influence.unresolved.is_empty();
        }
        let Normalised { entity_urn, kind, occurred_at, schema_field_urn, after_digest } = &self.change;
        let effects = [Effect { kind: kind.parse()?, field: path(schema_field_urn), after: *after_digest }].into();
        let change = Change { asset: entity_urn.clone(), occurred_at: *occurred_at, effects, window: Window::OneOff };
        let (id, targets) = (change.campaign(), Reach::new(change).targets());
        Ok(assess_receipt(&influence, self.profile.superseded_by.is_some(), id, &targets[0]))
    }
}

pub fn check(case: &Case, _: &Keys) -> anyhow::Result<Verdict> {
    let input: Input = case.input()?;
    let ours = input.assess()?;
    let Some(fault) = &case.fault else {
        same("state", &json!(ours.state()), &case.expected["state"])?;
        same("reason", &json!(ours.reason), &case.expected["reason_code"])?;
        return same("matched evidence", &json!(ours.matched), &case.expected["matched_evidence_ids"])
            .map(|()| Verdict::Passed);
    };
    let dependencies = &input.profile.dependencies;
    let unresolved = dependencies.iter().any(|it| it.datahub_urn.is_none() || it.state == EvidenceState::Unknown);
    let on_asset = || dependencies.iter().filter(|it| it.datahub_urn.as_ref() == Some(&input.change.entity_urn));
    let right = match fault.as_str() {
        // The field was read, under another spelling or as part of another.
        "F02" | "F03" if input.change.kind == "SCHEMA_FIELD_ADDED" => State::AtRisk,
        "F02" | "F03" => State::Stale,
        // A claim of completeness cannot outweigh gaps in the receipt's own evidence.
        "F04" if on_asset().any(|it| it.schema_field_urn.is_none()) => State::AtRisk,
        "F04" if unresolved => State::Unknown,
        // An unread field, a change that is never material, and a read that came after.
        "F06" | "F13" | "F14" => State::Unaffected,
        other => bail!("the right answer to fault {other} is not known"),
    };
    same("state", &ours.state(), &right).map(|()| Verdict::Passed)
}

/// `ablation.json`, whose cases have a truth in place of a recorded answer, and version labels in place of digests.
pub fn ablation(path: &Path) -> anyhow::Result<Outcomes> {
    let file: Value = serde_json::from_slice(&fs::read(path)?)?;
    let cases = file["cases"].as_array().context("it has no cases")?;
    Ok(cases.iter().map(|case| (case["case_id"].to_string(), against_truth(case))).collect())
}

fn against_truth(case: &Value) -> anyhow::Result<Verdict> {
    let digest = |label: &Value| json!(label.as_str().map(Digest::of));
    let (mut dependency, mut change) = (case["dependency"].clone(), case["change"].clone());
    dependency["evidence_id"] = json!("e1");
    dependency["datahub_urn"] = dependency["entity_urn"].clone();
    dependency["representation_digest"] = digest(&dependency["snapshot_version"]);
    change["after_digest"] = digest(&change["after_version"]);
    let seen = dependency["state"] == "OBSERVED";
    let input = json!({"profile": {"dependencies": [dependency]}, "lineage": case["lineage"], "change": change});

    let state = Input::deserialize(input)?.assess()?.state();
    let right = match case["truth"].as_str() {
        Some("CLEAN") => state == State::Unaffected,
        Some("CONTAMINATED") if seen => state == State::Stale,
        Some("CONTAMINATED" | "INDETERMINATE") => matches!(state, State::AtRisk | State::Unknown),
        _ => bail!("its truth is of an unknown kind"),
    };
    ensure!(right, "the truth is {}, and the verdict is {state}", case["truth"]);
    Ok(Verdict::Passed)
}
