//! Changes, campaigns and verdicts.
//!
//! A [`Change`] is what happened to one asset, and its content names a campaign. Its [`Target`]s are
//! the assets that it reaches. A [`Reliance`] is what one receipt read of one asset. [`assess`] is the
//! only place where they meet: it reads no clock and keeps no state, so neither order nor redelivery
//! can alter a verdict.

mod change;
mod engine;
mod reach;
mod reliance;
mod schema;
mod span;
pub mod subjects;
mod verdict;

pub use change::{CampaignId, Change, ChangeKind, Effect, Ending, Hold, Signal, Window};
pub use engine::{POLICY_VERSION, assess, assess_receipt, assess_use};
pub use reach::{Edge, MAX_DEPTH, MAX_TARGETS, Reach, Route, Target};
pub use reliance::{Influence, Read, Reliance};
pub use schema::{Column, Schema};
pub use span::{CLOCK_SKEW, Episode, Span};
pub use verdict::{Assessment, Doubt, Reason, Settlement, Standing, State, Tally};
