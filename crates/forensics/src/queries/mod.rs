//! Each file holds some views, and the methods of [`Forensics`](crate::Forensics) that fill them in.

#![allow(missing_docs, reason = "a member is described where its name does not say all, and OpenAPI repeats that")]

mod audit;
mod campaigns;
mod decisions;
mod evidence;
mod gate;
mod lookup;
mod overview;
mod recoveries;
mod story;
mod trust;

pub use audit::{AuditEntry, AuditSearch};
pub use campaigns::{CampaignDetail, CampaignSearch, CampaignSummary, Counts, Hold, Phase, ReasonShare};
pub(crate) use decisions::parse;
pub use decisions::{FindingView, Search, Status, Summary};
pub(crate) use evidence::influence;
pub use evidence::{Dependencies, Dependency, Publication, ReadView, Writeback};
pub use gate::{GateAnswer, GateQuestion, GateRuling, Objection, RunRuling};
pub use lookup::{Match, MatchKind};
pub use overview::{AgentShare, Interval, Overview, Period};
pub use recoveries::{DiffView, DifferenceView, Recovery, RecoverySearch, Replay};
pub use story::{Event, EventKind, Explanation, Link, Relation};
pub use trust::{Key, Policy, SignatureView, Trust, Verification};
