//! The recovery state machine. A stage is derived from stored facts, so a restart loses nothing.

use std::collections::BTreeMap;

/// Names this machine in status and records.
pub const STATE_MACHINE_VERSION: &str = "glassbox.recovery.v2";

/// Why a recovery stopped before every decision was tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum End {
    /// The approval was revoked.
    Revoked,
    /// The approval expired.
    Expired,
    /// The approval no longer counted when it was checked again.
    Denied,
    /// The database was restored, and cannot tell what became of the approval.
    Restored,
}

/// What is known of one approval's recovery.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Progress {
    /// The decisions in the plan.
    pub decisions: u64,
    /// Those with a successor whose output differs.
    pub changed: u64,
    /// Those with a successor whose output is the same.
    pub unchanged: u64,
    /// Those that something else had already recovered.
    pub skipped: u64,
    /// Those that stay held, by reason.
    pub failures: BTreeMap<String, u64>,
    /// Successors that are not yet sealed in the catalog.
    pub unpublished_receipts: u64,
    /// Likewise supersessions.
    pub unpublished_supersessions: u64,
    /// Whether the incident and the tags still have to follow.
    pub writeback_pending: bool,
    /// Why it stopped early, if it did.
    pub end: Option<End>,
    /// Why the last attempt to run it came to nothing, while it is being retried.
    pub last_error: Option<String>,
}

/// Where a recovery stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
pub enum Stage {
    /// The approval counts, and decisions remain to be replayed.
    Authorized,
    /// Every decision was replayed.
    Executed,
    /// The successors are sealed in the catalog.
    ReceiptsPublished,
    /// So are the supersessions.
    SupersessionsVerified,
    /// The catalog shows the recovery in full.
    Closed,
    /// Some decision was not recovered.
    Failed,
    /// The approval expired first.
    Expired,
    /// The approval was revoked first.
    Revoked,
}

impl Progress {
    /// The decisions that this recovery gave a successor.
    pub fn recovered(&self) -> u64 {
        self.changed + self.unchanged
    }

    /// The decisions that it tried and could not recover.
    pub fn failed(&self) -> u64 {
        self.failures.values().sum()
    }

    /// The stage. A recovery that has tried every decision is past revoking and expiry.
    pub fn stage(&self) -> Stage {
        let untried = self.decisions == 0 || self.recovered() + self.skipped + self.failed() < self.decisions;
        match self.end {
            Some(End::Revoked) if untried => Stage::Revoked,
            Some(End::Expired) if untried => Stage::Expired,
            Some(End::Denied | End::Restored) if untried => Stage::Failed,
            None if untried => Stage::Authorized,
            _ if self.unpublished_receipts > 0 => Stage::Executed,
            _ if self.unpublished_supersessions > 0 => Stage::ReceiptsPublished,
            _ if self.writeback_pending => Stage::SupersessionsVerified,
            _ if self.failed() > 0 => Stage::Failed,
            _ => Stage::Closed,
        }
    }

    /// One line for people.
    pub fn summary(&self) -> String {
        let counts = format!(
            "{} of {} decisions recovered, {} with a new output",
            self.recovered(),
            self.decisions,
            self.changed
        );
        let skipped = (self.skipped > 0).then(|| format!("{} already recovered", self.skipped));
        let failures = self.failures.iter().map(|(reason, count)| format!("{count} failed: {reason}"));
        let denied = match self.end {
            Some(End::Denied) => Some("its approvers or its image are no longer allowed".to_owned()),
            Some(End::Restored) => Some("the database was restored or moved since it was planned".to_owned()),
            _ => None,
        };
        let retry = self.last_error.iter().filter(|_| self.stage() == Stage::Authorized);
        let parts = [counts].into_iter().chain(skipped).chain(failures).chain(denied);
        parts.chain(retry.map(|error| format!("retrying: {error}"))).collect::<Vec<_>>().join("; ")
    }
}

impl Stage {
    /// Whether nothing more will happen.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Closed | Self::Failed | Self::Expired | Self::Revoked)
    }
}
