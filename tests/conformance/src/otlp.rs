//! Exports in the pinned profile: the same verdict and the same facts. Wording and extensions are our own.

use std::collections::BTreeSet;

use anyhow::{Context as _, bail, ensure};
use glassbox_compiler::{Config, Settings, assemble};
use glassbox_dbom::{Claims, Digest, Receipt, SpanId, Urn, value_digest, verify};
use glassbox_receiver::otlp::Encoding;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::tally::{Verdict, same};
use crate::vectors::{Case, Keys};

#[derive(Deserialize)]
struct Input {
    export: Box<RawValue>,
    profile: Profile,
}

#[derive(Deserialize)]
struct Profile {
    #[serde(flatten)]
    settings: Settings,
    key_id: String,
    catalog_urns: BTreeSet<String>,
    /// Picks one of several runs.
    run_span_id: Option<SpanId>,
}

/// What an export came to.
#[derive(Default)]
struct Compiled {
    receipts: Vec<Receipt>,
    refusals: Vec<String>,
}

pub fn check(case: &Case, keys: &Keys) -> anyhow::Result<Verdict> {
    let input: Input = case.input()?;
    let ours = compile(&input, keys)?;
    let export: Value = serde_json::from_str(input.export.get())?;
    let expected = case.expected.get("receipt");
    match (case.fault.as_deref(), expected) {
        (None, None) => ensure!(ours.receipts.is_empty() && !ours.refusals.is_empty(), "it is not refused"),
        (None, Some(expected)) => same_but(ours.only()?, expected, &[])?,
        (Some("F20"), Some(expected)) => nothing_is_dropped(ours.only()?, expected, &export)?,
        // Ordinary traffic is accepted, with a receipt for each run.
        (Some("F21"), None) => {
            same("refusals", &ours.refusals, &Vec::new())?;
            same("receipts", &ours.receipts.len(), &spans_of(&export, "invoke_agent").count())?;
        }
        (Some("F22"), Some(expected)) => claims_are_kept(ours.only()?, expected, &export, &input.profile)?,
        (Some(fault), _) => bail!("the right answer to {fault} is not known here"),
    }
    Ok(Verdict::Passed)
}

fn compile(Input { export, profile }: &Input, keys: &Keys) -> anyhow::Result<Compiled> {
    let (signer, mut compiled) = (keys.signer(&profile.key_id)?, Compiled::default());
    let reduced =
        match Encoding::Json.reduce(&export.get().to_owned().into(), usize::MAX, &profile.settings, &Config::default())
        {
            Ok(reduced) => reduced,
            Err(error) => return Ok(Compiled { refusals: vec![error.to_string()], ..compiled }),
        };
    compiled.refusals.extend((reduced.unplaced > 0).then(|| "malformed ids".to_owned()));
    let catalog = profile.catalog_urns.iter().filter_map(|urn| Some((urn.parse().ok()?, Vec::new()))).collect();
    for fragment in &reduced.fragments {
        let assembly = assemble([fragment]);
        compiled.refusals.extend(assembly.refusals.iter().chain(&assembly.unfinished).map(ToString::to_string));
        for run in assembly.runs.iter().filter(|run| profile.run_span_id.is_none_or(|span| span == run.span_id)) {
            let receipt = Receipt::seal(run.compile(&catalog), &[&signer]);
            ensure!(verify(&receipt.to_json()).is_valid(), "our own receipt does not verify");
            compiled.receipts.push(receipt);
        }
    }
    Ok(compiled)
}

impl Compiled {
    fn only(&self) -> anyhow::Result<&Receipt> {
        match &self.receipts[..] {
            [receipt] => Ok(receipt),
            receipts => bail!("{} receipts, and these refusals: {:?}", receipts.len(), self.refusals),
        }
    }
}

