//! The transfer files of GlassBox 0.1.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, ensure};
use glassbox_dbom::{Receipt, TrustPolicy};
use glassbox_state::legacy::Transfer;
use glassbox_state::{Location, Store};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::tally::{Outcomes, Verdict, same};
use crate::vectors::{Case, Keys};

#[derive(Deserialize)]
struct Input {
    bundle: Box<RawValue>,
    receipt_policy: Box<RawValue>,
    transfer_policy: Box<RawValue>,
    now: Timestamp,
}

pub fn check(case: &Case, _: &Keys) -> anyhow::Result<Verdict> {
    let input: Input = case.input()?;
    let (exporters, signers) = (policy(input.transfer_policy.get())?, policy(input.receipt_policy.get())?);
    let transfer = Transfer::read(input.bundle.get().as_bytes(), &exporters, &signers, input.now);
    same("errors", &transfer.defects.iter().map(ToString::to_string).collect(), &case.expected["errors"])?;
    let trusted = transfer.trust.map(|trust| trust.trusted_signers().count());
    same("trusted signatures", &json!(trusted), &case.expected["trusted_signature_count"])?;
    Ok(Verdict::Passed)
}

/// Imports the file that 0.1 itself wrote, under the policies of the first vector beside it. The
/// receipts' keys are taken through their life, of which 0.1 could import only the first stage.
pub fn import(path: &Path) -> anyhow::Result<Outcomes> {
    let vectors: Value = serde_json::from_slice(&fs::read(path.with_file_name("state-transfer.json"))?)?;
    let (file, input) = (fs::read(path)?, &vectors["cases"][0]["input"]);
    let (exporters, now) = (policy(&input["transfer_policy"].to_string())?, Timestamp::deserialize(&input["now"])?);
    let stage = |status: &str| {
        let signers = policy(&input["receipt_policy"].to_string().replace("ACTIVE", status))?;
        let Transfer { defects, receipts, untrusted, .. } = Transfer::read(&file, &exporters, &signers, now);
        ensure!(defects.is_empty(), "it fails {defects:?}");
        same("receipts", &json!(receipts.len()), &input["bundle"]["source"]["counts"]["receipts"])?;
        same("untrusted receipts", &untrusted, &if status == "REVOKED" { receipts.len() } else { 0 })?;
        same("flaws", &tokio::runtime::Runtime::new()?.block_on(load(receipts, &signers))?, &untrusted)?;
        Ok(Verdict::Passed)
    };
    Ok(["ACTIVE", "RETIRED", "REVOKED"].map(|status| (status.to_owned(), stage(status))).into())
}

/// Returns how many flaws the store then has.
async fn load(receipts: Vec<Receipt>, signers: &TrustPolicy) -> anyhow::Result<usize> {
    let directory = tempfile::tempdir()?;
    let store = Store::open(&Location::Sqlite(directory.path().join("state.sqlite3"))).await?;
    same("new receipts", &store.import_receipts(receipts.clone()).await?, &Ok(receipts.len()))?;
    same("new receipts, the second time", &store.import_receipts(receipts).await?, &Ok(0))?;
    let mut flaws = 0;
    store.verify(signers, |_| flaws += 1).await?;
    Ok(flaws)
}

fn policy(text: &str) -> anyhow::Result<TrustPolicy> {
    TrustPolicy::parse(text.as_bytes()).context("a policy cannot be used")
}
