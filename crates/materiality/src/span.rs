//! When a change counts.
//!
//! The span of a lasting condition follows from all that is known of its source, and not from the
//! report that happened to come first.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Change, Window};

/// How far an agent's clock and the catalog's may differ.
pub const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(5);

/// The times by which a change judges a decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// The time of the change. A decision whose lifetime ended before it is spared.
    pub occurred_at: Timestamp,
    /// The first read that counts, skew included.
    pub since: Option<Timestamp>,
    /// The last. None while a condition lasts.
    pub until: Option<Timestamp>,
}

/// The time between two endings of a condition. Reports within one are one campaign.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Episode {
    /// The ending before, if any is known.
    pub after: Option<Timestamp>,
    /// The ending after, if any is known.
    pub before: Option<Timestamp>,
}

impl Span {
    /// Whether a read at `time` falls within it. One whose time is unknown may have.
    pub fn covers(&self, time: Option<Timestamp>) -> bool {
        time.is_none_or(|at| self.since.is_none_or(|since| since <= at) && self.until.is_none_or(|until| at <= until))
    }
}

impl Change {
    /// Its span, going by this report alone.
    pub fn span(&self) -> Span {
        let at = self.occurred_at;
        let (occurred_at, since, until) = match &self.window {
            Window::OneOff => (at, None, Some(with_skew(at))),
            Window::Lasting { since, .. } => (at, since.and_then(|since| since.checked_sub(CLOCK_SKEW).ok()), None),
            // The data went wrong when the window began. Its end may be yet to come.
            Window::Declared { since, .. } => (since.unwrap_or(Timestamp::MIN), *since, Some(at)),
            Window::Named { .. } => (at, None, Some(at)),
        };
        Span { occurred_at, since, until }
    }

    /// The span of its condition, which was first reported at `first` in `episode`.
    pub fn span_in(&self, episode: Episode, first: Timestamp) -> Span {
        let mut dated = Self { occurred_at: first, ..self.clone() };
        dated.last_passed(episode.after);
        Span { until: episode.before.map(with_skew), ..dated.span() }
    }
}

fn with_skew(end: Timestamp) -> Timestamp {
    end.saturating_add(CLOCK_SKEW).unwrap_or(Timestamp::MAX)
}
