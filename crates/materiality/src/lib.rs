//! Changes, campaigns and verdicts.
//!
//! A [`Change`] is what one catalog event did to one asset, and its content names a campaign.
//! A [`Reliance`] is what one receipt read of one asset. [`assess`] is the only place where the
//! two meet: it reads no clock and keeps no state, so order and redelivery cannot alter a verdict.

mod change;
mod engine;
mod reliance;
mod schema;
mod verdict;

pub use change::{CampaignId, Change, ChangeKind, Effect};
pub use engine::{CLOCK_SKEW, POLICY_VERSION, assess};
pub use reliance::{Read, Reliance};
pub use schema::{Column, Schema};
pub use verdict::{Assessment, Reason, Standing, State, Tally};
