//! `glassbox verify`.

use std::io::{BufReader, Read as _};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use glassbox_dbom::{TrustMode, TrustReport, Verification, verify};
use glassbox_forensics::pack;
use glassbox_service::{PolicyFile, open_input, read_up_to};
use glassbox_state::Scope;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::output;

const MAX_RECEIPT_BYTES: u64 = 128 << 20;

#[derive(clap::Args)]
pub struct Verify {
    /// The receipt or audit pack, or - for standard input
    file: PathBuf,
    /// Also require that this policy trusts the signers
    #[arg(long, value_name = "FILE")]
    signer_trust_policy: Option<PathBuf>,
    /// ADMISSION judges the keys as of now, and HISTORICAL as of the run's end or the pack's export
    #[arg(long, value_name = "MODE", default_value = "ADMISSION", requires = "signer_trust_policy")]
    trust_mode: TrustMode,
    /// Print a report for programs
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let policy = self.signer_trust_policy.map(|path| PolicyFile::new(path).load()).transpose()?;
        let unreadable = || format!("cannot read {}", self.file.display());
        let (mut rest, mut head) = (open_input(&self.file).with_context(unreadable)?, Vec::new());
        rest.by_ref().take(pack::HEAD_BYTES).read_to_end(&mut head).with_context(unreadable)?;
        let whole = BufReader::new(head.as_slice().chain(rest));
        if pack::is_pack(&head) {
            let report =
                pack::check(whole, policy.as_ref(), self.trust_mode, Timestamp::now()).with_context(unreadable)?;
            if self.json { output::json(&report) } else { output::line(pack_for_people(&report)) }?;
            return Ok(ExitCode::from(u8::from(!report.valid)));
        }

        let receipt = verify(&read_up_to(whole, MAX_RECEIPT_BYTES).with_context(unreadable)?);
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
    with_trust(lines, valid, trust)
}

fn pack_for_people(report: &pack::Report) -> String {
    let mut lines = vec![if report.valid { "VALID audit pack" } else { "INVALID audit pack" }.to_owned()];
    if let Some(pack::Header { scope, exported_at, .. }) = report.pack.as_ref().filter(|_| report.valid) {
        let scope = match scope {
            Scope::Campaign(id) => format!("campaign {id}"),
            Scope::Period { since, until } => format!("from {since} until {until}"),
        };
        let counts: Vec<_> = report.records.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        lines.push(format!("  {scope}, exported at {exported_at:.0}"));
        lines.push(format!("  {}", if counts.is_empty() { "no records".to_owned() } else { counts.join(", ") }));
    }
    lines.extend(report.errors.iter().map(|error| format!("  {error}")));
    with_trust(lines, report.valid, report.trust.as_ref())
}

fn with_trust(mut lines: Vec<String>, valid: bool, trust: Option<&TrustReport>) -> String {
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
