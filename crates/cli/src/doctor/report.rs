//! What the checks found, told as each ends.

use std::fmt::Display;
use std::process::ExitCode;

use serde::Serialize;

use crate::output;

/// What is checked, and what to do if it does not hold.
pub struct Check {
    name: &'static str,
    failure: Status,
    fix: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Status {
    Ok,
    Skip,
    Warn,
    Fail,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Status,
    detail: String,
    fix: Option<&'static str>,
}

pub struct Report {
    json: bool,
    findings: Vec<Finding>,
}

impl Check {
    /// GlassBox cannot keep its promises without it.
    pub const fn vital(name: &'static str, fix: &'static str) -> Self {
        Self { name, failure: Status::Fail, fix }
    }

    /// GlassBox works without it, but less well.
    pub const fn advisory(name: &'static str, fix: &'static str) -> Self {
        Self { name, failure: Status::Warn, fix }
    }
}

impl Report {
    pub fn new(json: bool) -> Self {
        Self { json, findings: Vec::new() }
    }

    /// Records an outcome, and returns whether the check held.
    pub fn judge(&mut self, check: &Check, outcome: Result<impl Display, impl Display>) -> bool {
        self.take(check, outcome, ToString::to_string).is_some()
    }

    /// Records an outcome, and returns what later checks need of it.
    pub fn take<T>(
        &mut self,
        check: &Check,
        outcome: Result<T, impl Display>,
        describe: impl FnOnce(&T) -> String,
    ) -> Option<T> {
        self.add(match &outcome {
            Ok(found) => Finding { check: check.name, status: Status::Ok, detail: describe(found), fix: None },
            Err(cause) => {
                Finding { check: check.name, status: check.failure, detail: format!("{cause:#}"), fix: Some(check.fix) }
            }
        });
        outcome.ok()
    }

    pub fn skip(&mut self, check: &Check, reason: &str) {
        self.add(Finding { check: check.name, status: Status::Skip, detail: reason.to_owned(), fix: None });
    }

    pub fn finish(self) -> anyhow::Result<ExitCode> {
        let count = |status| self.findings.iter().filter(|finding| finding.status == status).count();
        let [ok, skipped, warned, failed] = [Status::Ok, Status::Skip, Status::Warn, Status::Fail].map(count);
        if self.json {
            output::json(&self.findings)?;
        } else {
            output::line(format_args!("\n{ok} passed, {failed} failed, {warned} warned, {skipped} skipped."))?;
        }
        Ok(ExitCode::from(u8::from(failed > 0)))
    }

    fn add(&mut self, finding: Finding) {
        if !self.json {
            let fix = finding.fix.map(|fix| format!("\n{:29}Fix: {fix}", "")).unwrap_or_default();
            let line = format!("{:<6}{:<23}{}{fix}", finding.status, finding.check, output::plain(&finding.detail));
            // The clean-up must still run, and the last line reports the same failure.
            let _reported_at_the_end = output::line(line);
        }
        self.findings.push(finding);
    }
}
