//! Until when the change log is known to have been read, which the gate needs in order to say yes.
//!
//! A busy log is never seen to be empty. But once the group has passed the ends that the partitions
//! had at some time, every event logged before that time is durable.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use glassbox_datahub::changelog::Extent;
use glassbox_state::{Error, Store};

/// How far the time must move to be worth a write.
const STEP: Duration = Duration::from_secs(1);

/// Follows measurements of the log, on any one clock.
#[derive(Debug)]
pub struct Watermark<T> {
    /// The measurement whose ends the group has yet to pass.
    goal: Option<(T, Vec<Extent>)>,
}

impl<T> Default for Watermark<T> {
    fn default() -> Self {
        Self { goal: None }
    }
}

impl<T: Copy> Watermark<T> {
    /// Takes a measurement that began after `asked`. Returns a time until which the log is now known to be read.
    pub fn advance(&mut self, asked: T, extents: Vec<Extent>) -> Option<T> {
        let goal = self.goal.take();
        // An offset past the end is from another log, and says nothing of this one.
        if extents.is_empty() || extents.iter().any(|it| it.done > it.end) {
            return None;
        }
        if extents.iter().all(|it| it.done == it.end) {
            return Some(asked);
        }
        let now: HashMap<_, _> = extents.iter().map(|it| (&it.partition, it)).collect();
        let reach = |ends: &[Extent], by: fn(&Extent) -> i64| {
            ends.iter().all(|then| now.get(&then.partition).is_some_and(|it| by(it) >= then.end))
        };
        let passed = match goal {
            Some((time, ends)) if reach(&ends, |it| it.done) => Some(time),
            Some((time, ends)) if reach(&ends, |it| it.end) => {
                self.goal = Some((time, ends));
                return None;
            }
            _ => None,
        };
        self.goal = Some((asked, extents));
        passed
    }
}

/// Tells the database what a transport in this process measures.
#[derive(Default)]
pub(crate) struct Reporter {
    watermark: Watermark<Instant>,
    told: Option<Instant>,
}

impl Reporter {
    pub async fn report(&mut self, store: &Store, asked: Instant, extents: Vec<Extent>) -> Result<(), Error> {
        let mark = self.watermark.advance(asked, extents);
        let Some(mark) = mark.filter(|mark| self.told.is_none_or(|told| *mark >= told + STEP)) else { return Ok(()) };
        // The age is taken after the clock has answered, so any delay only makes the time earlier.
        let now = store.now().await?;
        store.record_caught_up(now - mark.elapsed()).await?;
        self.told = Some(mark);
        Ok(())
    }
}
