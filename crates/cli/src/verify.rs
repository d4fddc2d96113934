//! `glassbox verify`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use glassbox_dbom::{TrustMode, TrustReport, Verification, verify};
use glassbox_service::{PolicyFile, read_limited};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::output;

const MAX_RECEIPT_BYTES: u64 = 128 << 20;

#[derive(clap::Args)]
pub struct Verify {
    /// The receipt, or - for standard input
    file: PathBuf,
    /// Also require that this policy trusts the signers
    #[arg(long, value_name = "FILE")]
    signer_trust_policy: Option<PathBuf>,
    /// ADMISSION judges the keys as of now, and HISTORICAL as of the run's end
    #[arg(long, value_name = "MODE", default_value = "ADMISSION", requires = "signer_trust_policy")]
    trust_mode: TrustMode,
    /// Print a report for programs
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let policy = self.signer_trust_policy.map(|path| PolicyFile::new(path).load()).transpose()?;
        let text = read_limited(&self.file, MAX_RECEIPT_BYTES)
            .with_context(|| format!("cannot read {}", self.file.display()))?;
        let receipt = verify(&text);
        let trust = policy.map(|policy| policy.judge(&receipt, self.trust_mode, Timestamp::now()));
        let valid = receipt.is_valid() && trust.as_ref().is_none_or(TrustReport::is_trusted);
        if self.json {
            output::json(&for_programs(valid, &receipt, trust.as_ref()))?;
        } else {
            output::line(for_people(valid, &receipt, trust.as_ref()))?;
        }
        Ok(ExitCode::from(u8::from(!valid)))
    }
}

fn for_programs(valid: bool, receipt: &Verification, trust: Option<&TrustReport>) -> Value {
    let signatures = receipt.signatures.iter().map(|it| json!({"key_id": it.key_id, "valid": it.sound_key.is_some()}));
    json!({
        "valid": valid,
        "receipt_id": receipt.receipt_id,
        "failed_checks": receipt.failures.iter().map(|failure| failure.check).collect::<Vec<_>>(),
        "errors": receipt.failures,
        "signatures": signatures.collect::<Value>(),
        "trust": trust,
    })
}

fn for_people(valid: bool, receipt: &Verification, trust: Option<&TrustReport>) -> String {
    let mut lines = vec![match receipt.receipt_id {
        Some(id) if valid => format!("VALID {id}"),
        _ => "INVALID".to_owned(),
    }];
    lines.extend(receipt.failures.iter().map(|failure| format!("  {}: {}", failure.check, failure.message)));
    match trust {
        Some(trust) => {
            lines.extend(trust.signatures.iter().map(|signer| format!("  key {}: {}", signer.key_id, signer.reason)));
            lines.extend((!trust.is_trusted()).then(|| format!("  not trusted: {}", trust.failures())));
        }
        None if valid => lines.push("  It is intact. To check who signed it, give --signer-trust-policy.".to_owned()),
        None => {}
    }
    lines.iter().map(|line| output::plain(line)).collect::<Vec<_>>().join("\n")
}
