//! Verifying receipts, and sealing the valid ones again to the same bytes.

use anyhow::{bail, ensure};
use glassbox_dbom::json::canonical;
use glassbox_dbom::{Check, Receipt, verify};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::tally::{Verdict, same};
use crate::vectors::{Case, Keys};

#[derive(Deserialize)]
struct Input<'a> {
    #[serde(borrow)]
    receipt: &'a RawValue,
    require_signature: bool,
}

pub fn check(case: &Case, keys: &Keys) -> anyhow::Result<Verdict> {
    let Input { receipt, require_signature } = case.input()?;
    let report = verify(receipt.get().as_bytes());
    let failed = report.failures.iter().map(|failure| failure.check);
    let failed: Vec<_> = failed.filter(|check| require_signature || *check != Check::SignatureRequired).collect();

    match case.fault.as_deref() {
        // A signature has one spelling.
        Some("F30") => ensure!(failed.contains(&Check::Signature), "a signature in another spelling is accepted"),
        // The canonical spelling of any double can be read back.
        Some("F25") => same("failed checks", &failed, &Vec::new())?,
        Some(fault) => bail!("the right answer to {fault} is not known here"),
        None => {
            same("failed checks", &json!(failed), &case.expected["failed_checks"])?;
            same("valid", &json!(failed.is_empty()), &case.expected["valid"])?;
            if let Some(expected) = case.expected.get("signatures") {
                let ours =
                    report.signatures.iter().map(|it| json!({"key_id": it.key_id, "valid": it.sound_key.is_some()}));
                same("signatures", &ours.collect(), expected)?;
            }
            if failed.is_empty() {
                reseal(receipt.get(), &case.expected, keys)?;
            }
        }
    }
    Ok(Verdict::Passed)
}

fn reseal(text: &str, expected: &Value, keys: &Keys) -> anyhow::Result<()> {
    let given: Receipt = serde_json::from_str(text)?;
    let signers = given.signatures().iter().map(|signature| keys.signer(signature.key_id.as_str()));
    let signers = signers.collect::<anyhow::Result<Vec<_>>>()?;
    let ours = Receipt::seal(given.payload().clone(), &signers.iter().collect::<Vec<_>>());
    same("receipt id", &json!(ours.id()), &expected["receipt_id"])?;
    same("Merkle root", &json!(ours.merkle_root()), &expected["merkle_root"])?;
    ensure!(
        canonical(&ours) == canonical(&serde_json::from_str::<Value>(text)?),
        "sealing again gives another receipt"
    );
    Ok(())
}