/// Every tool call and every read of the export is in the receipt, and bears on its replay.
fn nothing_is_dropped(ours: &Receipt, expected: &Value, export: &Value) -> anyhow::Result<()> {
    same_but(ours, expected, &["tools", "actions", "evidence", "replay"])?;
    let (payload, calls) = (ours.payload(), || spans_of(export, "execute_tool"));
    let ids = calls().map(|span| format!("gbx:action:{}", span["spanId"].as_str().unwrap_or_default()));
    let actions = payload.actions.iter().map(|action| action.action_id.to_string());
    same("actions", &actions.collect::<BTreeSet<_>>(), &ids.collect())?;
    same("reads", &payload.evidence.len(), &reads(export).count())?;
    if calls().any(|span| attribute(span, "glassbox.action.effect") == Some("IRREVERSIBLE")) {
        same("eligibility", &json!(payload.replay.eligibility), &json!("UNREPLAYABLE"))?;
    }
    Ok(())
}

/// A URN that the catalog lacks stays in the receipt, marked unverified.
fn claims_are_kept(ours: &Receipt, expected: &Value, export: &Value, profile: &Profile) -> anyhow::Result<()> {
    let claimed: BTreeSet<_> = reads(export).filter_map(|event| attribute(event, "glassbox.datahub.urn")).collect();
    let evidence = &ours.payload().evidence;
    same("URNs", &evidence.iter().filter_map(|item| item.datahub_urn.as_deref()).collect(), &claimed)?;
    let unverified = Claims::of(ours.payload()).unverified_urns;
    let absent = claimed.into_iter().filter(|urn| !profile.catalog_urns.contains(*urn));
    same("unverified URNs", &unverified.iter().map(Urn::as_str).collect::<BTreeSet<_>>(), &absent.collect())?;

    let mut mended = expected.clone();
    for (theirs, ours) in items_mut(&mut mended["evidence"]).zip(evidence) {
        theirs["datahub_urn"] = json!(ours.datahub_urn);
    }
    same_but(ours, &mended, &[])
}

fn same_but(ours: &Receipt, expected: &Value, excepted: &[&str]) -> anyhow::Result<()> {
    let (ours, expected) = (facts(json!(ours)), facts(expected.clone()));
    let members = expected.as_object().context("the expected receipt is no object")?;
    let ours_alone = ["receipt_id", "integrity", "extensions"];
    for (member, expected) in
        members.iter().filter(|(member, _)| !ours_alone.iter().chain(excepted).any(|it| it == member))
    {
        // As text, in which 1 and 1.0 are one number.
        let text = |value| String::from_utf8_lossy(&glassbox_dbom::json::canonical(value)).into_owned();
        same(member, &text(&ours[member]), &text(expected))?;
    }
    Ok(())
}

/// A receipt without its wording, and with digests for its idempotency keys.
fn facts(mut receipt: Value) -> Value {
    receipt["replay"]["reason"].take();
    receipt["output"]["redaction_reason"].take();
    for evidence in items_mut(&mut receipt["evidence"]) {
        evidence["redaction"]["reason"].take();
    }
    for key in items_mut(&mut receipt["actions"]).map(|action| &mut action["idempotency_key"]) {
        if key.as_str().is_some_and(|key| key.parse::<Digest>().is_err()) {
            *key = json!(value_digest(key));
        }
    }
    receipt
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn items_mut(list: &mut Value) -> impl Iterator<Item = &mut Value> {
    list.as_array_mut().into_iter().flatten()
}

fn spans(export: &Value) -> impl Iterator<Item = &Value> {
    items(&export["resourceSpans"]).flat_map(|it| items(&it["scopeSpans"])).flat_map(|scope| items(&scope["spans"]))
}

fn spans_of<'a>(export: &'a Value, operation: &'a str) -> impl Iterator<Item = &'a Value> {
    spans(export).filter(move |span| attribute(span, "gen_ai.operation.name") == Some(operation))
}

fn reads(export: &Value) -> impl Iterator<Item = &Value> {
    spans(export).flat_map(|span| items(&span["events"])).filter(|event| event["name"] == "glassbox.evidence.observed")
}

fn attribute<'a>(holder: &'a Value, key: &str) -> Option<&'a str> {
    items(&holder["attributes"]).find(|pair| pair["key"] == key)?["value"]["stringValue"].as_str()
}
