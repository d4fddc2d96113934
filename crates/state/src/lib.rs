//! The state authority, on PostgreSQL and SQLite.
//!
//! The database keeps facts (receipts, changes, findings, supersessions), which it refuses to edit,
//! and derives every status from them. An effect on the outside world is an obligation, written in
//! the transaction that causes it and worked under a [`Lease`].
//!
//! Each statement is written once. The private `sql` module holds all that differs between engines.

mod activity;
mod approvals;
mod arrivals;
mod audit;
mod campaigns;
mod conditions;
mod decisions;
mod extracts;
mod findings;
mod freshness;
mod history;
mod intake;
mod integrity;
mod leadership;
pub mod legacy;
mod listings;
mod lookup;
mod obligations;
mod prediction;
mod quarantines;
mod receipts;
mod recoveries;
mod releases;
mod repairs;
mod restores;
mod retags;
mod reviews;
mod roles;
mod scan;
mod search;
mod setbacks;
mod sql;
mod staging;
mod standings;
mod store;
mod targets;
pub mod transfer;
mod uses;
mod watchlist;

pub use activity::Series;
pub use audit::AuditRecord;
pub use decisions::{Decision, Finding};
pub use extracts::{Extract, Extractor, Scope};
pub use history::{History, Work};
pub use intake::Miss;
pub use integrity::Flaw;
pub use listings::{Authorization, Listed};
pub use lookup::{Prefix, Record};
pub use obligations::{Backlog, Due, Duty, Lease};
pub use quarantines::{Campaign, HeldDecision, Quarantine};
pub use receipts::{Entry, Registered};
pub use recoveries::Replayed;
pub use repairs::RepairPage;
pub use roles::Role;
pub use search::{Filter, Page};
pub use setbacks::Setback;
pub use staging::{QuietTrace, RecordedRefusal, Staged};
pub use standings::Share;
pub use store::{Error, Location, Store};
pub use watchlist::Watched;
