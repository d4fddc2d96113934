//! Loading trust policies, and judging receipts by them.

use anyhow::Context as _;
use glassbox_dbom::{TrustCode, TrustPolicy, verify};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::tally::{Verdict, same};
use crate::vectors::{Case, Keys};

#[derive(Deserialize)]
struct Input<'a> {
    #[serde(borrow)]
    policy: &'a RawValue,
    receipt: Option<&'a RawValue>,
    mode: Option<&'a str>,
    now: Option<Timestamp>,
}

pub fn check(case: &Case, _: &Keys) -> anyhow::Result<Verdict> {
    let input: Input = case.input()?;
    let policy = TrustPolicy::parse(input.policy.get().as_bytes());
    let Some(receipt) = input.receipt else {
        same("the policy's fate", &json!({"policy_rejected": policy.is_err()}), &case.expected)?;
        return Ok(Verdict::Passed);
    };
    let (mode, now) = input.mode.zip(input.now).context("it gives no mode or no time")?;
    let report = policy?.judge(&verify(receipt.get().as_bytes()), mode.parse()?, now);

    let signatures = report.signatures.iter().map(|it| {
        let trusted = it.reason == TrustCode::Trusted;
        json!({"key_id": it.key_id, "public_key_sha256": it.public_key_sha256, "trusted": trusted, "reason": it.reason})
    });
    let expected = &case.expected;
    same("valid", &json!(report.is_trusted()), &expected["valid"])?;
    same("failure codes", &json!(report.failure_codes), &expected["failure_codes"])?;
    same("trusted signatures", &json!(report.trusted_signers().count()), &expected["trusted_signature_count"])?;
    same("signatures", &signatures.collect(), &expected["signatures"])?;
    same("time", &report.authorization_time, &Deserialize::deserialize(&expected["authorization_time"])?)?;
    Ok(Verdict::Passed)
}
