//! Checking a pack, offline. Only the ids of its records stay in memory.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufRead};

use glassbox_dbom::{CheckedSignature, Digest, TrustMode, TrustPolicy, TrustReport, verify};
use glassbox_state::Extract;
use jiff::Timestamp;
use serde::Serialize;

use super::{FORMAT, Header};
use crate::sealed::{Breach, Reader};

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
    begun: bool,
    ids: HashSet<Digest>,
    /// The ids that have been named and not yet seen, each with a line that names it.
    awaited: HashMap<Digest, usize>,
}

/// Checks the seal, every receipt, and that each record which is named is there. `mode` says whether the
/// seal's key is judged as of `now` or of the export. A receipt's key is judged as of its run.
pub fn check(pack: impl BufRead, policy: Option<&TrustPolicy>, mode: TrustMode, now: Timestamp) -> io::Result<Report> {
    let (report, ids, awaited) = Default::default();
    let mut checker = Checker { policy, now, report, begun: false, ids, awaited };
    let mut reader = Reader::new(pack, FORMAT);
    while let Some((number, line)) = reader.record()? {
        checker.line(number, line).unwrap_or_else(|it| checker.fail(format!("line {number}: {it}")));
    }
    Ok(checker.finish(reader.finish(), mode))
}

impl Checker<'_> {
    fn line(&mut self, number: usize, line: &[u8]) -> Result<(), String> {
        if !std::mem::replace(&mut self.begun, true) {
            let header = serde_json::from_slice::<Header>(line).ok().filter(|header| header.format == FORMAT.name);
            self.report.pack = Some(header.ok_or(format!("it is not the header of a {}", FORMAT.name))?);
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

    fn finish(mut self, seal: Result<Vec<CheckedSignature>, Breach>, mode: TrustMode) -> Report {
        match seal {
            Ok(signatures) => {
                let exported_at = self.report.pack.as_ref().map(|header| header.exported_at);
                let time = if mode == TrustMode::Admission { Some(self.now) } else { exported_at };
                self.report.trust = self.policy.map(|policy| policy.judge_signatures(&signatures, mode, time));
            }
            Err(breach) => self.report.errors.push(breach.to_string()),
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
