//! Checking a pack, offline. Only the ids of its records stay in memory.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufRead, Read as _};

use glassbox_dbom::{CheckedSignature, Digest, TrustMode, TrustPolicy, TrustReport, verify};
use glassbox_state::Extract;
use jiff::Timestamp;
use serde::Serialize;

use super::{FORMAT, Header, SIGNATURE_DOMAIN, Seal, link, trimmed};

const MAX_LINE_BYTES: u64 = 129 << 20;
const MAX_ERRORS: usize = 20;

/// What checking a pack found.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// Whether it is intact and whole, and trusted if there is a policy.
    pub valid: bool,
    /// What it says that it is of.
    pub pack: Option<Header>,
    /// How many facts of each kind it holds.
    pub records: BTreeMap<String, u64>,
    /// The first things that are wrong.
    pub errors: Vec<String>,
    /// What the policy makes of the seal.
    pub trust: Option<TrustReport>,
}

struct Checker<'a> {
    policy: Option<&'a TrustPolicy>,
    now: Timestamp,
    report: Report,
    chain: Digest,
    seal: Option<Seal>,
    ids: HashSet<Digest>,
    /// The ids that have been named and not yet seen, each with a line that names it.
    awaited: HashMap<Digest, usize>,
}

/// Checks the seal, every receipt, and that each record which is named is there. `mode` says whether the
/// seal's key is judged as of `now` or of the export. A receipt's key is judged as of its run.
pub fn check(
    mut pack: impl BufRead,
    policy: Option<&TrustPolicy>,
    mode: TrustMode,
    now: Timestamp,
) -> io::Result<Report> {
    let (report, ids, awaited) = Default::default();
    let mut checker = Checker { policy, now, report, chain: Digest::UNKNOWN, seal: None, ids, awaited };
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        match pack.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64 {
            0 => break,
            MAX_LINE_BYTES => return Err(io::Error::other(format!("line {number} is over {MAX_LINE_BYTES} bytes"))),
            _ if trimmed(&line).is_empty() => {}
            _ => checker.line(number, trimmed(&line)).unwrap_or_else(|it| checker.fail(format!("line {number}: {it}"))),
        }
    }
    Ok(checker.finish(mode))
}

impl Checker<'_> {
    fn line(&mut self, number: usize, line: &[u8]) -> Result<(), String> {
        if self.seal.is_some() {
            return Err("it follows the seal".to_owned());
        }
        if let Ok(seal) = serde_json::from_slice(line) {
            self.seal = Some(seal);
            return Ok(());
        }
        let is_first = self.chain == Digest::UNKNOWN;
        self.chain = link(self.chain, line);
        if is_first {
            let header = serde_json::from_slice::<Header>(line).ok().filter(|header| header.format == FORMAT);
            self.report.pack = Some(header.ok_or(format!("it is not the header of a {FORMAT}"))?);
            return Ok(());
        }

        let extract: Extract = serde_json::from_slice(line).map_err(|_| "it is not a record")?;
        *self.report.records.entry(extract.kind.clone()).or_default() += 1;
        if let Some(id) = extract.id.as_ref().map(Digest::of) {
            self.ids.insert(id);
            self.awaited.remove(&id);
        }
        let absent = extract.refers_to.iter().map(Digest::of).filter(|id| !self.ids.contains(id));
        self.awaited.extend(absent.map(|id| (id, number)));
        if extract.kind == "receipt" { self.receipt(&extract) } else { Ok(()) }
    }

    fn receipt(&self, extract: &Extract) -> Result<(), String> {
        let receipt = verify(extract.document.get().as_bytes());
        let trust = self.policy.map(|policy| policy.judge(&receipt, TrustMode::Historical, self.now));
        match (receipt.failures.first(), trust.filter(|trust| !trust.is_trusted())) {
            (Some(failure), _) => Err(format!("the receipt fails {}: {}", failure.check, failure.message)),
            _ if receipt.receipt_id.map(|id| id.to_string()) != extract.id => {
                Err("it holds another receipt".to_owned())
            }
            (_, Some(trust)) => Err(format!("the receipt is not trusted: {}", trust.failures())),
            _ => Ok(()),
        }
    }

    fn finish(mut self, mode: TrustMode) -> Report {
        if let Some(Seal { digest, signatures }) = self.seal.take() {
            let checked = CheckedSignature::all(&signatures, SIGNATURE_DOMAIN, &self.chain);
            if digest != self.chain || checked.is_empty() || checked.iter().any(|it| it.sound_key.is_none()) {
                self.report.errors.push("the seal does not sign this content".to_owned());
            }
            let exported_at = self.report.pack.as_ref().map(|header| header.exported_at);
            let time = if mode == TrustMode::Admission { Some(self.now) } else { exported_at };
            self.report.trust = self.policy.map(|policy| policy.judge_signatures(&checked, mode, time));
        } else {
            self.report.errors.push("there is no seal, so the pack is cut short".to_owned());
        }
        if let Some(number) = self.awaited.values().min() {
            self.fail(format!("line {number}: it names a record that the pack lacks"));
        }
        let Report { pack, errors, trust, .. } = &self.report;
        let valid = pack.is_some() && errors.is_empty() && trust.as_ref().is_none_or(TrustReport::is_trusted);
        Report { valid, ..self.report }
    }

    fn fail(&mut self, error: String) {
        if self.report.errors.len() < MAX_ERRORS {
            self.report.errors.push(error);
        }
    }
}
